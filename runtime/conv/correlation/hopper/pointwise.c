/* Host logic of hopper_pointwise: channels-first layers of one tap, where they lie. */
#include "conv/correlation/hopper/schedule.h"
#include "conv/planes_map.h"
#include "core/arithmetic.h"

enum { ELEMENT_BYTES = 2, SLICE_CHANNELS = 16, RUN_PIXELS = 64, PANEL_CHANNELS = 64 };

static const int64_t MOST_COUNT = INT64_C(1) << 30;

static bool takes_weights(const kiln_correlation_shape *shape, const kiln_hopper_tuning *tuning) {
    const kiln_conv_strides *strides = &shape->weights;
    return (tuning->is_depth_slow ? strides->outer : strides->channel) == 1 &&
           kiln_map_takes_stride((tuning->is_depth_slow ? strides->channel : strides->outer) *
                                 ELEMENT_BYTES);
}

static bool accepts(const kiln_request *request, const kiln_hopper_tuning *tuning) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    if (!problem->is_pointwise || problem->is_empty) {
        return kiln_refuse(request, "it takes only a window of one tap, with no stride or pad");
    }
    if (!kiln_has_mappable_planes(&shape->source, problem->layer_axes, ELEMENT_BYTES) ||
        !kiln_has_mappable_planes(&shape->target, problem->layer_axes, ELEMENT_BYTES)) {
        return kiln_refuse(request, "it needs each channel of an image in whole, aligned vectors");
    }
    if (!takes_weights(shape, tuning) ||
        (shape->groups > 1 &&
         !kiln_map_takes_stride(shape->weights_group_stride * ELEMENT_BYTES))) {
        return kiln_refuse(request, "the copy engine cannot read w with these strides");
    }
    if (problem->accumulates || problem->target_dtype != problem->dtype) {
        return kiln_refuse(request, "it only overwrites a result of the inputs' type");
    }
    if (shape->groups > 1 && shape->channels % SLICE_CHANNELS != 0) {
        return kiln_refuse(request, "a group must read a multiple of %d channels", SLICE_CHANNELS);
    }
    return kiln_max(shape->pixels, shape->groups * kiln_max(shape->channels, shape->filters)) <=
               MOST_COUNT ||
           kiln_refuse(request, "a count is over 2^30");
}

/* Rows outside a tensor are slow to load, so a lone panel's box ends with its last slice. */
static void describe_planes(const kiln_correlation_problem *problem,
                            const kiln_hopper_tuning *tuning, kiln_hopper_state *state) {
    const kiln_correlation_shape *shape = &problem->shape;
    const int64_t pixels = shape->pixels / shape->batch;
    const int64_t rows = kiln_min(kiln_round_up(shape->channels, SLICE_CHANNELS), PANEL_CHANNELS);
    state->source = (kiln_map_layout){0};
    kiln_map_add_axis(&state->source, pixels, 1, RUN_PIXELS);
    kiln_map_add_axis(&state->source, shape->groups * shape->channels, shape->source.channel, rows);
    kiln_map_add_axis(&state->source, shape->batch, shape->source.outer, 1);
    state->work.source_bytes = (int32_t)(rows * tuning->tile_pixels * ELEMENT_BYTES);
    state->work.axes[0].tiles = kiln_make_divisor(kiln_ceil_div(pixels, RUN_PIXELS));
    state->work.axes[0].target = (int32_t)pixels;
    if (state->arrangement.filter_tiles > 1) { /* the other tiles must still find it in the L2 */
        state->work.source_policy = KILN_L2_NORMAL;
    }
}

static bool schedule_pointwise(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_hopper_tuning *tuning = schedule->instance->tuning;
    if (!accepts(request, tuning)) {
        return false;
    }
    const int64_t batch = problem->shape.batch;
    const int64_t runs = batch * kiln_ceil_div(problem->shape.pixels / batch, RUN_PIXELS);

    const kiln_hopper_cut cut = {
        .axes = {KILN_CONV_WIDTH, KILN_CONV_HEIGHT, KILN_CONV_DEPTH},
        .pixel_tiles = kiln_ceil_div(runs * RUN_PIXELS, tuning->tile_pixels),
        .loads = 1,
        .load_bytes = (int64_t)tuning->tile_pixels * tuning->panel_bytes,
        .most_load_steps = 1,
        .plane_bytes = problem->shape.pixels / batch * ELEMENT_BYTES,
    };
    if (!kiln_hopper_arrange(request, schedule, &cut)) {
        return false;
    }
    if (kiln_has_conceded(schedule)) {
        return true;
    }
    describe_planes(problem, tuning, KILN_STATE(kiln_hopper_state, schedule));
    return kiln_hopper_finish(request, schedule);
}

const kiln_algorithm kiln_correlation_hopper_pointwise = {
    .schedule = schedule_pointwise,
    .launch = kiln_hopper_launch,
};
