/* Host logic of flat. */
#include "batchnorm/problem.h"
#include "batchnorm/walk.h"
#include "core/arithmetic.h"
#include "core/costs.h"

#include <inttypes.h>

KILN_COEFFICIENT(START_MICROSECONDS, 1);
KILN_COEFFICIENT(TRAFFIC, 1.1); /* over that of a plain copy */
/* A block's time: its trip to memory, and more for each of a thread's vectors. */
KILN_COEFFICIENT(BLOCK_MICROSECONDS, 0.6);
KILN_COEFFICIENT(VECTOR_MICROSECONDS, 0.1);

static bool is_packed(const kiln_batchnorm_problem *problem, int operand) {
    return problem->channel_strides[operand] == problem->inner &&
           problem->outer_strides[operand] == problem->channels * problem->inner;
}

static double estimate(const kiln_device_info *device, const kiln_schedule *schedule,
                       double bytes) {
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const kiln_batchnorm_state *state = KILN_STATE(const kiln_batchnorm_state, schedule);
    const double rounds =
        fmax((double)state->blocks / (double)kiln_resident_blocks(device, &state->kernel), 1);
    const double block =
        BLOCK_MICROSECONDS(device) + tuning->steps_in_flight * VECTOR_MICROSECONDS(device);
    return START_MICROSECONDS(device) +
           KILN_OVERLAP(4, rounds * block,
                        TRAFFIC(device) * kiln_memory_microseconds(device, bytes));
}

static bool schedule_flat(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_batchnorm_problem *problem = (const kiln_batchnorm_problem *)request->problem;
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const int64_t vector = tuning->vector;
    const int64_t elements = problem->channels * problem->values;
    if (problem->has_residual) {
        return kiln_refuse(request, "it has no room for a residual");
    }
    if (!problem->is_regular || problem->kept.count > 1 || !problem->has_spacings ||
        !is_packed(problem, KILN_BN_X) || !is_packed(problem, KILN_BN_RESULT)) {
        return kiln_refuse(request, "x and y are not packed as [outer][channel][inner]");
    }
    /* With runs of this length, a block touches no more of them than it has threads. */
    if (problem->inner < vector * tuning->steps_in_flight) {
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
    const bool is_small = state->blocks <= kiln_resident_blocks(request->device, &state->kernel);
    state->args.lead_steps = is_small ? tuning->steps_in_flight : 0;
    schedule->alignments[KILN_BN_X] = (int32_t)(vector * x_bytes);
    schedule->alignments[KILN_BN_RESULT] = (int32_t)(vector * y_bytes);
    schedule->microseconds =
        estimate(request->device, schedule, (double)(elements * (x_bytes + y_bytes)));
    return true;
}

const kiln_algorithm kiln_batchnorm_infer_flat = {
    .schedule = schedule_flat,
    .launch = kiln_batchnorm_launch,
};
