#include "conv/correlation/hopper/schedule.h"

#include "conv/planes_map.h"
#include "core/arithmetic.h"

enum { VECTOR_BYTES = 16, SLICE_BYTES = 32, BAND_FILTERS = 64, STAGE_ALIGNMENT = 1024 };
enum { MOST_SPLIT = 8, WEIGHTS_ROW_AXIS = 2 };

/* The narrow tile that writes whole vectors. The narrower one writes elements. */
enum { NARROW_VECTOR_FILTERS = 32 };

_Static_assert((int)KILN_HOPPER_MOST_PHASES <= KILN_CORRELATION_MOST_PHASES,
               "it needs the reaches");

/* Kernels count in 32 bits, and round up. */
static const int64_t MOST_COUNT = INT64_C(1) << 30;

static bool takes_weights(const kiln_request *request, const kiln_hopper_tuning *tuning) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    const kiln_conv_strides *strides = &shape->weights;
    const int64_t fast = tuning->is_depth_slow ? strides->outer : strides->channel;
    const int64_t slow = tuning->is_depth_slow ? strides->channel : strides->outer;
    bool fits = fast == 1 && kiln_map_takes_stride(slow * problem->element_bytes) &&
                (shape->groups == 1 ||
                 kiln_map_takes_stride(shape->weights_group_stride * problem->element_bytes));
    int64_t next = strides->space[KILN_CONV_WIDTH];
    for (int axis = KILN_CONV_WIDTH; axis >= 0; axis--) {
        fits &=
            shape->axes[axis].window == 1 ||
            (strides->space[axis] == next && kiln_map_takes_stride(next * problem->element_bytes));
        next *= shape->axes[axis].window;
    }
    return fits || kiln_refuse(request, "the copy engine cannot read w with these strides");
}

static bool has_vectors(const kiln_conv_layout *layout) {
    return layout->is_channels_last && layout->vector_bytes >= VECTOR_BYTES;
}

static bool takes_target(const kiln_request *request, const kiln_hopper_tuning *tuning) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    const bool writes_vectors = tuning->tile_filters >= NARROW_VECTOR_FILTERS;
    if (writes_vectors &&
        (!has_vectors(&problem->target) ||
         (shape->groups > 1 && shape->filters * problem->element_bytes % VECTOR_BYTES != 0))) {
        return kiln_refuse(request, "it writes channels-last groups in whole vectors of 16 bytes");
    }
    if (tuning->tile_filters == NARROW_VECTOR_FILTERS &&
        (problem->accumulates || problem->target_dtype != problem->dtype)) {
        return kiln_refuse(request, "it neither accumulates nor writes f32");
    }
    return true;
}

static bool takes_source(const kiln_request *request) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    if (!has_vectors(&problem->source)) {
        return kiln_refuse(request, "it needs channels-last images in whole vectors of 16 bytes");
    }
    if (shape->groups > 1 && shape->channels * problem->element_bytes % SLICE_BYTES != 0) {
        return kiln_refuse(request, "a group must read whole 32 bytes of a pixel");
    }
    bool fits = shape->pixels <= MOST_COUNT && shape->groups * shape->channels <= MOST_COUNT &&
                shape->groups * shape->filters <= MOST_COUNT &&
                shape->taps * shape->channels <= MOST_COUNT &&
                kiln_map_takes_stride(shape->source.outer * problem->element_bytes);
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_conv_axis *axis = &problem->layer_axes[index];
        fits &= axis->input + axis->pad + axis->output * axis->stride <= MOST_COUNT &&
                axis->window * axis->dilation <= MOST_COUNT &&
                kiln_map_takes_stride(shape->source.space[index] * problem->element_bytes);
    }
    return fits || kiln_refuse(request, "a count is over 2^30, or a stride over 2^40 bytes");
}

bool kiln_hopper_accepts(const kiln_request *request, const kiln_hopper_tuning *tuning) {
    return takes_target(request, tuning) && takes_weights(request, tuning);
}

bool kiln_hopper_admits(const kiln_request *request) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    if (problem->dtype == KILN_F32 && !problem->allows_tf32) {
        return kiln_refuse(request, "it uses TF32, which was not asked for");
    }
    if (kiln_operand_alignment(request, KILN_CORRELATION_SOURCE) < VECTOR_BYTES) {
        return kiln_refuse(request, "it needs %s aligned to %d bytes",
                           problem->common.operands[KILN_CORRELATION_SOURCE].name, VECTOR_BYTES);
    }
    if (problem->is_empty) {
        return kiln_refuse(request, "the problem is empty");
    }
    if (!takes_source(request) || kiln_hopper_is_beaten(request)) {
        return false;
    }
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        if (problem->is_transposed && problem->layer_axes[axis].stride > KILN_HOPPER_MOST_PHASES) {
            return kiln_refuse(request, "a stride is over %d", KILN_HOPPER_MOST_PHASES);
        }
        if (problem->reaches[axis].all_taps == 0) {
            return kiln_refuse(request, "every window lies in the padding");
        }
    }
    return true;
}

/* Weights stay in shared memory where they leave room for enough sources, and a block has more than
 * one tile to use them for. Its tiles must then all have the same filters. */
static bool keep_weights(const kiln_hopper_tuning *tuning, const kiln_hopper_cut *cut,
                         int64_t distinct_tiles, kiln_hopper_arrangement *made) {
    const int64_t stage_bytes = kiln_round_up(cut->load_bytes, STAGE_ALIGNMENT);
    const int64_t room =
        tuning->ring_bytes - made->steps * tuning->tile_filters * tuning->panel_bytes;
    const int64_t least_stages = cut->most_load_steps > 1 ? 2 : 3;
    if (made->steps > KILN_HOPPER_MOST_STAGES || room < least_stages * stage_bytes ||
        made->tiles <= made->clusters || made->clusters % distinct_tiles != 0) {
        return false;
    }
    made->weights_stages = made->steps;
    made->source_stages = kiln_min(room / stage_bytes, KILN_HOPPER_MOST_STAGES);
    return true;
}

/* Both rings reach about as many steps ahead. */
static void share_ring(const kiln_hopper_tuning *tuning, const kiln_hopper_cut *cut,
                       kiln_hopper_arrangement *made) {
    const int64_t source_bytes = kiln_round_up(cut->load_bytes, STAGE_ALIGNMENT);
    const int64_t weights_bytes = (int64_t)tuning->tile_filters * tuning->panel_bytes;
    const int64_t even = tuning->ring_bytes / (source_bytes + cut->most_load_steps * weights_bytes);
    made->source_stages = kiln_clamp(even, 2, KILN_HOPPER_MOST_STAGES);
    made->weights_stages =
        kiln_min((tuning->ring_bytes - made->source_stages * source_bytes) / weights_bytes,
                 KILN_HOPPER_MOST_STAGES);
    if (made->weights_stages >= 2) {
        const int64_t room = tuning->ring_bytes - made->weights_stages * weights_bytes;
        made->source_stages = kiln_min(room / source_bytes, KILN_HOPPER_MOST_STAGES);
    }
}

static kiln_hopper_arrangement arrange(const kiln_request *request, const kiln_instance *instance,
                                       const kiln_hopper_cut *cut) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    const kiln_hopper_tuning *tuning = instance->tuning;
    const kiln_correlation_reach *reaches = problem->reaches;
    kiln_hopper_arrangement made = {
        .panels = kiln_ceil_div(shape->channels * problem->element_bytes, tuning->panel_bytes),
        .filter_tiles = kiln_ceil_div(shape->filters, tuning->tile_filters),
        .spread_phases = 1,
    };
    const int64_t distinct_tiles = made.filter_tiles * shape->groups;
    made.steps = made.panels * reaches[0].all_taps * reaches[1].all_taps * reaches[2].all_taps;
    made.tiles = distinct_tiles * kiln_ceil_div(cut->pixel_tiles, tuning->blocks);
    const int64_t room =
        kiln_resident_blocks(request->device, &instance->kernels[0]) / tuning->blocks;
    const int64_t rounds = kiln_ceil_div(made.tiles, kiln_max(room, 1));
    /* Fewer blocks do no harm while they need no more rounds. */
    const int64_t fewer = room / distinct_tiles * distinct_tiles;
    const bool keeps_filters = fewer * rounds * 17 >= made.tiles * 16;
    made.clusters = kiln_clamp(keeps_filters ? fewer : room, 1, made.tiles);
    made.keeps_weights = keep_weights(tuning, cut, distinct_tiles, &made);
    if (!made.keeps_weights) {
        made.clusters = kiln_clamp(room, 1, made.tiles);
        share_ring(tuning, cut, &made);
    }
    return made;
}

/* A split's blocks share out the tile's panels, and then its groups of 8 pixels. One of 1 differs
 * from none only in that each phase gets a block. */
static bool tries_split(const kiln_request *request, const kiln_hopper_tuning *tuning,
                        const kiln_hopper_arrangement *whole, int split) {
    if (!tuning->splits || whole->tiles > KILN_MAX_GRID_X || split > whole->panels ||
        tuning->tile_pixels / 8 % split != 0 ||
        (split == 1 && kiln_correlation_of(request)->phases == 1)) {
        return false;
    }
    if (request->split != 0 && request->split != split) {
        return false;
    }
    return request->split > 1 ||
           whole->tiles * split <= 2 * (int64_t)request->device->compute_units;
}

/* Each block takes a single job, or a share of one. */
static kiln_hopper_arrangement arrange_split(const kiln_request *request,
                                             const kiln_hopper_tuning *tuning,
                                             const kiln_hopper_cut *cut,
                                             kiln_hopper_arrangement made, int split) {
    made.split_shift = __builtin_ctz((unsigned)split);
    made.spread_phases = kiln_correlation_of(request)->phases;
    made.clusters = made.tiles;
    made.keeps_weights = false;
    share_ring(tuning, cut, &made);
    return made;
}

/* The split that the caller asks for, or the one with the lowest estimate. */
static bool choose_split(const kiln_request *request, kiln_schedule *schedule,
                         const kiln_hopper_cut *cut) {
    const kiln_hopper_tuning *tuning = schedule->instance->tuning;
    kiln_hopper_arrangement *made = &KILN_STATE(kiln_hopper_state, schedule)->arrangement;
    const kiln_hopper_arrangement whole = *made;
    schedule->microseconds = request->split > 1
                                 ? INFINITY
                                 : kiln_hopper_estimate(request, schedule->instance, cut, made);
    for (int split = 1; split <= MOST_SPLIT; split *= 2) {
        if (!tries_split(request, tuning, &whole, split)) {
            continue;
        }
        const kiln_hopper_arrangement trial = arrange_split(request, tuning, cut, whole, split);
        const double microseconds = kiln_hopper_estimate(request, schedule->instance, cut, &trial);
        if (trial.weights_stages >= 2 && microseconds < schedule->microseconds) {
            schedule->microseconds = microseconds;
            schedule->split = split;
            *made = trial;
        }
    }
    return schedule->microseconds != INFINITY ||
           kiln_refuse(request, "it cannot split this problem %d ways", request->split);
}

static void describe_axis(const kiln_correlation_problem *problem, int index,
                          kiln_hopper_axis *made) {
    const kiln_correlation_reach *reach = &problem->reaches[index];
    const kiln_correlation_shape *shape = &problem->shape;
    const kiln_correlation_axis *axis = &shape->axes[index];
    int64_t later_taps = 1;
    for (int later = index + 1; later < KILN_CONV_AXES; later++) {
        later_taps *= shape->axes[later].window;
    }
    made->tiles = kiln_make_divisor(reach->outputs);
    made->phases = kiln_make_divisor(axis->phases);
    const int32_t zone = problem->zones.lengths[index];
    made->phase_step = zone > 0 ? zone : 1;
    made->output_step = zone > 0 ? 1 : (int32_t)axis->phases;
    made->origin = (int32_t)reach->origin;
    made->stride = (int32_t)axis->stride;
    made->dilation = (int32_t)axis->dilation;
    made->tap_step = reach->most_taps > 1 ? (int32_t)(axis->tap_step * later_taps) : 0;
    made->target = (int32_t)axis->target;
    made->target_bytes =
        shape->target.space[index] * (int64_t)kiln_dtype_size(problem->target_dtype);
    for (int64_t number = 0; number < axis->phases; number++) {
        const kiln_correlation_phase phase = kiln_correlation_find_phase(problem, index, number);
        made->of_phase[number] = (kiln_hopper_phase){
            .taps = (int32_t)phase.taps,
            .first_tap = (int32_t)(phase.first_tap * later_taps),
            .offset = (int32_t)(-phase.pad - reach->origin),
        };
    }
}

static void describe_work(const kiln_request *request, const kiln_hopper_tuning *tuning,
                          const kiln_hopper_cut *cut, kiln_hopper_state *state) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    const kiln_hopper_arrangement *made = &state->arrangement;
    const int64_t last_bytes =
        shape->channels * problem->element_bytes - (made->panels - 1) * tuning->panel_bytes;
    /* Measured: evicting it first gains up to 12% on a small source, and loses 7% on a large one.
     * It loses more where many panels share cache lines. */
    const bool shares_lines = last_bytes < tuning->panel_bytes && shape->channels > shape->filters;
    const bool streams = shape->taps == 1 && !shares_lines &&
                         problem->source_bytes <= (double)request->device->l2_bytes;
    const int64_t target_bytes = (int64_t)kiln_dtype_size(problem->target_dtype);
    state->work = (kiln_hopper_work){
        .batch = (int32_t)shape->batch,
        .channels = (int32_t)shape->channels,
        .filters = (int32_t)shape->filters,
        .phases = kiln_make_divisor(problem->phases / made->spread_phases),
        .filter_tiles = kiln_make_divisor(made->filter_tiles),
        .groups = kiln_make_divisor(shape->groups),
        .tiles = (int32_t)made->tiles,
        .panels = (int32_t)made->panels,
        .split_shift = made->split_shift,
        /* Channels past the end must be zero as far as their slice reaches. */
        .last_box_rows =
            (int32_t)(tuning->is_depth_slow ? kiln_round_up(shape->channels % tuning->box_rows,
                                                            SLICE_BYTES / problem->element_bytes)
                                            : shape->filters % tuning->box_rows),
        .last_slices = (int32_t)kiln_ceil_div(last_bytes, SLICE_BYTES),
        /* A product in TF32 loses as much as two in 16 bits. */
        .load_products = (int32_t)(cut->most_load_steps * tuning->panel_bytes / 2),
        .source_stages = kiln_make_divisor(made->source_stages),
        .weights_stages = kiln_make_divisor(made->weights_stages),
        .source_bytes = (int32_t)cut->load_bytes,
        .source_stage_bytes = (int32_t)kiln_round_up(cut->load_bytes, STAGE_ALIGNMENT),
        .keeps_weights = made->keeps_weights,
        .source_policy = streams ? KILN_L2_STREAM : KILN_L2_NORMAL,
        .target_image_bytes = shape->target.outer * target_bytes,
        .target_filter_bytes = shape->target.channel * target_bytes,
        .target_dtype = problem->target_dtype,
        .accumulates = problem->accumulates,
        .prepares = state->prologue.function != NULL,
    };
}

bool kiln_hopper_arrange(const kiln_request *request, kiln_schedule *schedule,
                         const kiln_hopper_cut *cut) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    kiln_hopper_state *state = KILN_STATE(kiln_hopper_state, schedule);
    const kiln_hopper_tuning *tuning = schedule->instance->tuning;
    state->arrangement = arrange(request, schedule->instance, cut);
    if (state->arrangement.weights_stages < 2 && !state->arrangement.keeps_weights) {
        return kiln_refuse(request, "two stages do not fit in shared memory");
    }
    if ((double)state->arrangement.tiles * (double)problem->phases > (double)MOST_COUNT) {
        return kiln_refuse(request, "there would be over 2^30 tiles");
    }
    if (!kiln_hopper_arrange_fusion(request, cut, &state->arrangement)) {
        return false;
    }
    for (int operand = 0; operand < KILN_LAYER_OPERANDS; operand++) {
        schedule->alignments[operand] = VECTOR_BYTES;
    }
    if (tuning->tile_filters < NARROW_VECTOR_FILTERS) {
        schedule->alignments[KILN_CORRELATION_TARGET] = 0;
    }
    if (!choose_split(request, schedule, cut) ||
        !kiln_hopper_schedule_fusion(request, schedule, cut)) {
        return false;
    }
    if (schedule->microseconds >= request->time_to_beat) {
        return kiln_concede(schedule);
    }
    describe_work(request, tuning, cut, state);
    for (int place = 0; place < KILN_CONV_AXES; place++) {
        describe_axis(problem, cut->axes[place], &state->work.axes[place]);
    }
    return true;
}

static kiln_map_layout begin_map(const kiln_correlation_problem *problem, int64_t length,
                                 int64_t box) {
    const bool is_tf32 = problem->dtype == KILN_F32;
    kiln_map_layout map = {.has_words = is_tf32, .rounds_to_tf32 = is_tf32};
    kiln_map_add_axis(&map, length, 1, box);
    return map;
}

kiln_map_layout kiln_hopper_begin_source(const kiln_correlation_problem *problem,
                                         const kiln_hopper_tuning *tuning) {
    return begin_map(problem, problem->shape.groups * problem->shape.channels,
                     tuning->panel_bytes / problem->element_bytes);
}

/* An axis of length 1 gets a stride that the copy engine takes. */
static kiln_map_layout map_weights(const kiln_correlation_problem *problem,
                                   const kiln_hopper_tuning *tuning) {
    const kiln_correlation_shape *shape = &problem->shape;
    const kiln_conv_strides *strides = &shape->weights;
    const int64_t panel = tuning->panel_bytes / problem->element_bytes;
    const bool is_slow = tuning->is_depth_slow;
    const int64_t row_stride = is_slow ? strides->channel : strides->outer;
    kiln_map_layout map =
        is_slow ? begin_map(problem, shape->filters, kiln_min(tuning->tile_filters, BAND_FILTERS))
                : begin_map(problem, shape->channels, panel);
    kiln_map_add_axis(&map, shape->taps,
                      shape->taps > 1 ? strides->space[KILN_CONV_WIDTH] : row_stride, 1);
    kiln_map_add_axis(&map, is_slow ? shape->channels : shape->filters, row_stride,
                      tuning->box_rows);
    kiln_map_add_axis(&map, shape->groups,
                      shape->groups > 1 ? shape->weights_group_stride : row_stride, 1);
    return map;
}

bool kiln_hopper_finish(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_hopper_tuning *tuning = schedule->instance->tuning;
    kiln_hopper_state *state = KILN_STATE(kiln_hopper_state, schedule);
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    state->weights = map_weights(problem, tuning);
    state->source_span_bytes = problem->source.span * problem->element_bytes;
    state->weights_span_bytes = problem->weights.span * problem->element_bytes;
    return true;
}

kiln_status kiln_hopper_launch(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_hopper_state *state = KILN_STATE(const kiln_hopper_state, schedule);
    const kiln_hopper_tuning *tuning = schedule->instance->tuning;
    kiln_hopper_args args = {.target = call->buffers[KILN_CORRELATION_TARGET],
                             .work = state->work,
                             .fusion = kiln_hopper_bind_fusion(schedule, call)};
    KILN_TRY(kiln_platform_encode_map(&state->source, call->buffers[KILN_CORRELATION_SOURCE],
                                      &args.source));
    KILN_TRY(kiln_platform_encode_map(&state->weights, call->buffers[KILN_CORRELATION_WEIGHTS],
                                      &args.weights));
    if (state->work.last_box_rows > 0) {
        kiln_map_layout last = state->weights;
        last.box[WEIGHTS_ROW_AXIS] = (uint32_t)state->work.last_box_rows;
        KILN_TRY(kiln_platform_encode_map(&last, call->buffers[KILN_CORRELATION_WEIGHTS],
                                          &args.last_weights));
    }
    const kiln_grid grid = {.x = state->arrangement.clusters * tuning->blocks,
                            .y = schedule->split,
                            .z = state->arrangement.spread_phases};
    const int64_t blocks = grid.x * grid.y * grid.z;
    args.source_ahead = kiln_share_prefetch(call->buffers[KILN_CORRELATION_SOURCE],
                                            state->source_span_bytes, blocks);
    args.weights_ahead = kiln_share_prefetch(call->buffers[KILN_CORRELATION_WEIGHTS],
                                             state->weights_span_bytes, blocks);
    KILN_TRY(kiln_platform_launch_early(&schedule->instance->kernels[0], grid,
                                        (kiln_grid){.x = tuning->blocks, .y = schedule->split},
                                        &args, call->stream));
    return kiln_finish_epilogue(&state->epilogue, call);
}
