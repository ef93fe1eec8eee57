/* Host logic of the Hopper algorithm for any window: the copy engine gathers each tap's pixels. */
#include "conv/weights/hopper/schedule.h"
#include "core/arithmetic.h"

static kiln_map_layout map_matrix(const kiln_conv_shape *shape, const kiln_conv_strides *strides,
                                  int64_t width, int64_t panel_channels, int64_t pixels) {
    kiln_map_layout map = {0};
    kiln_map_add_axis(&map, shape->groups * width, 1, panel_channels);
    kiln_map_add_axis(&map, shape->positions, strides->space[KILN_CONV_WIDTH], pixels);
    return map;
}

static int spatial_rank_of(const kiln_conv_shape *shape) {
    int rank = KILN_CONV_AXES;
    for (const kiln_conv_axis *axis = shape->axes; rank > 1; axis++, rank--) {
        if (axis->input != 1 || axis->output != 1 || axis->window != 1 || axis->pad != 0) {
            break;
        }
    }
    return rank;
}

static bool map_windows(const kiln_request *request, int rank, int64_t panel_channels,
                        int64_t pixels, kiln_map_layout *map) {
    const kiln_conv_shape *shape = &kiln_conv_problem_of(request)->shape;
    const int64_t limit = INT64_C(1) << (kiln_map_window_bits(rank) - 1);
    *map = (kiln_map_layout){.pixels = (uint32_t)pixels};
    kiln_map_add_axis(map, shape->groups * shape->channels, 1, panel_channels);
    for (int place = 1; place <= rank; place++) {
        const kiln_conv_axis *axis = &shape->axes[KILN_CONV_AXES - place];
        const int64_t upper = (axis->output - 1) * axis->stride - axis->pad - (axis->input - 1);
        if (axis->stride > KILN_MAP_MAX_STEP) {
            return kiln_refuse(request, "a stride is over %d", KILN_MAP_MAX_STEP);
        }
        if (axis->pad > limit || upper < -limit || upper >= limit ||
            (axis->window - 1) * axis->dilation >= 2 * limit) {
            return kiln_refuse(request,
                               "a pad or a window reaches further than the copy engine's %d pixels",
                               (int)limit);
        }
        kiln_map_add_axis(map, axis->input, shape->x.space[KILN_CONV_AXES - place], 0);
        map->steps[place] = (uint32_t)axis->stride;
        map->lower[place] = (int32_t)-axis->pad;
        map->upper[place] = (int32_t)upper;
    }
    kiln_map_add_axis(map, shape->batch, shape->x.outer, 0);
    return true;
}

static kiln_conv_im2col_geometry describe_windows(const kiln_conv_shape *shape, int rank) {
    kiln_conv_im2col_geometry geometry = {.spatial_rank = rank};
    for (int place = 0; place < rank; place++) {
        const kiln_conv_axis *axis = &shape->axes[KILN_CONV_WIDTH - place];
        geometry.axes[place] = (kiln_conv_im2col_axis){
            .output = kiln_make_divisor(axis->output),
            .window = kiln_make_divisor(axis->window),
            .stride = (int32_t)axis->stride,
            .dilation = (int32_t)axis->dilation,
            .pad = (int32_t)axis->pad,
        };
    }
    return geometry;
}

static bool map_inputs(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    const kiln_conv_hopper_tuning *tuning = schedule->instance->tuning;
    kiln_conv_hopper_state *state = KILN_STATE(kiln_conv_hopper_state, schedule);
    const int rank = problem->is_pointwise && problem->x.is_matrix ? 0 : spatial_rank_of(shape);
    state->dy = map_matrix(shape, &shape->dy, shape->filters, tuning->panel_channels,
                           KILN_CONV_IM2COL_PIXELS >> tuning->shares_dy);
    const int64_t x_pixels = KILN_CONV_IM2COL_PIXELS >> tuning->shares_x;
    if (rank == 0) {
        state->x = map_matrix(shape, &shape->x, shape->channels, tuning->panel_channels, x_pixels);
    } else if (!map_windows(request, rank, tuning->panel_channels, x_pixels, &state->x)) {
        return false;
    }
    state->geometry.im2col = describe_windows(shape, rank);
    return true;
}

static bool schedule_im2col(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_conv_shape *shape = &kiln_conv_problem_of(request)->shape;
    if (!kiln_conv_hopper_accepts(request)) {
        return false;
    }
    if (!kiln_conv_problem_of(request)->dy.is_matrix) {
        return kiln_refuse(request, "dy's pixels are not evenly spaced");
    }
    const kiln_conv_hopper_cut cut =
        kiln_conv_hopper_cut_panels(shape, schedule->instance->tuning,
                                    kiln_ceil_div(shape->positions, KILN_CONV_IM2COL_PIXELS));
    return kiln_conv_hopper_arrange(request, schedule, &cut) &&
           (kiln_has_conceded(schedule) || map_inputs(request, schedule));
}

const kiln_algorithm kiln_conv_bwd_weight_hopper_im2col = {
    .schedule = schedule_im2col,
    .launch = kiln_conv_hopper_launch,
};
