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
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    const kiln_planes_layer layer = {
        .batch = shape->batch,
        .groups = shape->groups,
        .channels = shape->channels,
        .filters = shape->filters,
        .axes = problem->layer_axes,
        .source = &shape->source,
        .target = &shape->target,
        .element_bytes = problem->element_bytes,
        .is_empty = problem->is_empty,
        .is_transposed = problem->is_transposed,
    };
    planes_state *state = KILN_STATE(planes_state, schedule);
    kiln_planes_correlation_args *args = &state->args;
    if (problem->target_dtype != problem->dtype) {
        return kiln_refuse(request, "the result has another type than the inputs");
    }
    if (!kiln_planes_cut(request, schedule, &layer, &args->tiles)) {
        return false;
    }
    const kiln_planes_tiles *tiles = &args->tiles;
    const int64_t *strides = shape->weights.space;
    const int64_t last_tap = (tiles->height.window - 1) * strides[KILN_CONV_HEIGHT] +
                             (tiles->width.window - 1) * strides[KILN_CONV_WIDTH];
    const int64_t sign = problem->is_transposed ? -1 : 1;
    args->first_tap = problem->is_transposed ? last_tap : 0;
    args->channel_stride = shape->weights_group_stride;
    args->row_stride = sign * strides[KILN_CONV_HEIGHT];
    args->column_stride = sign * strides[KILN_CONV_WIDTH];
    args->taps = kiln_make_divisor(tiles->taps);
    args->window_columns = kiln_make_divisor(tiles->width.window);
    args->accumulates = problem->accumulates;
    state->blocks = shape->batch * tiles->stacks.value * tiles->bands.value;
    return kiln_schedule_epilogue(request, schedule, (kiln_epilogue_kind){0}, &state->epilogue);
}

static kiln_status launch_planes(const kiln_schedule *schedule, const kiln_call *call) {
    const planes_state *state = KILN_STATE(const planes_state, schedule);
    kiln_planes_correlation_args args = state->args;
    args.tiles.source = call->buffers[KILN_CORRELATION_SOURCE];
    args.tiles.target = call->buffers[KILN_CORRELATION_TARGET];
    args.weights = call->buffers[KILN_CORRELATION_WEIGHTS];
    args.epilogue = kiln_bind_epilogue(&state->epilogue, call);
    return kiln_platform_launch_early(&schedule->instance->kernels[0],
                                      (kiln_grid){.x = state->blocks}, KILN_NO_CLUSTER, &args,
                                      call->stream);
}

const kiln_algorithm kiln_correlation_planes = {
    .schedule = schedule_planes,
    .launch = launch_planes,
};
