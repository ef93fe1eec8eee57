/* The runs walk, and the ragged one. The channel's runs are laid end to end and dealt out in
 * vectors. */
#ifndef KILN_BATCHNORM_DEVICE_WALK_RUNS_H
#define KILN_BATCHNORM_DEVICE_WALK_RUNS_H

#include "batchnorm/device/slab.h"

typedef struct walk {
    int64_t channel;
    uint32_t first_vector;
    int steps;
    bool reads_only_x;
} walk;

KILN_DEVICE walk open_walk(const kiln_batchnorm_args *args, int64_t slab, int member) {
    const kiln_batchnorm_geometry *geometry = &args->geometry;
    const int64_t last_tile = (int64_t)(geometry->steps - 1) * geometry->team_size;
    walk opened;
    opened.reads_only_x = false;
    opened.channel = slab;
    opened.first_vector = member * BLOCK_SIZE + threadIdx.x;
    const int64_t last_vector = opened.first_vector + last_tile * BLOCK_SIZE;
    const bool ends_early = last_vector >= geometry->outer * geometry->inner.value;
    opened.steps = slab < geometry->slabs ? geometry->steps - ends_early : 0;
    return opened;
}

/* A step's run, as its offset, and the first element of the step's vector within it. */
typedef struct place {
    int64_t run;
    int64_t element;
} place;

KILN_DEVICE place place_at(const kiln_batchnorm_args *args, walk at, int operand, int step) {
    const kiln_batchnorm_geometry *geometry = &args->geometry;
    const uint32_t vector = at.first_vector + step * geometry->team_size * BLOCK_SIZE;
    const uint32_t run = kiln_divide(vector, geometry->inner);
    place found;
    found.run =
        at.channel * geometry->channel_strides[operand] + run * geometry->outer_strides[operand];
    found.element = (int64_t)(vector - run * geometry->inner.value) * VECTOR;
    return found;
}

/* Ragged runs start anywhere. Aligned vectors cover them, so the first and last may hold elements
 * of a neighbour, and a last one that would hold nothing else repeats the address before it. The
 * data operands have equal strides. */
KILN_DEVICE int first_element_at(const kiln_batchnorm_args *args, walk at, int step) {
    const place found = place_at(args, at, KILN_BN_X, step);
    return (int)found.element - ((int)found.run & (VECTOR - 1));
}

KILN_DEVICE int64_t offset_at(const kiln_batchnorm_args *args, walk at, int operand, int step) {
    const place found = place_at(args, at, IS_RAGGED ? KILN_BN_X : KILN_BN_TWIN(operand), step);
    const int first = first_element_at(args, at, step);
    const int repeat = first >= args->geometry.run_length ? VECTOR : 0;
    return found.run + (IS_RAGGED ? first - repeat : found.element);
}

KILN_DEVICE uint32_t own_elements(const kiln_batchnorm_args *args, walk at, int step) {
    const int first = first_element_at(args, at, step);
    const int left = args->geometry.run_length - first;
    const uint32_t before_end = left >= VECTOR ? ALL_ELEMENTS : left > 0 ? (1U << left) - 1 : 0;
    return !IS_RAGGED ? ALL_ELEMENTS : first < 0 ? before_end >> -first << -first : before_end;
}

#endif
