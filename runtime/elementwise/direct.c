/* Host logic of templates/elementwise/direct.hip.j2. */
#include "core/arithmetic.h"
#include "elementwise/walk.h"

enum { AXES = KILN_EW_DIRECT_AXES, SECTOR_BYTES = 32 };

/* Beyond this, prefetching costs more than it hides. */
static const double SMALL_BYTES = 4e6;

/* A bit for each operand that is made of aligned vectors along `axis`. It is 0 if some other
 * operand is not contiguous along `across`, where a wave's threads are neighbours. */
static uint32_t find_vectors(const kiln_request *request, int vector, int axis, int across) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    uint32_t vectors = 0;
    for (int operand = 0; operand < problem->common.operand_count; operand++) {
        const int64_t *strides = problem->axes.strides[operand];
        if (strides[axis] == 1 &&
            kiln_elementwise_keeps_alignment(&problem->axes, operand, axis, vector)) {
            vectors |= 1U << operand;
        } else if (strides[across] > 1) {
            return 0;
        }
    }
    return vectors;
}

/* Fills in all that follows from the order of the axes, or refuses what 32 bits cannot reach. */
static bool lay_out(const kiln_request *request, kiln_schedule *schedule, const int order[AXES]) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const kiln_elementwise_tuning *tuning = schedule->instance->tuning;
    kiln_elementwise_direct_args *args = &KILN_STATE(kiln_elementwise_state, schedule)->args.direct;
    for (int operand = 0; operand < problem->common.operand_count; operand++) {
        const kiln_operand *described = &problem->common.operands[operand];
        if (described->span.end > INT32_MAX) {
            return kiln_refuse(request, "%s spans 2 GiB or more", described->name);
        }
        for (int axis = 0; axis < AXES; axis++) {
            args->strides[operand][axis] = (uint32_t)problem->axes.strides[operand][order[axis]];
        }
        if ((args->vectors >> operand & 1) != 0) {
            const int64_t bytes = tuning->vector * kiln_elementwise_element_bytes(problem, operand);
            schedule->alignments[operand] = (int32_t)kiln_min(bytes, 16);
        }
    }
    const int64_t *lengths = problem->axes.lengths;
    const int64_t groups = kiln_ceil_div(lengths[order[0]], tuning->vector << args->lane_bits);
    const int64_t threads =
        (groups << args->lane_bits) * lengths[order[1]] * lengths[order[2]] * lengths[order[3]];
    if (threads > INT32_MAX) {
        return kiln_refuse(request, "it would take 2^31 threads or more");
    }
    args->threads = (uint32_t)threads;
    args->length = (int32_t)lengths[order[0]];
    for (int axis = 0; axis < AXES - 1; axis++) {
        args->counts[axis] = kiln_make_divisor(axis == 0 ? groups : lengths[order[axis]]);
    }
    return kiln_elementwise_set_blocks(
        request, schedule, kiln_ceil_div(threads, schedule->instance->kernels[0].threads));
}

static bool schedule_direct(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const kiln_elementwise_tuning *tuning = schedule->instance->tuning;
    const int crossed = kiln_elementwise_crossed_axis(problem);
    if (crossed == 0 || problem->axes.count > AXES) {
        return kiln_refuse(request, "it needs a change of layout, over at most %d axes", AXES);
    }
    if (!kiln_elementwise_takes_types(request, schedule)) {
        return false;
    }
    /* Vectors in the output are the better choice. */
    uint32_t vectors = find_vectors(request, tuning->vector, 0, crossed);
    const bool scatters = vectors == 0;
    vectors = scatters ? find_vectors(request, tuning->vector, crossed, 0) : vectors;
    if (vectors == 0) {
        return kiln_refuse(request, "neither side is made of aligned vectors of %d",
                           tuning->vector);
    }
    kiln_elementwise_direct_args *args = &kiln_elementwise_begin(request, schedule)->args.direct;
    args->vectors = vectors;
    args->is_small = problem->bytes <= SMALL_BYTES;
    /* A wave's stores should fill sectors: with vectors side by side, or with long rows. */
    const int64_t vector_bytes =
        tuning->vector * kiln_elementwise_element_bytes(problem, problem->input_count);
    args->lane_bits =
        !scatters && vector_bytes < SECTOR_BYTES && problem->axes.lengths[0] > tuning->vector;
    const int order[AXES] = {scatters ? crossed : 0, scatters ? 0 : crossed, crossed == 1 ? 2 : 1,
                             crossed == 3 ? 2 : 3};
    if (!lay_out(request, schedule, order)) {
        return false;
    }
    const double operands = problem->common.operand_count;
    const kiln_elementwise_cost cost = {
        .efficiency = scatters ? 0.7 : 0.9,
        .instructions = (double)args->threads * (30 + operands * (8 + 3 * tuning->vector)),
        .latency = 0.1,
    };
    schedule->microseconds = kiln_elementwise_microseconds(request, cost);
    return true;
}

const kiln_algorithm kiln_elementwise_direct = {
    .schedule = schedule_direct,
    .launch = kiln_elementwise_launch,
};
