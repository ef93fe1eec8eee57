/* Host logic of pooling backward's template for every problem. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"
#include "pool/bwd_args.h"
#include "pool/problem.h"

/* A thread's instructions. */
KILN_COEFFICIENT(START, 600);
KILN_COEFFICIENT(WINDOW, 150);

static bool schedule_general(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    kiln_pool_bwd_general_args *args = KILN_STATE(kiln_pool_bwd_general_args, schedule);
    args->pool = problem->args;
    args->dx_type = problem->common.types[0];
    args->dy_type = problem->common.types[1];
    args->averages = problem->mode == KILN_POOL_AVG;

    int64_t places[KILN_POOL_AXES];
    double windows = 1; /* over one element */
    for (int place = 0; place < KILN_POOL_AXES; place++) {
        const kiln_pool_axis *axis = &problem->args.axes[place];
        places[place] = axis->length;
        args->window_strides[place] = kiln_pool_make_count(axis->stride);
        windows *= kiln_pool_overlap(axis);
    }
    kiln_pool_number_items(&args->pool, places);
    const kiln_pool_demand demand = {
        .threads = fmax((double)args->pool.items, 1),
        .instructions = START(request->device) + WINDOW(request->device) * windows,
        .cache_bytes = 32 * windows,
        .trips = windows,
    };
    schedule->microseconds = kiln_pool_microseconds(request, schedule->instance->kernels, demand);
    return true;
}

static kiln_status launch_general(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_kernel *kernel = schedule->instance->kernels;
    kiln_pool_bwd_general_args args = *KILN_STATE(const kiln_pool_bwd_general_args, schedule);
    kiln_pool_set_buffers(&args.pool.common, call);
    const int64_t blocks = kiln_ceil_div(args.pool.items, kernel->threads);
    const kiln_grid grid = {.x = kiln_min(blocks, KILN_MAX_GRID_X)};
    return kiln_platform_launch(kernel, grid, &args, call->stream);
}

const kiln_algorithm kiln_pool_bwd_general = {
    .schedule = schedule_general,
    .launch = launch_general,
    .takes_negative_strides = true,
};
