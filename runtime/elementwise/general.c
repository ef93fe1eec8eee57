/* Host logic of templates/elementwise/general.hip.j2. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "elementwise/walk.h"
#include "platform/platform.h"

enum { IN_F32, IN_F64 };

KILN_COEFFICIENT(EFFICIENCY, 0.85);
KILN_COEFFICIENT(CROSSED_EFFICIENCY, 0.25);
KILN_COEFFICIENT(LATENCY_MICROSECONDS, 1);
/* Instructions for an element: of each operand, of each further axis, and of each pair of them. */
KILN_COEFFICIENT(OPERAND_INSTRUCTIONS, 30);
KILN_COEFFICIENT(AXIS_INSTRUCTIONS, 30);
KILN_COEFFICIENT(STRIDE_INSTRUCTIONS, 4);

static double estimate(const kiln_request *request) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const kiln_device_info *device = request->device;
    const double operands = problem->common.operand_count;
    const double per_element = OPERAND_INSTRUCTIONS(device) * operands +
                               (problem->axes.count - 1) * (AXIS_INSTRUCTIONS(device) +
                                                            STRIDE_INSTRUCTIONS(device) * operands);
    const kiln_elementwise_cost cost = {
        .efficiency = kiln_elementwise_crossed_axis(problem) != 0 ? CROSSED_EFFICIENCY(device)
                                                                  : EFFICIENCY(device),
        .instructions = per_element * (double)problem->elements,
        .latency = LATENCY_MICROSECONDS(device),
    };
    return kiln_elementwise_microseconds(request, cost);
}

static bool admits(const kiln_request *request) {
    return request->time_to_beat == INFINITY || estimate(request) < request->time_to_beat;
}

static bool schedule_general(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const kiln_elementwise_tuning *tuning = schedule->instance->tuning;
    schedule->microseconds = estimate(request);
    kiln_elementwise_state *state = kiln_elementwise_begin(request, schedule);
    state->kernel = problem->is_f64 ? IN_F64 : IN_F32;
    state->blocks =
        kiln_min(kiln_ceil_div(problem->elements, tuning->block_elements), KILN_MAX_GRID_X);
    state->args.general.elements = problem->elements;
    state->args.general.axes = problem->axes;
    return true;
}

const kiln_algorithm kiln_elementwise_general = {
    .admits = admits,
    .schedule = schedule_general,
    .launch = kiln_elementwise_launch,
    .takes_negative_strides = true,
};
