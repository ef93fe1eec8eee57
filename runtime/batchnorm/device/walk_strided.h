/* The strided walk. The channel's elements are dealt out one by one, in x's order in memory. */
#ifndef KILN_BATCHNORM_DEVICE_WALK_STRIDED_H
#define KILN_BATCHNORM_DEVICE_WALK_STRIDED_H

#include "batchnorm/device/slab.h"

typedef struct walk {
    int64_t channel_offsets[KILN_BN_OPERANDS]; /* of the data operands */
    int64_t first_element;
    int steps;
    bool is_at_cut;
    bool reads_only_x;
} walk;

KILN_DEVICE walk open_walk(const kiln_batchnorm_args *args, int64_t slab, int member) {
    const kiln_batchnorm_geometry *geometry = &args->geometry;
    const int64_t last_tile = (int64_t)(geometry->steps - 1) * geometry->team_size;
    walk opened;
    opened.is_at_cut = false;
    opened.reads_only_x = false;
    KILN_UNROLL
    for (int operand = 0; operand < KILN_BN_OPERANDS; operand++) {
        opened.channel_offsets[operand] =
            KILN_BN_IS_DATA(operand) ? offset_along(&args->kept, operand, slab) : 0;
    }
    opened.first_element = (int64_t)member * BLOCK_SIZE + threadIdx.x;
    opened.steps =
        geometry->steps - (opened.first_element + last_tile * BLOCK_SIZE >= geometry->values);
    return opened;
}

KILN_DEVICE int64_t offset_at(const kiln_batchnorm_args *args, walk at, int operand, int step) {
    const int64_t element =
        at.first_element + (int64_t)step * args->geometry.team_size * BLOCK_SIZE;
    return at.channel_offsets[operand] + offset_along(&args->reduced, operand, element);
}

KILN_DEVICE uint32_t own_elements(const kiln_batchnorm_args *args, walk at, int step) {
    (void)args, (void)at, (void)step;
    return ALL_ELEMENTS;
}

KILN_DEVICE bool has_cut_step(walk at) {
    (void)at;
    return false;
}

#include "batchnorm/device/one_channel.h"

#endif
