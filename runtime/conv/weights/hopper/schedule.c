#include "conv/weights/hopper/schedule.h"

#include "core/arithmetic.h"

#include <inttypes.h>

static const int64_t MOST_LENGTH = INT64_C(1) << 30;

static bool has_mappable_strides(const kiln_conv_strides *strides) {
    int64_t longest = strides->outer;
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        longest = kiln_max(longest, strides->space[axis]);
    }
    return longest <= KILN_MAP_MAX_STRIDE_BYTES / (int64_t)sizeof(uint16_t);
}

bool kiln_conv_hopper_check_alignment(const kiln_request *request) {
    return (kiln_operand_alignment(request, KILN_CONV_X) >= KILN_MAP_ALIGNMENT &&
            kiln_operand_alignment(request, KILN_CONV_DY) >= KILN_MAP_ALIGNMENT) ||
           kiln_refuse(request, "it needs x and dy aligned to %d bytes", KILN_MAP_ALIGNMENT);
}

bool kiln_conv_hopper_accepts(const kiln_request *request) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    if (!kiln_conv_hopper_check_alignment(request) || !kiln_conv_check_channels_last(request)) {
        return false;
    }
    const int64_t vector = KILN_MAP_ALIGNMENT / problem->element_bytes;
    if (shape->channels % vector != 0 || shape->filters % vector != 0) {
        return kiln_refuse(request, "a group's channels and filters are not multiples of %" PRId64,
                           vector);
    }
    if (problem->x.vector_bytes < KILN_MAP_ALIGNMENT ||
        problem->dy.vector_bytes < KILN_MAP_ALIGNMENT) {
        return kiln_refuse(request, "a stride of x or dy is not a multiple of 16 bytes");
    }
    if (!has_mappable_strides(&shape->x) || !has_mappable_strides(&shape->dy)) {
        return kiln_refuse(request, "a stride of x or dy is 2^40 bytes or more");
    }
    int64_t longest = kiln_max(shape->positions, problem->sums);
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_conv_axis *axis = &shape->axes[index];
        const int64_t reach =
            (axis->output - 1) * axis->stride + (axis->window - 1) * axis->dilation;
        longest = kiln_max(kiln_max(longest, reach), kiln_max(axis->input, axis->pad));
    }
    return longest <= MOST_LENGTH ||
           kiln_refuse(request, "dw, the positions or a padded axis count more than 2^30");
}

kiln_conv_hopper_cut kiln_conv_hopper_cut_panels(const kiln_conv_shape *shape,
                                                 const kiln_conv_hopper_tuning *tuning,
                                                 int64_t steps) {
    const int64_t panel_bytes =
        KILN_CONV_IM2COL_PIXELS * tuning->panel_channels * (int64_t)sizeof(uint16_t);
    const int64_t x_panels = shape->taps * kiln_ceil_div(shape->channels, tuning->panel_channels);
    const int64_t dy_panels = kiln_ceil_div(shape->filters, tuning->panel_channels);
    const int64_t consumers = tuning->tile_filters / tuning->panel_channels;
    const int64_t column_tiles = kiln_ceil_div(x_panels, tuning->tile_panels);
    const int64_t sums = tuning->tile_filters * tuning->tile_panels * tuning->panel_channels;
    return (kiln_conv_hopper_cut){
        .column_tiles = column_tiles,
        .steps = steps,
        .stage_bytes = (consumers + tuning->tile_panels) * panel_bytes,
        .x_bytes = (double)(x_panels * panel_bytes) / (double)column_tiles,
        .dy_bytes = (double)(dy_panels * panel_bytes) / (double)kiln_ceil_div(dy_panels, consumers),
        .step_cycles =
            (double)(sums * KILN_CONV_IM2COL_PIXELS) / KILN_CONV_HOPPER_PRODUCTS_PER_CYCLE,
    };
}

/* The blocks sweep through memory side by side, so they need the start of each input first. */
static void plan_prefetch(const kiln_conv_problem *problem, int64_t bytes[KILN_CONV_INPUTS]) {
    const double share =
        fmin(problem->element_bytes,
             KILN_MOST_PREFETCH_BYTES / (double)(problem->x.span + problem->dy.span));
    bytes[KILN_CONV_X] = (int64_t)(share * (double)problem->x.span);
    bytes[KILN_CONV_DY] = (int64_t)(share * (double)problem->dy.span);
}

bool kiln_conv_hopper_arrange(const kiln_request *request, kiln_schedule *schedule,
                              const kiln_conv_hopper_cut *cut) {
    const kiln_conv_shape *shape = &kiln_conv_problem_of(request)->shape;
    const kiln_conv_hopper_tuning *tuning = schedule->instance->tuning;
    kiln_conv_hopper_state *state = KILN_STATE(kiln_conv_hopper_state, schedule);

    /* An odd tile's partner has no sums of its own, and only helps to load. */
    state->cluster = (kiln_grid){.x = 1 + tuning->shares_dy, .y = 1 + tuning->shares_x};
    const int64_t filter_tiles =
        kiln_round_up(kiln_ceil_div(shape->filters, tuning->tile_filters), state->cluster.y);
    state->grid = (kiln_grid){.x = kiln_round_up(cut->column_tiles, state->cluster.x),
                              .y = filter_tiles * shape->groups};
    if (state->grid.x > KILN_MAX_GRID_X ||
        kiln_max(state->grid.y, request->split) > KILN_MAX_GRID_YZ) {
        return kiln_refuse(request, "the tiles or the split are more than a grid holds");
    }
    const kiln_conv_hopper_split split =
        kiln_conv_hopper_choose_split(request, tuning, cut, state->grid);
    if (split.microseconds >= request->time_to_beat) {
        return kiln_concede(schedule);
    }
    if (!kiln_conv_set_split(request, schedule, split.blocks / split.team,
                             KILN_CONV_FILTER_TAP_CHANNEL, KILN_CONV_PACKED_DW)) {
        return false;
    }
    state->grid.z = split.blocks;
    state->cluster.z = split.team;
    const int64_t stages = (tuning->ring_bytes - cut->tail_bytes) / cut->stage_bytes;
    state->work = (kiln_conv_hopper_work){
        .filters = (int32_t)shape->filters,
        .channels = (int32_t)shape->channels,
        .taps = (int32_t)shape->taps,
        .filter_tiles = kiln_make_divisor(filter_tiles),
        .channel_panels = kiln_make_divisor(kiln_ceil_div(shape->channels, tuning->panel_channels)),
        .steps = (int32_t)cut->steps,
        .stages = (uint32_t)kiln_min(stages, KILN_CONV_HOPPER_MOST_STAGES),
        .stage_bytes = (uint32_t)cut->stage_bytes,
        .team_shift = __builtin_ctzll((uint64_t)split.team),
    };
    plan_prefetch(kiln_conv_problem_of(request), state->ahead_bytes);
    schedule->split = (int32_t)split.blocks;
    schedule->microseconds = split.microseconds;
    schedule->alignments[KILN_CONV_X] = KILN_MAP_ALIGNMENT;
    schedule->alignments[KILN_CONV_DY] = KILN_MAP_ALIGNMENT;
    return true;
}

kiln_status kiln_conv_hopper_launch(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_conv_hopper_state *state = KILN_STATE(const kiln_conv_hopper_state, schedule);
    const int64_t blocks = state->grid.x * state->grid.y * state->grid.z;
    kiln_conv_hopper_args args = {
        .x_ahead = kiln_share_prefetch(call->buffers[KILN_CONV_X], state->ahead_bytes[KILN_CONV_X],
                                       blocks),
        .dy_ahead = kiln_share_prefetch(call->buffers[KILN_CONV_DY],
                                        state->ahead_bytes[KILN_CONV_DY], blocks),
        .output = kiln_conv_bind_output(schedule, call),
        .work = state->work,
        .geometry = state->geometry,
        .redoes_nans = state->common.redone_dtype != KILN_NO_DTYPE && !state->common.merges,
    };
    if (args.redoes_nans) {
        args.inputs = kiln_conv_bind_inputs(schedule, call);
    }
    KILN_TRY(kiln_platform_encode_map(&state->x, call->buffers[KILN_CONV_X], &args.x));
    KILN_TRY(kiln_platform_encode_map(&state->dy, call->buffers[KILN_CONV_DY], &args.dy));
    KILN_TRY(kiln_platform_launch_early(&schedule->instance->kernels[0], state->grid,
                                        state->cluster, &args, call->stream));
    return kiln_conv_merge(schedule, call);
}
