/* Host logic of the templates whose threads read one side element by element: direct and joined. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "device/chunk_layout.h"
#include "elementwise/walk.h"

enum { AXES = KILN_EW_PLACE_AXES, SECTOR_BYTES = 32 };

/* A block of the joined template has at least so many rows, and fewer if a thread would make more
 * trips to memory. */
enum { LEAST_ROWS = 32, MOST_TRIPS = 4 };

KILN_COEFFICIENT(GATHERING_EFFICIENCY, 0.85);
KILN_COEFFICIENT(SCATTERING_EFFICIENCY, 0.604);
KILN_COEFFICIENT(SHORT_ROWS_EFFICIENCY, 0.33); /* of scattering them */
KILN_COEFFICIENT(LATENCY_MICROSECONDS, 0.1);
KILN_COEFFICIENT(JOINED_EFFICIENCY, 0.92);
KILN_COEFFICIENT(TRIP_MICROSECONDS, 0.5);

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

static bool admits_places(const kiln_request *request) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    if (kiln_elementwise_crossed_axis(problem) == 0 || problem->axes.count > AXES) {
        return kiln_refuse(request, "it needs a change of layout, over at most %d axes", AXES);
    }
    for (int index = 0; index < problem->common.operand_count; index++) {
        const kiln_operand *operand = &problem->common.operands[index];
        if (operand->span.end > INT32_MAX) {
            return kiln_refuse(request, "%s spans 2 GiB or more", operand->name);
        }
    }
    return true;
}

/* One of the two axes is the problem's axis 0, and each is cut into parts of so many elements.
 * Returns how many parts there are in all. */
static int64_t make_places(const kiln_elementwise_problem *problem, const int axes[2],
                           const int64_t parts[2], kiln_elementwise_places *places) {
    const int crossed = axes[0] + axes[1];
    const int order[AXES] = {axes[0], axes[1], crossed == 1 ? 2 : 1, crossed == 3 ? 2 : 3};
    int64_t total = 1;
    for (int axis = 0; axis < AXES; axis++) {
        const int64_t length = problem->axes.lengths[order[axis]];
        const int64_t count = axis < 2 ? kiln_ceil_div(length, parts[axis]) : length;
        total *= count;
        if (axis < AXES - 1) {
            places->counts[axis] = kiln_make_divisor(count);
        }
        for (int operand = 0; operand < problem->common.operand_count; operand++) {
            places->strides[operand][axis] = (uint32_t)problem->axes.strides[operand][order[axis]];
        }
    }
    places->length = (int32_t)problem->axes.lengths[axes[0]];
    return total;
}

static void require_alignment(const kiln_request *request, kiln_schedule *schedule,
                              uint32_t vectors) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const kiln_elementwise_tuning *tuning = schedule->instance->tuning;
    for (int operand = 0; operand < problem->common.operand_count; operand++) {
        const int64_t bytes = tuning->vector * kiln_elementwise_element_bytes(problem, operand);
        schedule->alignments[operand] = vectors >> operand & 1 ? (int32_t)kiln_min(bytes, 16) : 0;
    }
}

static bool schedule_direct(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const int vector = ((const kiln_elementwise_tuning *)schedule->instance->tuning)->vector;
    if (!kiln_elementwise_takes_types(request, schedule)) {
        return false;
    }
    /* Vectors in the output are the better choice. */
    const int crossed = kiln_elementwise_crossed_axis(problem);
    uint32_t vectors = find_vectors(request, vector, 0, crossed);
    const bool scatters = vectors == 0;
    vectors = scatters ? find_vectors(request, vector, crossed, 0) : vectors;
    if (vectors == 0) {
        return kiln_refuse(request, "neither side is made of aligned vectors of %d", vector);
    }
    require_alignment(request, schedule, vectors);
    kiln_elementwise_state *state = kiln_elementwise_begin(request, schedule);
    kiln_elementwise_direct_args *args = &state->args.direct;
    args->vectors = vectors;
    args->is_small = problem->bytes <= SMALL_BYTES;
    /* A wave's stores should fill sectors: with vectors side by side, or with long rows. */
    const int64_t bytes = vector * kiln_elementwise_element_bytes(problem, problem->input_count);
    args->lane_bits = !scatters && bytes < SECTOR_BYTES && problem->axes.lengths[0] > vector;

    const int axes[2] = {scatters ? crossed : 0, scatters ? 0 : crossed};
    const int64_t parts[2] = {vector << args->lane_bits, 1};
    const int64_t threads = make_places(problem, axes, parts, &args->places) << args->lane_bits;
    if (threads > INT32_MAX) {
        return kiln_refuse(request, "it would take 2^31 threads or more");
    }
    args->threads = (uint32_t)threads;
    const bool has_short_rows = problem->axes.lengths[0] < vector;
    const kiln_elementwise_cost cost = {
        .efficiency = !scatters        ? GATHERING_EFFICIENCY(request->device)
                      : has_short_rows ? SHORT_ROWS_EFFICIENCY(request->device)
                                       : SCATTERING_EFFICIENCY(request->device),
        .instructions = (double)threads * (30 + problem->common.operand_count * (8 + 3 * vector)),
        .latency = LATENCY_MICROSECONDS(request->device),
    };
    schedule->microseconds = kiln_elementwise_microseconds(request, cost);
    return kiln_elementwise_set_blocks(
        request, schedule, kiln_ceil_div(threads, schedule->instance->kernels[0].threads));
}

static bool has_joined_rows(const kiln_request *request, int vector, int crossed) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const int64_t length = problem->axes.lengths[0];
    const int64_t *strides = problem->axes.strides[problem->input_count];
    if (length < vector || strides[0] != 1 || strides[crossed] != length) {
        return kiln_refuse(request, "the output's rows are not packed, or shorter than %d", vector);
    }
    for (int input = 0; input < problem->input_count; input++) {
        if (problem->axes.strides[input][crossed] > 1) {
            return kiln_refuse(request, "%s is not contiguous across the output's rows",
                               problem->common.operands[input].name);
        }
    }
    return true;
}

static bool schedule_joined(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const int vector = ((const kiln_elementwise_tuning *)schedule->instance->tuning)->vector;
    const kiln_kernel *kernel = &schedule->instance->kernels[0];
    const int axes[2] = {0, kiln_elementwise_crossed_axis(problem)};
    if (!kiln_elementwise_takes_types(request, schedule) ||
        !has_joined_rows(request, vector, axes[1])) {
        return false;
    }
    const int64_t length = problem->axes.lengths[0];
    const int64_t row_bytes =
        length * kiln_elementwise_element_bytes(problem, problem->input_count);
    const int64_t vectors = kiln_ceil_div(length, vector);
    int64_t rows = kernel->threads;
    while (rows > LEAST_ROWS && (vectors * rows > MOST_TRIPS * kernel->threads ||
                                 rows * row_bytes + KILN_CHUNK_BYTES > kernel->shared_bytes ||
                                 rows / 2 >= problem->axes.lengths[axes[1]])) {
        rows /= 2;
    }
    if (rows * row_bytes + KILN_CHUNK_BYTES > kernel->shared_bytes) {
        return kiln_refuse(request, "%d of the output's rows do not fit shared memory", LEAST_ROWS);
    }
    kiln_elementwise_joined_args *args = &kiln_elementwise_begin(request, schedule)->args.joined;
    args->rows = (int32_t)problem->axes.lengths[axes[1]];
    args->row_bits = __builtin_ctzll((uint64_t)rows);
    const int64_t blocks = make_places(problem, axes, (int64_t[]){length, rows}, &args->places);
    const double trips = (double)kiln_ceil_div(vectors * rows, kernel->threads);
    const double per_trip = 60 + 50 * problem->input_count;
    const kiln_elementwise_cost cost = {
        .efficiency = JOINED_EFFICIENCY(request->device),
        .instructions = (double)(blocks * kernel->threads) * (80 + trips * per_trip),
        .latency = TRIP_MICROSECONDS(request->device) * trips,
    };
    schedule->microseconds = kiln_elementwise_microseconds(request, cost);
    return kiln_elementwise_set_blocks(request, schedule, blocks);
}

const kiln_algorithm kiln_elementwise_direct = {
    .admits = admits_places,
    .schedule = schedule_direct,
    .launch = kiln_elementwise_launch,
};

const kiln_algorithm kiln_elementwise_joined = {
    .admits = admits_places,
    .schedule = schedule_joined,
    .launch = kiln_elementwise_launch,
};
