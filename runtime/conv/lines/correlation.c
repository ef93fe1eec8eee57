/* Host logic of the template `depthwise_matrix` in the forward pass and the data gradient. The
 * schedule's split is the number of parts. */
#include "conv/correlation/problem.h"
#include "conv/fusion/epilogue.h"
#include "conv/lines/lines.h"
#include "core/costs.h"
#include "platform/platform.h"

KILN_COEFFICIENT(STEP_MICROSECONDS, 0.17);
KILN_COEFFICIENT(PRODUCT_MICROSECONDS, 0.031); /* for each that a step takes for one channel */
KILN_COEFFICIENT(TALLY_MICROSECONDS, 0.056);
/* Of the target, where two tiles write one sector and the L2 may drop it between them. */
KILN_COEFFICIENT(RAGGED_TRAFFIC, 0.55);

enum { SECTOR_CHANNELS = 16 };

typedef struct lines_state {
    kiln_lines_correlation_args args;
    kiln_epilogue epilogue;
} lines_state;

static double price_step(const kiln_request *request, const kiln_lines_tuning *tuning) {
    const kiln_device_info *device = request->device;
    const int products = tuning->rows * ((tuning->columns + 22) / 16);
    const double step = STEP_MICROSECONDS(device) + products * PRODUCT_MICROSECONDS(device) +
                        (kiln_has_parts(request->problem) ? TALLY_MICROSECONDS(device) : 0);
    return step * tuning->channels / 32;
}

static double count_bytes(const kiln_request *request, const kiln_depthwise_layer *layer) {
    const double target = kiln_correlation_of(request)->target_bytes;
    const bool is_ragged =
        layer->channels % SECTOR_CHANNELS != 0 && 2 * target > (double)request->device->l2_bytes;
    return layer->bytes + (is_ragged ? RAGGED_TRAFFIC(request->device) * target : 0);
}

static bool schedule_lines(const kiln_request *request, kiln_schedule *schedule) {
    lines_state *state = KILN_STATE(lines_state, schedule);
    kiln_lines *lines = &state->args.lines;
    kiln_depthwise_layer layer;
    if (!kiln_depthwise_of_correlation(request, &layer) ||
        !kiln_lay_lines(request, schedule, &layer, lines)) {
        return false;
    }
    if (kiln_correlation_of(request)->accumulates) {
        return kiln_refuse(request, "it cannot accumulate");
    }
    state->args.weights = kiln_depthwise_weights_of(request);
    const double step = price_step(request, schedule->instance->tuning);
    const int64_t parts =
        request->split > 0 ? request->split : kiln_count_line_parts(request, schedule, lines);
    const kiln_epilogue_kind kind = {.parts = parts};
    return kiln_cut_lines(request, schedule, lines, parts, step, count_bytes(request, &layer)) &&
           kiln_schedule_epilogue(request, schedule, kind, &state->epilogue);
}

static kiln_status launch_lines(const kiln_schedule *schedule, const kiln_call *call) {
    const lines_state *state = KILN_STATE(const lines_state, schedule);
    kiln_lines_correlation_args args = state->args;
    args.lines.source.data = call->buffers[KILN_CORRELATION_SOURCE];
    args.lines.target.data = call->buffers[KILN_CORRELATION_TARGET];
    args.weights.data = call->buffers[KILN_CORRELATION_WEIGHTS];
    args.epilogue = kiln_bind_epilogue(&state->epilogue, call);
    const kiln_grid grid = {.x = kiln_count_part_blocks(&args.lines) * schedule->split};
    KILN_TRY(kiln_platform_launch_early(&schedule->instance->kernels[0], grid, KILN_NO_CLUSTER,
                                        &args, call->stream));
    return kiln_finish_epilogue(&state->epilogue, call);
}

const kiln_algorithm kiln_correlation_lines = {.schedule = schedule_lines, .launch = launch_lines};
