/* Host logic of the Hopper algorithm for any window: the copy engine gathers each tap's pixels. */
#include "conv/weights/hopper/schedule.h"
#include "core/arithmetic.h"
#include "matrix/schedule.h"

enum { MOST_PHASED_PITCH = 1 << 26 };

static int64_t pitch_of(const kiln_conv_strides *strides) {
    return strides->space[KILN_CONV_WIDTH];
}

static int64_t vector_of(const kiln_conv_problem *problem) {
    return KILN_MAP_ALIGNMENT / problem->element_bytes;
}

/* The largest power of two that divides both the pitch and a vector. */
static int64_t find_grain(const kiln_conv_problem *problem, const kiln_conv_strides *strides) {
    return kiln_common_vector(pitch_of(strides) | vector_of(problem));
}

/* Layers of one tap whose pixels fill no vectors are cut into phases, if their pixels fall into
 * whole rows of those. */
static kiln_conv_hopper_cut cut_phases(const kiln_conv_problem *problem) {
    const kiln_conv_shape *shape = &problem->shape;
    const int64_t x_grain = find_grain(problem, &shape->x);
    const int64_t dy_grain = find_grain(problem, &shape->dy);
    const int64_t phases = vector_of(problem) / kiln_min(x_grain, dy_grain);
    kiln_conv_hopper_cut cut = kiln_conv_hopper_begin_cut(shape);
    if (problem->is_pointwise && problem->x.is_matrix && shape->groups == 1 &&
        shape->positions % phases == 0 &&
        kiln_max(pitch_of(&shape->x), pitch_of(&shape->dy)) <= MOST_PHASED_PITCH) {
        cut.phases = phases;
        cut.filters += vector_of(problem) - dy_grain;
        cut.channels += vector_of(problem) - x_grain;
    }
    return cut;
}

static kiln_map_layout map_matrix(const kiln_conv_problem *problem,
                                  const kiln_conv_strides *strides, int64_t width, int64_t phases,
                                  int64_t panel_channels, int64_t pixels) {
    const kiln_conv_shape *shape = &problem->shape;
    kiln_map_layout map = kiln_conv_hopper_begin_map(problem);
    kiln_map_add_axis(&map, (phases - 1) * pitch_of(strides) + shape->groups * width, 1,
                      panel_channels);
    kiln_map_add_axis(&map, shape->positions / phases, phases * pitch_of(strides), pixels);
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
    *map = kiln_conv_hopper_begin_map(kiln_conv_problem_of(request));
    map->pixels = (uint32_t)pixels;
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

static bool map_inputs(const kiln_request *request, kiln_schedule *schedule, int64_t phases) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    const kiln_conv_hopper_tuning *tuning = schedule->instance->tuning;
    kiln_conv_hopper_state *state = KILN_STATE(kiln_conv_hopper_state, schedule);
    const int rank = problem->is_pointwise && problem->x.is_matrix ? 0 : spatial_rank_of(shape);
    state->dy = map_matrix(problem, &shape->dy, shape->filters, phases, tuning->panel_channels,
                           tuning->panel_channels >> tuning->shares_dy);
    const int64_t x_pixels = tuning->panel_channels >> tuning->shares_x;
    if (rank == 0) {
        state->x = map_matrix(problem, &shape->x, shape->channels, phases, tuning->panel_channels,
                              x_pixels);
    } else if (!map_windows(request, rank, tuning->panel_channels, x_pixels, &state->x)) {
        return false;
    }
    state->geometry.im2col = describe_windows(shape, rank);
    if (phases > 1) {
        state->geometry.im2col.phases = (kiln_conv_im2col_phases){
            .shift = __builtin_ctzll((uint64_t)phases),
            .filters = (int32_t)shape->filters,
            .x_pitch = (int32_t)pitch_of(&shape->x),
            .dy_pitch = (int32_t)pitch_of(&shape->dy),
        };
    }
    return true;
}

static bool schedule_im2col(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_hopper_tuning *tuning = schedule->instance->tuning;
    kiln_conv_hopper_cut cut = cut_phases(problem);
    if (!kiln_conv_hopper_accepts(request, cut.phases)) {
        return false;
    }
    if (!problem->dy.is_matrix) {
        return kiln_refuse(request, "dy's pixels are not evenly spaced");
    }
    if (cut.phases > 1 && kiln_conv_choose_split(request, cut.phases) % cut.phases != 0) {
        return kiln_refuse(request, "these channel counts need a split that is a multiple of %d",
                           (int)cut.phases);
    }
    const int64_t steps =
        kiln_ceil_div(problem->shape.positions / cut.phases, tuning->panel_channels) * cut.phases;
    kiln_conv_hopper_cut_panels(problem, tuning, steps, &cut);
    cut.step_cycles += kiln_conv_hopper_turning_cycles(request, &cut);
    return kiln_conv_hopper_arrange(request, schedule, &cut) &&
           (kiln_has_conceded(schedule) || map_inputs(request, schedule, cut.phases));
}

const kiln_algorithm kiln_conv_bwd_weight_hopper_im2col = {
    .schedule = schedule_im2col,
    .launch = kiln_conv_hopper_launch,
};
