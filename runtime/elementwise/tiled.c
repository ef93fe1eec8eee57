/* Host logic of templates/elementwise/tiled.hip.j2. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "elementwise/walk.h"

KILN_COEFFICIENT(EFFICIENCY, 0.99);
KILN_COEFFICIENT(SPLIT_SECTORS_EFFICIENCY, 0.85);
KILN_COEFFICIENT(IDLE_LOSS, 0.6); /* times the square of the tiles' share that hangs over */
KILN_COEFFICIENT(LATENCY_MICROSECONDS, 0.4);
/* Instructions of a thread, more for each operand, and of each operand's element. */
KILN_COEFFICIENT(THREAD_INSTRUCTIONS, 60);
KILN_COEFFICIENT(THREAD_OPERAND_INSTRUCTIONS, 50);
KILN_COEFFICIENT(ELEMENT_INSTRUCTIONS, 2);

static bool place_operand(const kiln_request *request, kiln_schedule *schedule, int row_axis,
                          int index) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const kiln_elementwise_tuning *tuning = schedule->instance->tuning;
    const kiln_operand *operand = &problem->common.operands[index];
    const int64_t *strides = problem->axes.strides[index];
    const bool is_crossed = strides[0] != 1 && !operand->is_output;
    const int axis = is_crossed ? row_axis : 0;
    const int32_t vector = is_crossed ? tuning->crossed_vector : tuning->vector;
    if (strides[axis] != 1 || problem->axes.lengths[axis] % vector != 0 ||
        !kiln_elementwise_keeps_alignment(&problem->axes, index, axis, vector)) {
        return kiln_refuse(request, "%s is not made of aligned vectors of %d along the tile's %s",
                           operand->name, vector, is_crossed ? "columns" : "rows");
    }
    kiln_elementwise_tiled_args *args = &KILN_STATE(kiln_elementwise_state, schedule)->args.tiled;
    const int64_t element_bytes = kiln_elementwise_element_bytes(problem, index);
    args->crossed |= (uint32_t)is_crossed << index;
    args->line_bytes[index] = strides[is_crossed ? 0 : row_axis] * element_bytes;
    schedule->alignments[index] = (int32_t)(vector * element_bytes);
    return true;
}

/* The catalog's tile, unless half of it would hang over the end of an axis. */
static void shape_tile(const kiln_elementwise_tuning *tuning, int64_t columns, int64_t rows,
                       int64_t tile[2]) {
    tile[0] = tuning->tile_columns;
    tile[1] = tuning->block_elements / tuning->tile_columns;
    const int narrow = rows * tile[0] < columns * tile[1];
    const int64_t length = narrow == 0 ? columns : rows;
    for (int stretch = 1; stretch < KILN_EW_MOST_STRETCH; stretch *= 2) {
        const int64_t covered = kiln_round_up(length, tile[narrow]);
        if (4 * kiln_round_up(length, tile[narrow] / 2) <= 3 * covered) {
            tile[narrow] /= 2;
            tile[1 - narrow] *= 2;
        }
    }
}

static bool schedule_tiled(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const kiln_elementwise_tuning *tuning = schedule->instance->tuning;
    const int tile_axes[2] = {0, kiln_elementwise_crossed_axis(problem)};
    if (tile_axes[1] == 0) {
        return kiln_refuse(request, "no input is contiguous along another axis than the output");
    }
    if (!kiln_elementwise_takes_types(request, schedule)) {
        return false;
    }
    kiln_elementwise_state *state = kiln_elementwise_begin(request, schedule);
    for (int operand = 0; operand < problem->common.operand_count; operand++) {
        if (!place_operand(request, schedule, tile_axes[1], operand)) {
            return false;
        }
    }
    int64_t tile[2];
    shape_tile(tuning, problem->axes.lengths[0], problem->axes.lengths[tile_axes[1]], tile);
    state->args.tiled.column_bits = __builtin_ctzll((uint64_t)tile[0]);
    if (!kiln_elementwise_make_tiling(request, schedule, tile_axes, tile,
                                      &state->args.tiled.tiling)) {
        return false;
    }
    const kiln_device_info *device = request->device;
    const double threads = (double)state->blocks * schedule->instance->kernels[0].threads;
    const double per_operand = THREAD_OPERAND_INSTRUCTIONS(device) * threads +
                               ELEMENT_INSTRUCTIONS(device) * (double)problem->elements;
    const double idle =
        1 - (double)problem->elements / (double)state->blocks / tuning->block_elements;
    const bool splits_sectors =
        tile[0] < problem->axes.lengths[0] && kiln_elementwise_is_ragged(problem, tile_axes[1]);
    const kiln_elementwise_cost cost = {
        .efficiency = (splits_sectors ? SPLIT_SECTORS_EFFICIENCY(device) : EFFICIENCY(device)) -
                      IDLE_LOSS(device) * idle * idle,
        .instructions =
            THREAD_INSTRUCTIONS(device) * threads + per_operand * problem->common.operand_count,
        .latency = LATENCY_MICROSECONDS(device),
    };
    schedule->microseconds = kiln_elementwise_microseconds(request, cost);
    return true;
}

const kiln_algorithm kiln_elementwise_tiled = {
    .schedule = schedule_tiled,
    .launch = kiln_elementwise_launch,
};
