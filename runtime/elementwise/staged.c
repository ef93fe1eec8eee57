/* Host logic of templates/elementwise/staged.hip.j2. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "device/chunk_layout.h"
#include "elementwise/walk.h"

#include <math.h>

enum {
    TILE_MULTIPLE = 16, /* elements: tiles of an aligned operand then share no sector */
    LEAST_AREA = 1024,
    LEAST_THREADS_ACROSS = 8
};

KILN_COEFFICIENT(EFFICIENCY, 0.96);
KILN_COEFFICIENT(LATENCY_MICROSECONDS, 1.3);
/* Instructions of a thread and of an element, each with more for every operand, and of a chunk. */
KILN_COEFFICIENT(THREAD_INSTRUCTIONS, 80);
KILN_COEFFICIENT(THREAD_OPERAND_INSTRUCTIONS, 70);
KILN_COEFFICIENT(ELEMENT_INSTRUCTIONS, 3);
KILN_COEFFICIENT(ELEMENT_OPERAND_INSTRUCTIONS, 4);
KILN_COEFFICIENT(CHUNK_INSTRUCTIONS, 35);

/* The tile's longer side is its axis 0. */
typedef struct tile_shape {
    int axes[2];
    int64_t lengths[2];
} tile_shape;

/* Cuts an axis into nearly equal parts of at most `most`. */
static int64_t part_length(int64_t length, int64_t most) {
    if (length <= most || most < TILE_MULTIPLE) {
        return kiln_clamp(most, 1, length);
    }
    const int64_t parts = kiln_ceil_div(length, most / TILE_MULTIPLE * TILE_MULTIPLE);
    return kiln_round_up(kiln_ceil_div(length, parts), TILE_MULTIPLE);
}

/* The most of axis 0 that a tile takes, when some input is contiguous along another axis. */
static int64_t most_of_output_axis(const kiln_elementwise_problem *problem, int crossed,
                                   int64_t area) {
    const int64_t *lengths = problem->axes.lengths;
    const int64_t side = (int64_t)sqrt((double)area);
    /* Ragged lines should be whole, and so join up, or else be long. */
    const bool is_ragged = kiln_elementwise_is_ragged(problem, crossed);
    if (lengths[0] <= (is_ragged ? area / TILE_MULTIPLE : side * 3 / 2)) {
        return lengths[0];
    }
    const int64_t most_crossed = is_ragged ? kiln_min(2 * (int64_t)TILE_MULTIPLE, side) : side;
    const bool takes_all = lengths[crossed] <= most_crossed * 7 / 4;
    return area / (takes_all ? lengths[crossed] : part_length(lengths[crossed], most_crossed));
}

/* A transposition wants a nearly square tile, but takes a short axis whole. Otherwise all lines run
 * along axis 0, and should be long. */
static tile_shape shape_tile(const kiln_elementwise_problem *problem, int64_t area) {
    const int crossed = kiln_elementwise_crossed_axis(problem);
    const int other = crossed != 0 ? crossed : 1;
    const int64_t most = crossed != 0 ? most_of_output_axis(problem, crossed, area) : area;
    const int64_t width = part_length(problem->axes.lengths[0], most);
    const int64_t height = part_length(problem->axes.lengths[other], area / width);
    return width >= height ? (tile_shape){{0, other}, {width, height}}
                           : (tile_shape){{other, 0}, {height, width}};
}

/* Returns where the image ends. The operand's stride along one of the tile's axes is 0 or 1. */
static int64_t lay_out_image(const kiln_elementwise_problem *problem, const tile_shape *tile,
                             int operand, int64_t start, kiln_elementwise_image *image) {
    const int64_t bytes = kiln_elementwise_element_bytes(problem, operand);
    const int64_t strides[2] = {problem->axes.strides[operand][tile->axes[0]] * bytes,
                                problem->axes.strides[operand][tile->axes[1]] * bytes};
    const int along = strides[0] == bytes || (strides[0] == 0 && strides[1] != bytes) ? 0 : 1;
    const int across = 1 - along;
    const int64_t run = bytes + (tile->lengths[along] - 1) * strides[along];
    /* Runs that follow each other make one line, unless they would crowd into a few banks. */
    const bool is_one_line = strides[across] == 0 || (strides[across] == run && run % 64 != 0);
    const int64_t pitch = is_one_line ? strides[across] : kiln_line_pitch(run, strides[across]);
    const int64_t extent = run + (tile->lengths[across] - 1) * pitch;
    *image = (kiln_elementwise_image){
        .start = (int32_t)start,
        .line_bytes = strides[across],
        .span_bytes = problem->common.operands[operand].span.end,
        .chunks = kiln_make_divisor(kiln_line_chunks(is_one_line ? extent : run, bytes)),
    };
    image->is_across[across] = !is_one_line;
    image->steps[along] = (int32_t)strides[along];
    image->steps[across] = (int32_t)pitch;
    return start + kiln_round_up(extent + KILN_CHUNK_BYTES - 1, KILN_CHUNK_BYTES);
}

/* The largest tile whose images fit, unless that would leave much of the device without one. */
static tile_shape fit_tile(const kiln_request *request, const kiln_kernel *kernel,
                           kiln_elementwise_image *images) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const double fitting = kernel->shared_bytes * (double)problem->elements / problem->bytes;
    const int64_t sharing = problem->elements / (4 * (int64_t)request->device->compute_units);
    for (int64_t area = kiln_min((int64_t)fitting, kiln_max(sharing, LEAST_AREA));;
         area = area * 15 / 16) {
        const tile_shape tile = shape_tile(problem, area);
        int64_t end = 0;
        for (int operand = 0; operand < problem->common.operand_count; operand++) {
            end = lay_out_image(problem, &tile, operand, end, &images[operand]);
        }
        if (end <= kernel->shared_bytes) {
            return tile;
        }
    }
}

static bool has_lines(const kiln_request *request) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const int other = (int)kiln_max(kiln_elementwise_crossed_axis(problem), 1);
    for (int index = 0; index < problem->common.operand_count; index++) {
        const int64_t *strides = problem->axes.strides[index];
        if (strides[0] > 1 && strides[other] > 1) {
            return kiln_refuse(request, "%s is contiguous along neither axis of the tile",
                               problem->common.operands[index].name);
        }
    }
    return true;
}

static double block_instructions(const kiln_device_info *device,
                                 const kiln_elementwise_staged_args *args, int operands,
                                 int threads) {
    const int32_t *tile = args->tiling.tile;
    const int64_t slots = kiln_round_up(tile[0], 4 * (int64_t)args->threads_across.value) * tile[1];
    double instructions =
        threads * (THREAD_INSTRUCTIONS(device) + THREAD_OPERAND_INSTRUCTIONS(device) * operands) +
        (double)slots *
            (ELEMENT_INSTRUCTIONS(device) + ELEMENT_OPERAND_INSTRUCTIONS(device) * operands);
    for (int operand = 0; operand < operands; operand++) {
        const kiln_elementwise_image *image = &args->images[operand];
        const double lines =
            (image->is_across[0] ? tile[0] : 1) * (image->is_across[1] ? tile[1] : 1);
        instructions += CHUNK_INSTRUCTIONS(device) * lines * image->chunks.value;
    }
    return instructions;
}

static kiln_elementwise_cost least_cost(const kiln_device_info *device) {
    return (kiln_elementwise_cost){.efficiency = EFFICIENCY(device),
                                   .latency = LATENCY_MICROSECONDS(device)};
}

static bool admits(const kiln_request *request) {
    return !kiln_elementwise_is_beaten(request, least_cost(request->device)) && has_lines(request);
}

static bool schedule_staged(const kiln_request *request, kiln_schedule *schedule) {
    if (!kiln_elementwise_takes_types(request, schedule)) {
        return false;
    }
    const kiln_kernel *kernel = &schedule->instance->kernels[0];
    kiln_elementwise_state *state = kiln_elementwise_begin(request, schedule);
    kiln_elementwise_staged_args *args = &state->args.staged;
    const tile_shape tile = fit_tile(request, kernel, args->images);
    if (!kiln_elementwise_make_tiling(request, schedule, tile.axes, tile.lengths, &args->tiling)) {
        return false;
    }
    const int64_t passes = kiln_ceil_div(tile.lengths[1], kernel->threads / LEAST_THREADS_ACROSS);
    args->threads_down = (int32_t)kiln_ceil_div(tile.lengths[1], passes);
    args->threads_across = kiln_make_divisor(kernel->threads / args->threads_down);
    const double instructions =
        block_instructions(request->device, args, request->problem->operand_count, kernel->threads);
    kiln_elementwise_cost cost = least_cost(request->device);
    cost.instructions = instructions * (double)state->blocks;
    schedule->microseconds = kiln_elementwise_microseconds(request, cost);
    return true;
}

const kiln_algorithm kiln_elementwise_staged = {
    .admits = admits,
    .schedule = schedule_staged,
    .launch = kiln_elementwise_launch,
};
