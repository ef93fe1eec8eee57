/* Host logic of the template `depthwise_matrix` in the weight gradient. */
#include "conv/lines/lines.h"
#include "conv/weights/split/split.h"
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

KILN_COEFFICIENT(STEP_MICROSECONDS, 0.295);
KILN_COEFFICIENT(PRODUCT_MICROSECONDS, 0.0103); /* for each that a step takes for one channel */

KILN_COEFFICIENT(STRIDED_SLOWDOWN, 1.04);
KILN_COEFFICIENT(OFF_BURST_TRAFFIC, 1.07); /* where a block's channels start within a burst */

enum { BURST_BYTES = 64 };

/* A part's sums are one chain, with a product for each row. */
enum { MOST_PART_ROWS = 1024 };

typedef struct lines_state {
    kiln_conv_state common;
    kiln_lines_weights_args args;
} lines_state;

static bool schedule_lines(const kiln_request *request, kiln_schedule *schedule) {
    kiln_depthwise_layer layer;
    kiln_lines_weights_args *args = &KILN_STATE(lines_state, schedule)->args;
    kiln_lines *lines = &args->lines;
    if (!kiln_depthwise_of_weight_gradient(request, &layer) ||
        !kiln_lay_lines(request, schedule, &layer, lines)) {
        return false;
    }
    args->window_rows = (int32_t)layer.axes[KILN_CONV_HEIGHT].window;
    args->window_columns = (int32_t)layer.axes[KILN_CONV_WIDTH].window;
    const int64_t least = kiln_ceil_div(lines->rows, MOST_PART_ROWS);
    const int64_t filling = kiln_count_line_parts(request, schedule, lines);
    const int64_t parts = kiln_conv_choose_split(request, kiln_round_up(least, filling));
    if (parts < least) {
        return kiln_refuse(request, "its sums need at least %d parts", (int)least);
    }
    const kiln_lines_tuning *tuning = schedule->instance->tuning;
    const kiln_device_info *device = request->device;
    const double step = (STEP_MICROSECONDS(device) + tuning->rows * PRODUCT_MICROSECONDS(device)) *
                        (layer.axes[KILN_CONV_WIDTH].stride > 1 ? STRIDED_SLOWDOWN(device) : 1);
    const bool is_off_burst = layer.channels > tuning->channels &&
                              layer.channels * layer.element_bytes % BURST_BYTES != 0;
    const double bytes = layer.bytes * (is_off_burst ? OFF_BURST_TRAFFIC(device) : 1);
    if (!kiln_cut_lines(request, schedule, lines, parts, step, bytes) ||
        !kiln_conv_set_split(request, schedule, parts, KILN_CONV_FILTER_TAP_CHANNEL,
                             KILN_CONV_PARTIALS_ONLY)) {
        return false;
    }
    kiln_conv_redo_nans(request, schedule);
    return true;
}

static kiln_status launch_lines(const kiln_schedule *schedule, const kiln_call *call) {
    kiln_lines_weights_args args = KILN_STATE(const lines_state, schedule)->args;
    args.lines.source.data = call->buffers[KILN_CONV_X];
    args.lines.target.data = call->buffers[KILN_CONV_DY];
    args.output = kiln_conv_bind_output(schedule, call);
    const kiln_grid grid = {.x = kiln_count_part_blocks(&args.lines) * schedule->split};
    KILN_TRY(kiln_platform_launch_early(&schedule->instance->kernels[0], grid, KILN_NO_CLUSTER,
                                        &args, call->stream));
    return kiln_conv_merge(schedule, call);
}

const kiln_algorithm kiln_conv_bwd_weight_lines = {
    .schedule = schedule_lines,
    .launch = launch_lines,
};
