/* Host logic of `gemm_matrix` and `gemm_fma`, for the forward pass and the data gradient. */
#include "conv/correlation/gather.h"
#include "platform/platform.h"

typedef struct gemm_state {
    kiln_correlation_gemm_args args;
    int64_t tiles;
} gemm_state;

/* A source whose depth is fast is copied in vectors of channels, and otherwise of pixels. */
static bool check_vectors(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_matrix_tuning *tuning = schedule->instance->tuning;
    const kiln_matrix_operand source = tuning->image;
    const kiln_matrix_operand weights = tuning->plain;
    if (!source.is_depth_fast && source.vector > 1 && !problem->is_pointwise) {
        return kiln_refuse(request, "it takes only a window of one tap, with no stride or pad");
    }
    return kiln_matrix_check_vector(request, schedule, KILN_CORRELATION_SOURCE,
                                    source.is_depth_fast ? "a group's channels" : "the pixels",
                                    kiln_gather_source_vector(problem, source.is_depth_fast),
                                    source.vector) &&
           kiln_matrix_check_vector(request, schedule, KILN_CORRELATION_WEIGHTS, "the channels",
                                    kiln_gather_weights_vector(problem, weights.is_depth_fast),
                                    weights.vector);
}

static kiln_matrix_work weigh(const kiln_request *request, const kiln_instance *instance) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    const kiln_matrix_tuning *tuning = instance->tuning;
    const int64_t source_step =
        tuning->image.is_depth_fast ? shape->source.channel : shape->source.space[KILN_CONV_WIDTH];
    const int64_t weights_step =
        tuning->plain.is_depth_fast ? shape->weights.channel : shape->weights.outer;
    const kiln_matrix_product product = {
        .image = {kiln_gather_pixels(shape), source_step != 1},
        .plain = {shape->filters, weights_step != 1},
        .groups = shape->groups * problem->phases,
        .depth = (double)(shape->taps * shape->channels) / (double)problem->phases,
        .element_bytes = problem->element_bytes,
        .memory_bytes = problem->source_bytes + problem->weights_bytes + problem->target_bytes,
        .stores_singly =
            problem->accumulates || !kiln_gather_has_runs(problem, tuning->image.is_depth_fast),
    };
    return kiln_matrix_weigh(request->device, instance, &product);
}

static bool schedule_gemm(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_matrix_tuning *tuning = schedule->instance->tuning;
    gemm_state *state = KILN_STATE(gemm_state, schedule);
    if (problem->is_empty) {
        return kiln_refuse(request, "a tensor is empty");
    }
    if (!kiln_matrix_check_math(request, tuning, problem->allows_tf32) ||
        !check_vectors(request, schedule) || !kiln_gather_fits(request, tuning)) {
        return false;
    }
    const kiln_matrix_work work = weigh(request, schedule->instance);
    if (work.tiles > KILN_MAX_GRID_X) {
        return kiln_refuse(request, "it would need more blocks than a grid has");
    }
    state->tiles = work.tiles;
    schedule->microseconds = kiln_matrix_microseconds(&work, 1);
    if (schedule->microseconds >= request->time_to_beat) {
        return kiln_concede(schedule);
    }
    return kiln_gather_describe(request, tuning, &state->args);
}

static kiln_status launch_gemm(const kiln_schedule *schedule, const kiln_call *call) {
    const gemm_state *state = KILN_STATE(const gemm_state, schedule);
    kiln_correlation_gemm_args args = state->args;
    kiln_gather_bind(&args, call);
    const kiln_grid grid = {.x = state->tiles};
    return kiln_platform_launch(&schedule->instance->kernels[0], grid, &args, call->stream);
}

const kiln_algorithm kiln_correlation_gemm = {.schedule = schedule_gemm, .launch = launch_gemm};
