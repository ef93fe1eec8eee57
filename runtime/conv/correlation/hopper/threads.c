/* Host logic of hopper_threads and hopper_direct, for the forward pass and the data gradient. */
#include "conv/correlation/gather.h"
#include "conv/fusion/epilogue.h"
#include "conv/fusion/operands.h"
#include "matrix/hopper.h"

enum { SECTOR_CHANNELS = 16 };

typedef struct gather_state {
    kiln_correlation_gemm_args gather;
    kiln_matrix_hopper_work work;
    kiln_epilogue epilogue;
} gather_state;

/* hopper_threads reads channels-first weights in their own order, with the taps fastest. */
static bool has_fast_taps(const kiln_correlation_problem *problem) {
    return problem->shape.taps > 1 && !problem->weights.is_channels_last;
}

/* A filter of packed channels-first weights is then one run. */
static int64_t filter_vector(const kiln_correlation_shape *shape) {
    const int64_t lengths[] = {shape->axes[0].window, shape->axes[1].window, shape->axes[2].window};
    int64_t run = 1;
    for (int axis = KILN_CONV_WIDTH; axis >= 0; axis--) {
        if (lengths[axis] > 1 && shape->weights.space[axis] != run) {
            return 1;
        }
        run *= lengths[axis];
    }
    return shape->weights.channel == run
               ? kiln_common_vector(run * shape->channels | shape->weights.outer)
               : 1;
}

static kiln_matrix_hopper_side weigh_source(const kiln_correlation_problem *problem,
                                            bool is_depth_fast) {
    const kiln_correlation_shape *shape = &problem->shape;
    const bool has_vectors = is_depth_fast ? !has_fast_taps(problem) : problem->is_pointwise;
    const int64_t step =
        is_depth_fast ? shape->source.channel
                      : shape->source.space[KILN_CONV_WIDTH] * shape->axes[KILN_CONV_WIDTH].stride;
    return (kiln_matrix_hopper_side){
        .places = kiln_gather_pixels(shape),
        .vector = has_vectors ? kiln_gather_source_vector(problem, is_depth_fast) : 1,
        .step = is_depth_fast && has_fast_taps(problem) ? KILN_MATRIX_PANEL : step,
        .span = problem->source.span,
        .splits_sectors = is_depth_fast && shape->taps > 1 && shape->channels < KILN_MATRIX_PANEL &&
                          shape->channels % SECTOR_CHANNELS != 0,
    };
}

static kiln_matrix_hopper_side weigh_weights(const kiln_correlation_problem *problem,
                                             bool is_depth_fast) {
    const kiln_correlation_shape *shape = &problem->shape;
    const bool follows_taps = is_depth_fast && has_fast_taps(problem);
    return (kiln_matrix_hopper_side){
        .places = shape->filters,
        .vector = follows_taps ? filter_vector(shape)
                               : kiln_gather_weights_vector(problem, is_depth_fast),
        .step = follows_taps    ? shape->weights.space[KILN_CONV_WIDTH]
                : is_depth_fast ? shape->weights.channel
                                : shape->weights.outer,
        .span = problem->weights.span,
    };
}

static bool takes_problem(const kiln_request *request) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    if (problem->is_empty) {
        return kiln_refuse(request, "a tensor is empty");
    }
    if (kiln_max(kiln_max(problem->source.span, problem->weights.span), problem->target.span) >
        KILN_MATRIX_MOST_COUNT) {
        return kiln_refuse(request, "a tensor spans over 2^30 elements");
    }
    return problem->common.functions[KILN_SLOT_AFTER] == NULL || !problem->accumulates ||
           kiln_refuse(request, "its fused epilogue does not accumulate");
}

static bool admits_threads(const kiln_request *request) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    return !kiln_matrix_hopper_is_beaten(request, problem->flops,
                                         problem->source_bytes + problem->weights_bytes,
                                         problem->target_bytes) &&
           takes_problem(request);
}

static bool admits_direct(const kiln_request *request) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    if (problem->shape.taps > 1 && problem->shape.channels % KILN_DIRECT_RUN != 0) {
        return kiln_refuse(request,
                           "with several taps, a group must read a multiple of %d channels",
                           KILN_DIRECT_RUN);
    }
    if (has_fast_taps(problem)) {
        return kiln_refuse(request, "with several taps, it needs channels-last weights");
    }
    return !kiln_matrix_direct_is_beaten(request, problem->flops) && takes_problem(request);
}

typedef bool work_scheduler(const kiln_request *, kiln_schedule *, kiln_matrix_hopper_work *);

static bool schedule_gather(const kiln_request *request, kiln_schedule *schedule,
                            work_scheduler *schedule_work) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    const kiln_matrix_hopper_tuning *tuning = schedule->instance->tuning;
    const kiln_matrix_tuning *tile = &tuning->tile;
    gather_state *state = KILN_STATE(gather_state, schedule);
    if (tile->image.is_depth_fast != problem->source.is_channels_last) {
        return kiln_refuse(request, "the source's fast axis is not the one that it copies along");
    }
    /* The phases along a channels-first row each write a part of every sector. */
    const int64_t turns =
        problem->target.is_channels_last ? 1 : shape->axes[KILN_CONV_WIDTH].phases;
    state->work = (kiln_matrix_hopper_work){
        .image = weigh_source(problem, tile->image.is_depth_fast),
        .plain = weigh_weights(problem, tile->plain.is_depth_fast),
        .groups = shape->groups * problem->phases,
        .depth = (double)(shape->taps * shape->channels) / (double)problem->phases,
        .most_depth = shape->channels * problem->reaches[0].most_taps *
                      problem->reaches[1].most_taps * problem->reaches[2].most_taps,
        .read_bytes = problem->source_bytes + problem->weights_bytes,
        .written_bytes = problem->target_bytes * (double)turns,
        .has_runs = kiln_gather_has_runs(problem, tile->image.is_depth_fast),
    };
    if (!schedule_work(request, schedule, &state->work)) {
        return false;
    }
    if (schedule->microseconds >= request->time_to_beat) {
        return kiln_concede(schedule);
    }
    if (!kiln_gather_fits(request, tile) || !kiln_gather_describe(request, tile, &state->gather)) {
        return false;
    }
    if (has_fast_taps(problem)) {
        state->gather.inner_channels.value = 1;
    }
    const kiln_epilogue_kind kind = {.whole_inputs = tuning->whole_inputs, .last_is_whole = true};
    return kiln_schedule_epilogue(request, schedule, kind, &state->epilogue);
}

static bool schedule_threads(const kiln_request *request, kiln_schedule *schedule) {
    return schedule_gather(request, schedule, kiln_matrix_hopper_schedule);
}

static bool schedule_direct(const kiln_request *request, kiln_schedule *schedule) {
    return schedule_gather(request, schedule, kiln_matrix_direct_schedule);
}

static kiln_status launch_gather(const kiln_schedule *schedule, const kiln_call *call) {
    const gather_state *state = KILN_STATE(const gather_state, schedule);
    kiln_correlation_threads_args args = {.gather = state->gather};
    kiln_gather_bind(&args.gather, call);
    args.engine = kiln_matrix_hopper_bind(&state->work, args.gather.source, args.gather.weights);
    args.engine.epilogue = kiln_bind_epilogue(&state->epilogue, call);
    args.gather.output.has_runs &=
        (uintptr_t)args.engine.epilogue.wholes[0] % (KILN_MATRIX_RUN * sizeof(uint16_t)) == 0;
    return kiln_matrix_hopper_launch(schedule, &state->work, &args, call->stream);
}

const kiln_algorithm kiln_correlation_hopper_threads = {
    .admits = admits_threads,
    .schedule = schedule_threads,
    .launch = launch_gather,
};

const kiln_algorithm kiln_correlation_hopper_direct = {
    .admits = admits_direct,
    .schedule = schedule_direct,
    .launch = launch_gather,
};
