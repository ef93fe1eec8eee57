/* Host logic of the template `planes` in the forward pass and the data gradient. */
#include "conv/correlation/problem.h"
#include "conv/fusion/epilogue.h"
#include "conv/planes/tiles.h"
#include "core/arithmetic.h"
#include "platform/platform.h"

typedef struct planes_state {
    kiln_planes_correlation_args args;
    int64_t blocks;
    kiln_epilogue epilogue;
} planes_state;

static bool schedule_planes(const kiln_request *request, kiln_schedule *schedule) {
    kiln_depthwise_layer layer;
    planes_state *state = KILN_STATE(planes_state, schedule);
    kiln_planes_correlation_args *args = &state->args;
    if (!kiln_depthwise_of_correlation(request, &layer) ||
        !kiln_planes_cut(request, schedule, &layer, &args->tiles)) {
        return false;
    }
    const kiln_planes_tiles *tiles = &args->tiles;
    args->weights = kiln_depthwise_weights_of(request);
    args->taps = kiln_make_divisor(tiles->taps);
    args->window_columns = kiln_make_divisor(tiles->width.window);
    args->accumulates = kiln_correlation_of(request)->accumulates;
    state->blocks = layer.batch * tiles->stacks.value * tiles->bands.value;
    return kiln_schedule_epilogue(request, schedule, (kiln_epilogue_kind){0}, &state->epilogue);
}

static kiln_status launch_planes(const kiln_schedule *schedule, const kiln_call *call) {
    const planes_state *state = KILN_STATE(const planes_state, schedule);
    kiln_planes_correlation_args args = state->args;
    args.tiles.source = call->buffers[KILN_CORRELATION_SOURCE];
    args.tiles.target = call->buffers[KILN_CORRELATION_TARGET];
    args.weights.data = call->buffers[KILN_CORRELATION_WEIGHTS];
    args.epilogue = kiln_bind_epilogue(&state->epilogue, call);
    return kiln_platform_launch_early(&schedule->instance->kernels[0],
                                      (kiln_grid){.x = state->blocks}, KILN_NO_CLUSTER, &args,
                                      call->stream);
}

const kiln_algorithm kiln_correlation_planes = {
    .schedule = schedule_planes,
    .launch = launch_planes,
};
