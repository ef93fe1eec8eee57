/* Host logic of the backward templates for windows that lie side by side: spread and runs. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "pool/bwd_args.h"
#include "pool/lean.h"

#include <string.h>

/* Gives the problem's axes with whole ones merged, and each stride equal to its window. */
static bool lay_side_by_side(const kiln_request *request, kiln_pool_axis axes[KILN_POOL_AXES]) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    for (int place = KILN_POOL_FIRST; place < KILN_POOL_AXES; place++) {
        const kiln_pool_axis *axis = &problem->args.axes[place];
        if (axis->outputs > 1 && axis->window != axis->stride) {
            return kiln_refuse(request, "the windows overlap, or have gaps between them");
        }
    }
    memcpy(axes, problem->args.axes, sizeof problem->args.axes);
    kiln_pool_merge_whole_axes(axes);
    for (int place = KILN_POOL_FIRST; place < KILN_POOL_AXES; place++) {
        axes[place].stride = axes[place].window;
    }
    return true;
}

/* A thread's instructions in spread. */
KILN_COEFFICIENT(SPREAD_START, 110);
KILN_COEFFICIENT(SPREAD_CHANNEL, 4);
KILN_COEFFICIENT(SPREAD_ROW, 10);
KILN_COEFFICIENT(SPREAD_STORE, 8);
KILN_COEFFICIENT(SPREAD_CHOICE, 3); /* of each channel in a store */

static bool schedule_spread(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_pool_bwd_tuning *tuning = schedule->instance->tuning;
    kiln_pool_division division = {.channels = tuning->vector};
    kiln_pool_axis axes[KILN_POOL_AXES];
    if (!kiln_pool_find_bwd_kernel(request, schedule, &division.kernel) ||
        !lay_side_by_side(request, axes)) {
        return false;
    }
    double rows = 1;
    for (int place = KILN_POOL_FIRST; place < KILN_POOL_AXES; place++) {
        const kiln_pool_axis *axis = &axes[place];
        division.places[place] = kiln_ceil_div(axis->pad + axis->length, axis->stride);
        rows *= place < KILN_POOL_LAST ? (double)kiln_pool_real_taps(axis) : 1;
    }
    /* Neighbouring threads must write neighbouring elements, which a channels-first row only has
     * with a piece for each tap. */
    const int64_t taps = kiln_pool_real_taps(&axes[KILN_POOL_LAST]);
    const int64_t columns = kiln_pool_is_channels_last(axes) ? (int64_t)ceil(tuning->depth / rows)
                                                             : kiln_ceil_div(taps, 32);
    const int64_t pieces = kiln_ceil_div(taps, columns);
    division.places[KILN_POOL_LAST] *= pieces;
    if (!kiln_pool_schedule_lean(request, schedule, axes, division)) {
        return false;
    }
    KILN_STATE(kiln_pool_lean_state, schedule)->args.pieces = kiln_make_divisor(pieces);
    const double stores = rows * (double)kiln_ceil_div(taps, pieces);
    const kiln_device_info *device = request->device;
    const int choices = division.kernel != KILN_POOL_KERNEL_SHARE ? tuning->vector : 0;
    const kiln_pool_demand demand = {
        .instructions = SPREAD_START(device) + SPREAD_CHANNEL(device) * tuning->vector +
                        SPREAD_ROW(device) * rows +
                        stores * (SPREAD_STORE(device) + SPREAD_CHOICE(device) * choices),
        .trips = 1,
    };
    kiln_pool_estimate_lean(request, schedule, demand);
    return true;
}

static bool is_row_major(const kiln_pool_axis *axes, int operand) {
    int64_t stride = 1;
    for (int place = KILN_POOL_LAST; place >= 0; place--) {
        const int64_t length = operand == KILN_POOL_X ? axes[place].length : axes[place].outputs;
        if (length > 1 && axes[place].strides[operand] != stride) {
            return false;
        }
        stride *= length;
    }
    return true;
}

static bool takes_runs(const kiln_request *request, const kiln_pool_axis *axes, int vector) {
    const kiln_pool_axis *last = &axes[KILN_POOL_LAST];
    const kiln_pool_axis *middle = &axes[KILN_POOL_MIDDLE];
    if (!kiln_pool_is_absent(&axes[KILN_POOL_FIRST])) {
        return kiln_refuse(request, "there are three spatial axes, and the window is not global");
    }
    if (middle->pad != 0 || middle->outputs * middle->window != middle->length) {
        return kiln_refuse(request, "whole, unpadded windows do not fill the height exactly");
    }
    const bool is_half = 2 * last->window == vector && last->length % last->window == 0;
    if (last->pad != 0 || last->outputs * last->window > last->length ||
        (last->window < vector - 1 && !is_half)) {
        return kiln_refuse(request, "it needs whole, unpadded windows of %d elements or more",
                           vector - 1);
    }
    return (is_row_major(axes, KILN_POOL_X) && is_row_major(axes, KILN_POOL_Y)) ||
           kiln_refuse(request, "dx and dy are not packed channels-first");
}

/* A thread's instructions in runs. */
KILN_COEFFICIENT(RUNS_START, 20);
KILN_COEFFICIENT(RUN, 50);
KILN_COEFFICIENT(RUN_IN_ROWS, 30); /* more, to find its row */
KILN_COEFFICIENT(CHOSEN_ELEMENT, 6);
KILN_COEFFICIENT(SHARED_ELEMENT, 4);

/* Here an item is an element of dx, and a thread takes many. */
static bool schedule_runs(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_pool_bwd_tuning *tuning = schedule->instance->tuning;
    kiln_pool_division division = {.channels = 1, .thread_items = tuning->depth * tuning->vector};
    kiln_pool_axis axes[KILN_POOL_AXES];
    if (!kiln_pool_find_bwd_kernel(request, schedule, &division.kernel) ||
        !lay_side_by_side(request, axes) || !takes_runs(request, axes, tuning->vector)) {
        return false;
    }
    for (int place = KILN_POOL_FIRST; place < KILN_POOL_AXES; place++) {
        division.places[place] = axes[place].length;
    }
    if (!kiln_pool_schedule_lean(request, schedule, axes, division)) {
        return false;
    }
    const bool has_rows = axes[KILN_POOL_MIDDLE].length > 1;
    KILN_STATE(kiln_pool_lean_state, schedule)->args.has_rows = has_rows;
    schedule->alignments[KILN_POOL_X] =
        tuning->vector * (int32_t)kiln_dtype_size(request->problem->types[0]);
    const kiln_device_info *device = request->device;
    const double element =
        division.kernel != KILN_POOL_KERNEL_SHARE ? CHOSEN_ELEMENT(device) : SHARED_ELEMENT(device);
    const double run = RUN(device) + RUN_IN_ROWS(device) * has_rows + element * tuning->vector;
    const kiln_pool_demand demand = {
        .instructions = RUNS_START(device) + tuning->depth * run,
        .trips = 1,
    };
    kiln_pool_estimate_lean(request, schedule, demand);
    return true;
}

const kiln_algorithm kiln_pool_bwd_spread = {
    .schedule = schedule_spread,
    .launch = kiln_pool_launch_lean,
};

const kiln_algorithm kiln_pool_bwd_runs = {
    .schedule = schedule_runs,
    .launch = kiln_pool_launch_lean,
};
