/* The norms at any strides, a block to a group, without workspace. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "norm/problem.h"
#include "platform/platform.h"

#include <string.h>

enum { GROUPS_KERNEL, PARAMETERS_KERNEL };

/* Of one thread, for one value in one sweep. */
KILN_COEFFICIENT(VALUE_MICROSECONDS, 2);

static double sweep_microseconds(const kiln_request *request, const kiln_kernel *kernel,
                                 int64_t sums, int64_t values) {
    const int64_t resident = (int64_t)request->device->compute_units * 4;
    return (double)kiln_ceil_div(sums, resident) *
           (double)(kiln_ceil_div(values, kernel->threads) + 1) *
           VALUE_MICROSECONDS(request->device);
}

static bool schedule_general(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_norm_problem *problem = kiln_norm_problem_of(request);
    const kiln_norm_axes *axes = &problem->axes;
    const kiln_kernel *kernel = &schedule->instance->kernels[GROUPS_KERNEL];
    *KILN_STATE(kiln_norm_general_args, schedule) =
        (kiln_norm_general_args){kiln_norm_operands_of(problem, schedule), *axes};
    schedule->microseconds = 3 * KILN_LAUNCH_MICROSECONDS +
                             2 * sweep_microseconds(request, kernel, axes->groups, axes->values);
    if (problem->settings.is_backward) {
        schedule->microseconds += sweep_microseconds(request, kernel, axes->parameters, axes->uses);
    }
    return true;
}

static kiln_status launch_blocks(const kiln_kernel *kernel, int64_t blocks,
                                 const kiln_norm_general_args *args, kiln_stream stream) {
    const kiln_grid grid = {.x = kiln_min(blocks, KILN_MAX_GRID_X)};
    return blocks > 0 ? kiln_platform_launch(kernel, grid, args, stream) : KILN_OK;
}

/* The parameters go first, since dx may be written over what they read. */
static kiln_status launch_general(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_kernel *kernels = schedule->instance->kernels;
    kiln_norm_general_args args = *KILN_STATE(const kiln_norm_general_args, schedule);
    const kiln_dtype *dtypes = args.operands.dtypes;
    memcpy((void *)args.operands.buffers, (const void *)call->buffers,
           sizeof args.operands.buffers);
    if (dtypes[KILN_NORM_DSCALE] != KILN_NO_DTYPE || dtypes[KILN_NORM_DBIAS] != KILN_NO_DTYPE) {
        KILN_TRY(
            launch_blocks(&kernels[PARAMETERS_KERNEL], args.axes.parameters, &args, call->stream));
    }
    return launch_blocks(&kernels[GROUPS_KERNEL], args.axes.groups, &args, call->stream);
}

const kiln_algorithm kiln_norm_general = {
    .schedule = schedule_general,
    .launch = launch_general,
    .takes_negative_strides = true,
};
