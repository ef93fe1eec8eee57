#include "conv/weights/hopper/schedule.h"

#include "core/arithmetic.h"

#include <inttypes.h>

static const int64_t MOST_LENGTH = INT64_C(1) << 30;

static bool has_mappable_strides(const kiln_conv_strides *strides, int64_t element_bytes) {
    int64_t longest = strides->outer;
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        longest = kiln_max(longest, strides->space[axis]);
    }
    return longest <= KILN_MAP_MAX_STRIDE_BYTES / element_bytes;
}

bool kiln_conv_hopper_check_inputs(const kiln_request *request) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    if (problem->dtype == KILN_F32 && !problem->allows_tf32) {
        return kiln_refuse(request, "it rounds to TF32, and the problem's math is exact");
    }
    return (kiln_operand_alignment(request, KILN_CONV_X) >= KILN_MAP_ALIGNMENT &&
            kiln_operand_alignment(request, KILN_CONV_DY) >= KILN_MAP_ALIGNMENT) ||
           kiln_refuse(request, "it needs x and dy aligned to %d bytes", KILN_MAP_ALIGNMENT);
}

static bool check_vectors(const kiln_request *request) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    const int64_t vector = KILN_MAP_ALIGNMENT / problem->element_bytes;
    if (shape->channels % vector != 0 || shape->filters % vector != 0) {
        return kiln_refuse(request, "a group's channels and filters are not multiples of %" PRId64,
                           vector);
    }
    if (problem->x.vector_bytes < KILN_MAP_ALIGNMENT ||
        problem->dy.vector_bytes < KILN_MAP_ALIGNMENT) {
        return kiln_refuse(request, "a stride of x or dy is not a multiple of 16 bytes");
    }
    return true;
}

bool kiln_conv_hopper_accepts(const kiln_request *request, int64_t phases) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    if (!kiln_conv_hopper_check_inputs(request) || !kiln_conv_check_channels_last(request) ||
        (phases == 1 && !check_vectors(request))) {
        return false;
    }
    if (!has_mappable_strides(&shape->x, problem->element_bytes) ||
        !has_mappable_strides(&shape->dy, problem->element_bytes)) {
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

void kiln_conv_hopper_cut_panels(const kiln_conv_problem *problem,
                                 const kiln_conv_hopper_tuning *tuning, int64_t steps,
                                 kiln_conv_hopper_cut *cut) {
    const kiln_conv_shape *shape = &problem->shape;
    const int64_t pixels = tuning->panel_channels;
    const int64_t panel_bytes = pixels * tuning->panel_channels * problem->element_bytes;
    const int64_t x_panels = shape->taps * kiln_ceil_div(cut->channels, tuning->panel_channels);
    const int64_t dy_panels = kiln_ceil_div(cut->filters, tuning->panel_channels);
    const int64_t tile_dy_panels = tuning->tile_filters / tuning->panel_channels;
    const int64_t column_tiles = kiln_ceil_div(x_panels, tuning->tile_panels);
    const int64_t sums = tuning->tile_filters * tuning->tile_panels * tuning->panel_channels;
    cut->column_tiles = column_tiles;
    cut->steps = steps;
    cut->stage_bytes = (tile_dy_panels + tuning->tile_panels) * panel_bytes;
    cut->x_bytes = (double)(x_panels * panel_bytes) / (double)column_tiles;
    cut->dy_bytes =
        (double)(dy_panels * panel_bytes) / (double)kiln_ceil_div(dy_panels, tile_dy_panels);
    cut->step_cycles = kiln_conv_hopper_cycles(problem, sums * pixels);
}

/* The blocks sweep backwards side by side, so they need the end of each input first. */
static kiln_conv_hopper_range plan_prefetch(const kiln_conv_problem *problem, int64_t span) {
    const double share =
        fmin(problem->element_bytes,
             KILN_MOST_PREFETCH_BYTES / (double)(problem->x.span + problem->dy.span));
    const int64_t bytes = (int64_t)(share * (double)span);
    return (kiln_conv_hopper_range){span * problem->element_bytes - bytes, bytes};
}

static void plan_ring(const kiln_conv_hopper_tuning *tuning, const kiln_conv_hopper_cut *cut,
                      kiln_conv_hopper_state *state) {
    kiln_conv_hopper_work *work = &state->work;
    work->is_brief = kiln_conv_hopper_is_brief(cut->steps, state->grid.z, state->common.merges);
    const int64_t stages = kiln_min((tuning->ring_bytes - cut->tail_bytes) / cut->stage_bytes,
                                    work->is_brief ? cut->steps : KILN_CONV_HOPPER_MOST_STAGES);
    const int64_t used_bytes =
        kiln_max(stages * cut->stage_bytes + cut->tail_bytes, tuning->sums_bytes);
    work->stages = (uint32_t)stages;
    work->stage_bytes = (uint32_t)cut->stage_bytes;
    state->unused_bytes = work->is_brief ? (int32_t)(tuning->ring_bytes - used_bytes) : 0;
}

bool kiln_conv_hopper_arrange(const kiln_request *request, kiln_schedule *schedule,
                              const kiln_conv_hopper_cut *cut) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    const kiln_conv_hopper_tuning *tuning = schedule->instance->tuning;
    kiln_conv_hopper_state *state = KILN_STATE(kiln_conv_hopper_state, schedule);

    /* An odd tile's partner has no sums of its own, and only helps to load. */
    state->cluster = (kiln_grid){.x = 1 + tuning->shares_dy, .y = 1 + tuning->shares_x};
    const int64_t filter_tiles =
        kiln_round_up(kiln_ceil_div(cut->filters, tuning->tile_filters), state->cluster.y);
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
    state->work = (kiln_conv_hopper_work){
        .filters = (int32_t)cut->filters,
        .channels = (int32_t)shape->channels,
        .taps = (int32_t)shape->taps,
        .filter_tiles = kiln_make_divisor(filter_tiles),
        .channel_panels = kiln_make_divisor(kiln_ceil_div(cut->channels, tuning->panel_channels)),
        .steps = (int32_t)cut->steps,
        .team_shift = __builtin_ctzll((uint64_t)split.team),
    };
    plan_ring(tuning, cut, state);
    state->ahead[KILN_CONV_X] = plan_prefetch(problem, problem->x.span);
    state->ahead[KILN_CONV_DY] = plan_prefetch(problem, problem->dy.span);
    schedule->split = (int32_t)split.blocks;
    schedule->microseconds = split.microseconds;
    schedule->alignments[KILN_CONV_X] = KILN_MAP_ALIGNMENT;
    schedule->alignments[KILN_CONV_DY] = KILN_MAP_ALIGNMENT;
    return true;
}

static kiln_prefetch_range bind_prefetch(const kiln_conv_hopper_state *state, const kiln_call *call,
                                         int operand) {
    return kiln_share_prefetch((const char *)call->buffers[operand] + state->ahead[operand].first,
                               state->ahead[operand].bytes,
                               state->grid.x * state->grid.y * state->grid.z);
}

kiln_status kiln_conv_hopper_launch(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_conv_hopper_state *state = KILN_STATE(const kiln_conv_hopper_state, schedule);
    kiln_conv_hopper_args args = {
        .x_ahead = bind_prefetch(state, call, KILN_CONV_X),
        .dy_ahead = bind_prefetch(state, call, KILN_CONV_DY),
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
    kiln_kernel kernel = schedule->instance->kernels[0];
    kernel.shared_bytes -= state->unused_bytes;
    KILN_TRY(kiln_platform_launch_early(&kernel, state->grid, state->cluster, &args, call->stream));
    return kiln_conv_merge(schedule, call);
}
