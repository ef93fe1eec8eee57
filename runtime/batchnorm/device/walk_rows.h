/* The rows walk. A tile is `tile_rows` rows of the slab, laid end to end and dealt out in vectors,
 * so each element of a thread's vector stays in one column, and so in one channel, at every step.
 */
#ifndef KILN_BATCHNORM_DEVICE_WALK_ROWS_H
#define KILN_BATCHNORM_DEVICE_WALK_ROWS_H

#include "batchnorm/device/slab.h"

typedef struct walk {
    int64_t first_offsets[KILN_BN_WALKED_OPERANDS];
    int steps;
    bool reads_only_x;
} walk;

KILN_DEVICE walk open_walk(const kiln_batchnorm_args *args, int64_t slab, int member) {
    const kiln_batchnorm_geometry *geometry = &args->geometry;
    const uint32_t element = kiln_hold(threadIdx.x) * VECTOR;
    const uint32_t row_in_tile = kiln_divide(element, geometry->columns);
    const int64_t last_tile = (int64_t)(geometry->steps - 1) * geometry->team_size;
    const int64_t row = (int64_t)member * geometry->tile_rows + row_in_tile;
    const int64_t column =
        slab * geometry->columns.value + (element - row_in_tile * geometry->columns.value);
    walk opened;
    opened.reads_only_x = false;
    KILN_UNROLL
    for (int operand = 0; operand < KILN_BN_WALKED_OPERANDS; operand++) {
        opened.first_offsets[operand] = row * geometry->outer_strides[operand] + column;
    }
    opened.steps = geometry->steps - (row + last_tile * geometry->tile_rows >= geometry->outer);
    if ((int)row_in_tile >= geometry->tile_rows ||
        column >= geometry->channels * geometry->inner.value) {
        opened.steps = 0;
    }
    return opened;
}

KILN_DEVICE int64_t offset_at(const kiln_batchnorm_args *args, walk at, int operand, int step) {
    const int twin = KILN_BN_TWIN(operand);
    return at.first_offsets[twin] + (uint32_t)step * args->geometry.step_strides[twin];
}

KILN_DEVICE uint32_t own_elements(const kiln_batchnorm_args *args, walk at, int step) {
    (void)args, (void)at, (void)step;
    return ALL_ELEMENTS;
}

#endif
