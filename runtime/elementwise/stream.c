/* Host logic of templates/elementwise/stream.hip.j2. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "elementwise/walk.h"

#include <math.h>

enum { DENSE, STRIDED };

KILN_COEFFICIENT(CROSSED_EFFICIENCY, 0.3);
KILN_COEFFICIENT(SHORT_CROSSED_EFFICIENCY, 0.9);
KILN_COEFFICIENT(CROSSED_MICROSECONDS, 2.2);
KILN_COEFFICIENT(ANY_TYPE_MICROSECONDS, 0.15);
/* Instructions for an operand's element, more if it is gathered, and for a vector's address. */
KILN_COEFFICIENT(OPERAND_INSTRUCTIONS, 2);
KILN_COEFFICIENT(ANY_TYPE_INSTRUCTIONS, 4);
KILN_COEFFICIENT(GATHER_INSTRUCTIONS, 7);
KILN_COEFFICIENT(GATHER_JUMP_INSTRUCTIONS, 4);
KILN_COEFFICIENT(ADDRESS_INSTRUCTIONS, 8);

/* A vector may straddle the end of an axis, unless the operand jumps there. */
static kiln_elementwise_access access_for(const kiln_elementwise_axes *axes,
                                          const kiln_elementwise_walk *walk, int64_t vector) {
    int64_t period = 1;
    bool stays_aligned = true;
    for (int axis = 0; axis < walk->jump_count; axis++) {
        period *= axes->lengths[axis];
        if (walk->jumps[axis] != 0 && period % vector != 0) {
            return KILN_EW_GATHER;
        }
        stays_aligned &= walk->jumps[axis] % (uint64_t)vector == 0;
    }
    if (walk->step == 0) {
        return KILN_EW_REPEAT;
    }
    return walk->step == 1 && stays_aligned ? KILN_EW_VECTOR : KILN_EW_GATHER;
}

static void align_for_vectors(const kiln_elementwise_problem *problem, kiln_schedule *schedule,
                              int operand) {
    const kiln_elementwise_tuning *tuning = schedule->instance->tuning;
    const int64_t bytes = tuning->vector * kiln_elementwise_element_bytes(problem, operand);
    schedule->alignments[operand] = (int32_t)kiln_min(bytes, 16);
}

static bool is_all_dense(const kiln_elementwise_problem *problem) {
    for (int operand = 0; operand < problem->common.operand_count; operand++) {
        if (problem->axes.strides[operand][0] != 1) {
            return false;
        }
    }
    return problem->axes.count == 1;
}

/* A gather along another axis than the input's own uses little of each cache line that it asks for,
 * unless one of the two axes is short. */
static void add_crossing_cost(const kiln_device_info *device,
                              const kiln_elementwise_problem *problem,
                              kiln_elementwise_cost *cost) {
    const kiln_elementwise_axes *axes = &problem->axes;
    for (int operand = 0; operand < problem->input_count; operand++) {
        if (axes->strides[operand][0] > 1) {
            const bool is_short = axes->lengths[0] <= 8 || axes->strides[operand][0] <= 4;
            cost->efficiency = fmin(cost->efficiency, is_short ? SHORT_CROSSED_EFFICIENCY(device)
                                                               : CROSSED_EFFICIENCY(device));
            cost->latency = CROSSED_MICROSECONDS(device);
        }
    }
}

/* Leaves the instructions for one element in `cost`. */
static bool describe_strided(const kiln_request *request, kiln_schedule *schedule,
                             kiln_elementwise_strided_args *args, kiln_elementwise_cost *cost) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const kiln_elementwise_tuning *tuning = schedule->instance->tuning;
    if (problem->elements > INT32_MAX - tuning->block_elements) {
        return kiln_refuse(request, "there are about 2^31 elements or more, and not all is dense");
    }
    args->elements = (uint32_t)problem->elements;
    for (int index = 0; index < problem->common.operand_count; index++) {
        const kiln_operand *operand = &problem->common.operands[index];
        if (operand->span.end / kiln_elementwise_element_bytes(problem, index) > INT32_MAX) {
            return kiln_refuse(request, "%s spans 2^31 elements or more", operand->name);
        }
        const kiln_elementwise_walk walk = kiln_elementwise_make_walk(&problem->axes, index);
        const kiln_elementwise_access access = access_for(&problem->axes, &walk, tuning->vector);
        args->walks[index] = walk;
        if (!operand->is_output) {
            args->accesses[index] = access;
        } else if (access != KILN_EW_VECTOR) {
            return kiln_refuse(request, "%s is not made of aligned vectors of %d elements",
                               operand->name, tuning->vector);
        }
        if (access == KILN_EW_VECTOR) {
            align_for_vectors(problem, schedule, index);
        }
        if (access == KILN_EW_GATHER) {
            cost->instructions += GATHER_INSTRUCTIONS(request->device) +
                                  GATHER_JUMP_INSTRUCTIONS(request->device) * walk.jump_count;
        }
        cost->instructions +=
            ADDRESS_INSTRUCTIONS(request->device) * (1 + walk.jump_count) / tuning->vector;
    }
    kiln_elementwise_make_periods(problem->axes.lengths, args->periods);
    return true;
}

static bool admits(const kiln_request *request) {
    kiln_elementwise_cost least = {.efficiency = 1};
    add_crossing_cost(request->device, (const kiln_elementwise_problem *)request->problem, &least);
    return !kiln_elementwise_is_beaten(request, least);
}

static bool schedule_stream(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const kiln_elementwise_tuning *tuning = schedule->instance->tuning;
    if (!kiln_elementwise_takes_types(request, schedule)) {
        return false;
    }
    const kiln_device_info *device = request->device;
    const bool is_any = tuning->dtype == KILN_ANY_DTYPE;
    kiln_elementwise_cost cost = {
        .efficiency = 1,
        .instructions = problem->common.operand_count *
                        (is_any ? ANY_TYPE_INSTRUCTIONS(device) : OPERAND_INSTRUCTIONS(device)),
        .latency = is_any ? ANY_TYPE_MICROSECONDS(device) : 0,
    };
    add_crossing_cost(device, problem, &cost);
    if (kiln_elementwise_is_beaten(request, cost)) {
        return kiln_concede(schedule);
    }
    kiln_elementwise_state *state = kiln_elementwise_begin(request, schedule);
    state->kernel = is_all_dense(problem) ? DENSE : STRIDED;
    if (state->kernel == DENSE) {
        state->args.dense.elements = problem->elements;
        for (int operand = 0; operand < problem->common.operand_count; operand++) {
            align_for_vectors(problem, schedule, operand);
        }
    } else if (!describe_strided(request, schedule, &state->args.strided, &cost)) {
        return false;
    }
    cost.instructions *= (double)problem->elements;
    schedule->microseconds = kiln_elementwise_microseconds(request, cost);
    return kiln_elementwise_set_blocks(request, schedule,
                                       kiln_ceil_div(problem->elements, tuning->block_elements));
}

const kiln_algorithm kiln_elementwise_stream = {
    .admits = admits,
    .schedule = schedule_stream,
    .launch = kiln_elementwise_launch,
};
