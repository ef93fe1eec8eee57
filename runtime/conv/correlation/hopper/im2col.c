/* Host logic of hopper_im2col: the copy engine gathers each tap's pixels. */
#include "conv/correlation/hopper/schedule.h"
#include "conv/correlation/zones.h"
#include "core/arithmetic.h"

/* All phases share one set of windows, as many as the longest has, and differ in their offsets. */
static int64_t upper_corner(const kiln_correlation_axis *axis,
                            const kiln_correlation_reach *reach) {
    return reach->origin + (reach->outputs - 1) * axis->stride - (axis->source - 1);
}

static bool windows_fit(const kiln_request *request) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const int64_t limit = INT64_C(1) << (kiln_map_window_bits(problem->spatial_rank) - 1);
    for (int index = KILN_CONV_AXES - problem->spatial_rank; index < KILN_CONV_AXES; index++) {
        const kiln_correlation_axis *axis = &problem->shape.axes[index];
        const kiln_correlation_reach *reach = &problem->reaches[index];
        const int64_t upper = upper_corner(axis, reach);
        if (axis->stride > KILN_MAP_MAX_STEP) {
            return kiln_refuse(request, "a stride is over %d", KILN_MAP_MAX_STEP);
        }
        if (kiln_min(reach->origin, upper) < -limit || kiln_max(reach->origin, upper) >= limit ||
            reach->last_offset >= 2 * limit) {
            return kiln_refuse(request,
                               "a pad or a window reaches further than the copy engine's %d pixels",
                               (int)limit);
        }
    }
    return true;
}

static void map_windows(const kiln_correlation_problem *problem, const kiln_hopper_tuning *tuning,
                        kiln_hopper_state *state) {
    const kiln_correlation_shape *shape = &problem->shape;
    kiln_map_layout *map = &state->source;
    map->pixels = (uint32_t)tuning->tile_pixels;
    for (int place = 1; place <= problem->spatial_rank; place++) {
        const int index = KILN_CONV_AXES - place;
        const kiln_correlation_axis *axis = &shape->axes[index];
        kiln_map_add_axis(map, axis->source, shape->source.space[index], 0);
        map->steps[place] = (uint32_t)axis->stride;
        map->lower[place] = (int32_t)problem->reaches[index].origin;
        map->upper[place] = (int32_t)upper_corner(axis, &problem->reaches[index]);
    }
    kiln_map_add_axis(map, shape->batch, shape->source.outer, 0);
    state->work.spatial_rank = problem->spatial_rank;
}

/* Each pixel counts as an image of its own. */
static void map_matrix(const kiln_correlation_problem *problem, const kiln_hopper_tuning *tuning,
                       kiln_hopper_state *state) {
    const kiln_correlation_shape *shape = &problem->shape;
    kiln_hopper_work *work = &state->work;
    kiln_map_add_axis(&state->source, shape->pixels, shape->source.space[KILN_CONV_WIDTH],
                      tuning->tile_pixels);
    work->batch = (int32_t)shape->pixels;
    work->target_image_bytes = work->axes[0].target_bytes;
    for (int place = 0; place < KILN_CONV_AXES; place++) {
        work->axes[place].tiles = kiln_make_divisor(1);
    }
}

static bool admits(const kiln_request *request) {
    return kiln_hopper_admits(request) && windows_fit(request);
}

static bool schedule_phases(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_hopper_tuning *tuning = schedule->instance->tuning;
    kiln_hopper_state *state = KILN_STATE(kiln_hopper_state, schedule);
    if (kiln_hopper_tile_is_beaten(request, schedule->instance, 1, true)) {
        return kiln_concede(schedule);
    }
    if (!kiln_hopper_accepts(request, tuning)) {
        return false;
    }
    const kiln_correlation_reach *reaches = problem->reaches;
    const int64_t outputs =
        problem->shape.batch * reaches[0].outputs * reaches[1].outputs * reaches[2].outputs;
    const kiln_hopper_cut cut = {
        .axes = {KILN_CONV_WIDTH, KILN_CONV_HEIGHT, KILN_CONV_DEPTH},
        .pixel_tiles = kiln_ceil_div(outputs, tuning->tile_pixels),
        .loads = reaches[0].all_taps * reaches[1].all_taps * reaches[2].all_taps,
        .load_bytes = (int64_t)tuning->tile_pixels * tuning->panel_bytes,
        .most_load_steps = 1,
        .outside_rows =
            tuning->tile_pixels * (1 - reaches[0].inside * reaches[1].inside * reaches[2].inside),
    };
    if (!kiln_hopper_arrange(request, schedule, &cut)) {
        return false;
    }
    if (kiln_has_conceded(schedule)) {
        return true;
    }
    state->source = kiln_hopper_begin_source(problem, tuning);
    if (problem->is_pointwise && problem->source.is_matrix && problem->target.is_matrix) {
        map_matrix(problem, tuning, state);
    } else {
        map_windows(problem, tuning, state);
    }
    return kiln_hopper_finish(request, schedule);
}

/* Replaces `best`, a schedule of the problem as it is, by any with zones that is faster. */
static void try_zones(const kiln_request *request, const kiln_schedule *blank,
                      kiln_schedule *best) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    for (int index = 0; index < problem->zoning_count; index++) {
        kiln_correlation_problem zoned = *problem;
        kiln_correlation_cut_zones(&zoned, problem->zonings[index]);
        kiln_request asked = *request;
        asked.problem = &zoned.common;
        asked.time_to_beat = fmin(request->time_to_beat, best->microseconds);
        asked.explain = false;
        kiln_schedule trial = *blank;
        if (windows_fit(&asked) && schedule_phases(&asked, &trial) &&
            trial.microseconds < asked.time_to_beat) {
            *best = trial;
        }
    }
}

static bool schedule_im2col(const kiln_request *request, kiln_schedule *schedule) {
    if (kiln_correlation_of(request)->zoning_count == 0) {
        return schedule_phases(request, schedule);
    }
    const kiln_schedule blank = *schedule;
    if (!schedule_phases(request, schedule)) {
        return false;
    }
    try_zones(request, &blank, schedule);
    return true;
}

const kiln_algorithm kiln_correlation_hopper_im2col = {
    .admits = admits,
    .schedule = schedule_im2col,
    .launch = kiln_hopper_launch,
};
