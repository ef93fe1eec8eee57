/* Host logic of inference, which sweeps x once. */
#include "batchnorm/cost.h"
#include "batchnorm/problem.h"
#include "core/arithmetic.h"
#include "platform/hopper_host.h"

#include <inttypes.h>

/* A block spreads the cost of its terms over up to this many batches of loads. */
enum { MOST_BATCHES = 4 };

static bool schedule_one_sweep(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_kernel *kernel = &schedule->instance->kernels[0];
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    kiln_batchnorm_cut cut;
    if (!kiln_batchnorm_cut_slabs(request, schedule, kernel->threads, &cut)) {
        return false;
    }
    kiln_batchnorm_state *state = KILN_STATE(kiln_batchnorm_state, schedule);
    const int64_t slabs = state->args.geometry.slabs;
    const int64_t resident = kiln_resident_blocks(request->device, kernel);
    const int64_t batches = kiln_clamp(
        kiln_ceil_div(slabs * cut.tiles, resident * tuning->steps_in_flight), 1, MOST_BATCHES);
    const int64_t team_size =
        kiln_min(kiln_ceil_div(cut.tiles, batches * tuning->steps_in_flight), KILN_MAX_GRID_X);
    if (!kiln_batchnorm_set_team(request, schedule, &cut,
                                 request->split != 0 ? request->split : team_size)) {
        return false;
    }
    const int64_t shares = slabs * schedule->split;
    const kiln_batchnorm_pace pace = {
        .blocks = kiln_min(shares, resident),
        .team_size = 1,
        .rounds = kiln_ceil_div(shares, resident),
        .steps = state->args.geometry.steps,
        .held_steps = state->args.geometry.steps,
    };
    state->blocks = kiln_min(shares, KILN_MAX_GRID_X);
    state->starts_early = kiln_platform_starts_early(request->device);
    schedule->microseconds = kiln_batchnorm_microseconds(request, schedule, &cut, pace);
    return true;
}

static bool is_packed(const kiln_batchnorm_problem *problem, int operand) {
    return problem->channel_strides[operand] == problem->inner &&
           problem->outer_strides[operand] == problem->channels * problem->inner;
}

static bool schedule_flat(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_batchnorm_problem *problem = (const kiln_batchnorm_problem *)request->problem;
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const int64_t vector = tuning->vector;
    const int64_t elements = problem->channels * problem->values;
    if (!problem->is_regular || problem->kept.count > 1 || !is_packed(problem, KILN_BN_X) ||
        !is_packed(problem, KILN_BN_RESULT)) {
        return kiln_refuse(request, "x and y are not packed as [outer][channel][inner]");
    }
    if (problem->inner < vector) {
        return kiln_refuse(request, "a channel's runs of %" PRId64 " elements are too short",
                           problem->inner);
    }
    if (elements == 0 || elements % vector != 0 || elements > INT32_MAX / 2) {
        return kiln_refuse(
            request, "%" PRId64 " elements are not whole vectors of %" PRId64 ", from one to 2^30",
            elements, vector);
    }
    const kiln_batchnorm_geometry geometry = {
        .outer = elements,
        .inner = kiln_make_divisor(problem->inner),
        .columns = kiln_make_divisor(problem->channels),
        .fast_channels = kiln_make_divisor(problem->channels),
    };
    kiln_batchnorm_open_state(request, schedule, &geometry);
    kiln_batchnorm_state *state = KILN_STATE(kiln_batchnorm_state, schedule);
    const int64_t x_bytes = (int64_t)kiln_dtype_size(state->args.dtypes[KILN_BN_X]);
    const int64_t y_bytes = (int64_t)kiln_dtype_size(state->args.dtypes[KILN_BN_RESULT]);
    state->blocks = kiln_ceil_div(elements, vector * tuning->steps_in_flight *
                                                schedule->instance->kernels[0].threads);
    state->starts_early = kiln_platform_starts_early(request->device);
    schedule->alignments[KILN_BN_X] = (int32_t)(vector * x_bytes);
    schedule->alignments[KILN_BN_RESULT] = (int32_t)(vector * y_bytes);
    schedule->microseconds =
        KILN_LAUNCH_MICROSECONDS +
        kiln_memory_microseconds(request->device, (double)(elements * (x_bytes + y_bytes)));
    return true;
}

const kiln_algorithm kiln_batchnorm_infer_flat = {
    .schedule = schedule_flat,
    .launch = kiln_batchnorm_launch_first_kernel,
};

const kiln_algorithm kiln_batchnorm_infer_stream = {
    .schedule = schedule_one_sweep,
    .launch = kiln_batchnorm_launch_first_kernel,
};

const kiln_algorithm kiln_batchnorm_infer_general = {
    .schedule = schedule_one_sweep,
    .launch = kiln_batchnorm_launch_first_kernel,
    .takes_negative_strides = true,
};
