#include "elementwise/walk.h"

#include "core/arithmetic.h"

enum { SECTOR_BYTES = 32 };

void kiln_elementwise_make_periods(const int64_t lengths[KILN_EW_MAX_RANK],
                                   kiln_divisor periods[KILN_EW_MAX_RANK - 1]) {
    int64_t period = 1;
    for (int axis = 0; axis < KILN_EW_MAX_RANK - 1; axis++) {
        period *= lengths[axis];
        periods[axis] =
            axis > 0 && lengths[axis] == 1 ? periods[axis - 1] : kiln_make_divisor(period);
    }
}

static kiln_elementwise_walk walk_through(int count, const int64_t *lengths,
                                          const uint64_t *strides) {
    kiln_elementwise_walk walk = {.step = strides[0]};
    for (int axis = 1; axis < count; axis++) {
        walk.jumps[axis - 1] = strides[axis] - strides[axis - 1] * (uint64_t)lengths[axis - 1];
        walk.jump_count = walk.jumps[axis - 1] != 0 ? axis : walk.jump_count;
    }
    return walk;
}

kiln_elementwise_walk kiln_elementwise_make_walk(const kiln_elementwise_axes *axes, int operand) {
    return walk_through(axes->count, axes->lengths, (const uint64_t *)axes->strides[operand]);
}

int kiln_elementwise_crossed_axis(const kiln_elementwise_problem *problem) {
    for (int operand = 0; operand < problem->common.operand_count; operand++) {
        const int64_t *strides = problem->axes.strides[operand];
        for (int axis = 1; axis < problem->axes.count && strides[0] > 1; axis++) {
            if (strides[axis] == 1) {
                return axis;
            }
        }
    }
    return 0;
}

bool kiln_elementwise_is_ragged(const kiln_elementwise_problem *problem, int axis) {
    const int output = problem->input_count;
    const int64_t line_bytes =
        problem->axes.strides[output][axis] * kiln_elementwise_element_bytes(problem, output);
    return line_bytes % SECTOR_BYTES != 0;
}

/* The order in which blocks go through the tiles. */
typedef struct tile_order {
    int axes[KILN_EW_MAX_RANK];
    int64_t lengths[KILN_EW_MAX_RANK]; /* in tiles */
    uint64_t steps[KILN_EW_MAX_RANK];  /* indices from one tile to the next */
} tile_order;

/* The axis with fewer tiles goes first: then the blocks that run together cover all of it, and a
 * long stretch of the other, so both sides of a transposition touch few pages of memory. */
static tile_order order_tiles(const kiln_elementwise_axes *axes, const int tile_axes[2],
                              const int64_t tile[2]) {
    const int first = kiln_ceil_div(axes->lengths[tile_axes[1]], tile[1]) <
                      kiln_ceil_div(axes->lengths[tile_axes[0]], tile[0]);
    tile_order order = {
        .axes = {tile_axes[first], tile_axes[1 - first]},
        .steps = {(uint64_t)tile[first], (uint64_t)tile[1 - first]},
    };
    int count = 2;
    for (int axis = 0; axis < KILN_EW_MAX_RANK; axis++) {
        if (axis != tile_axes[0] && axis != tile_axes[1]) {
            order.axes[count] = axis;
            order.steps[count++] = 1;
        }
    }
    for (int place = 0; place < KILN_EW_MAX_RANK; place++) {
        const int64_t length = axes->lengths[order.axes[place]];
        order.lengths[place] =
            place < 2 ? kiln_ceil_div(length, (int64_t)order.steps[place]) : length;
    }
    return order;
}

static kiln_elementwise_walk walk_tiles(const tile_order *order, const int64_t *strides,
                                        int64_t scale) {
    uint64_t tile_strides[KILN_EW_MAX_RANK];
    for (int place = 0; place < KILN_EW_MAX_RANK; place++) {
        tile_strides[place] = (uint64_t)(strides[order->axes[place]] * scale) * order->steps[place];
    }
    return walk_through(KILN_EW_MAX_RANK, order->lengths, tile_strides);
}

bool kiln_elementwise_make_tiling(const kiln_request *request, kiln_schedule *schedule,
                                  const int tile_axes[2], const int64_t tile[2],
                                  kiln_elementwise_tiling *tiling) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const kiln_elementwise_axes *axes = &problem->axes;
    const tile_order order = order_tiles(axes, tile_axes, tile);
    int64_t blocks = 1;
    for (int place = 0; place < KILN_EW_MAX_RANK; place++) {
        blocks *= order.lengths[place];
    }
    if (!kiln_elementwise_set_blocks(request, schedule, blocks)) {
        return false;
    }
    tiling->axis_count = axes->count;
    kiln_elementwise_make_periods(order.lengths, tiling->periods);
    for (int side = 0; side < 2; side++) {
        if (axes->lengths[tile_axes[side]] > INT32_MAX) {
            return kiln_refuse(request, "an axis is 2^31 or more long, once merged");
        }
        int64_t along_side[KILN_EW_MAX_RANK] = {0};
        along_side[tile_axes[side]] = 1;
        tiling->corners[side] = walk_tiles(&order, along_side, 1);
        tiling->lengths[side] = (int32_t)axes->lengths[tile_axes[side]];
        tiling->tile[side] = (int32_t)tile[side];
    }
    for (int operand = 0; operand < problem->common.operand_count; operand++) {
        tiling->walks[operand] = walk_tiles(&order, axes->strides[operand],
                                            kiln_elementwise_element_bytes(problem, operand));
    }
    return true;
}
