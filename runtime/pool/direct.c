/* Host logic of the direct template, whose threads each read one small window at once. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "pool/lean.h"

KILN_COEFFICIENT(REREAD_SHARE, 0.0414); /* of x, that comes from memory again */

/* A thread's instructions. */
KILN_COEFFICIENT(START, 125);
KILN_COEFFICIENT(LOAD, 7.26);

static bool schedule_direct(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const kiln_pool_tuning *tuning = schedule->instance->tuning;
    const kiln_pool_axis *axes = problem->args.axes;
    if (!kiln_pool_has_mode(request, schedule)) {
        return false;
    }
    kiln_pool_division division = {.kernel = kiln_pool_choose_kernel(request, schedule),
                                   .channels = tuning->vector};
    uint64_t largest_tag = 0;
    double reads = 1; /* of each element */
    for (int place = KILN_POOL_FIRST; place < KILN_POOL_AXES; place++) {
        if (axes[place].window > tuning->window) {
            return kiln_refuse(request, "the window has over %d taps on an axis", tuning->window);
        }
        division.places[place] = axes[place].outputs;
        largest_tag += (uint64_t)(axes[place].window - 1) * axes[place].tap_weight;
        reads *= kiln_pool_overlap(&axes[place]);
    }
    if (kiln_is_16_bit(problem->common.types[0]) && largest_tag > UINT16_MAX) {
        return kiln_refuse(request, "the indices within a window do not fit 16 bits");
    }
    if (!kiln_pool_schedule_lean(request, schedule, axes, division)) {
        return false;
    }
    const int slices = axes[KILN_POOL_FIRST].window > 1 ? tuning->window : 1;
    const double taps = slices * tuning->window * tuning->window;
    const kiln_device_info *device = request->device;
    const double tap = kiln_pool_tap_instructions(request, tuning->vector, division.kernel);
    const kiln_pool_demand demand = {
        .instructions = START(device) + taps * (LOAD(device) + tap),
        .cache_bytes = taps * tuning->vector * (double)kiln_dtype_size(problem->common.types[0]),
        .trips = 1,
        .extra_bytes = REREAD_SHARE(device) * problem->x_bytes * (reads - 1),
    };
    kiln_pool_estimate_lean(request, schedule, demand);
    return true;
}

const kiln_algorithm kiln_pool_fwd_direct = {
    .schedule = schedule_direct,
    .launch = kiln_pool_launch_lean,
};
