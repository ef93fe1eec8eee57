/* Host logic of `hopper_pointwise`: channels-first layers of one tap, where they lie. */
#include "conv/planes_map.h"
#include "conv/weights/hopper/schedule.h"
#include "core/arithmetic.h"

enum { STORED_CHANNELS = 4 }; /* that leave the kernel together */

static const int64_t MOST_COUNT = INT64_C(1) << 30;

static kiln_map_layout map_planes(const kiln_conv_problem *problem,
                                  const kiln_conv_strides *strides, int64_t channels,
                                  int64_t pixels, int64_t rows) {
    const kiln_conv_shape *shape = &problem->shape;
    kiln_map_layout map = kiln_conv_hopper_begin_map(problem);
    kiln_map_add_axis(&map, shape->positions / shape->batch, 1, pixels);
    kiln_map_add_axis(&map, shape->groups * channels, strides->channel, rows);
    kiln_map_add_axis(&map, shape->batch, strides->outer, 1);
    return map;
}

static bool accepts(const kiln_request *request) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    if (!problem->is_pointwise || problem->is_empty) {
        return kiln_refuse(request, "it takes only a window of one tap, with no stride or pad");
    }
    if (!kiln_has_mappable_planes(&shape->x, shape->axes, problem->element_bytes) ||
        !kiln_has_mappable_planes(&shape->dy, shape->axes, problem->element_bytes)) {
        return kiln_refuse(request, "it needs each channel of an image in whole, aligned vectors");
    }
    if (shape->channels % STORED_CHANNELS != 0) {
        return kiln_refuse(request, "a group's channels are no multiple of %d", STORED_CHANNELS);
    }
    return kiln_max(shape->positions, problem->sums) <= MOST_COUNT ||
           kiln_refuse(request, "dw or the positions count more than 2^30");
}

static bool schedule_pointwise(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    const kiln_conv_hopper_tuning *tuning = schedule->instance->tuning;
    if (!kiln_conv_hopper_check_inputs(request) || !accepts(request)) {
        return false;
    }
    const int64_t side = tuning->panel_channels;
    const int64_t image_steps = kiln_ceil_div(shape->positions / shape->batch, side);
    kiln_conv_hopper_cut cut = kiln_conv_hopper_begin_cut(shape);
    kiln_conv_hopper_cut_panels(problem, tuning, shape->batch * image_steps, &cut);
    if (!kiln_conv_hopper_arrange(request, schedule, &cut)) {
        return false;
    }
    if (!kiln_has_conceded(schedule)) {
        kiln_conv_hopper_state *state = KILN_STATE(kiln_conv_hopper_state, schedule);
        state->geometry.image_steps = kiln_make_divisor(image_steps);
        state->x = map_planes(problem, &shape->x, shape->channels, side, side >> tuning->shares_x);
        state->dy =
            map_planes(problem, &shape->dy, shape->filters, side, side >> tuning->shares_dy);
    }
    return true;
}

const kiln_algorithm kiln_conv_bwd_weight_hopper_pointwise = {
    .schedule = schedule_pointwise,
    .launch = kiln_conv_hopper_launch,
};
