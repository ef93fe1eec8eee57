/* The runs walk, and the ragged one. The channel's runs are laid end to end and dealt out in
 * vectors. */
#ifndef KILN_BATCHNORM_DEVICE_WALK_RUNS_H
#define KILN_BATCHNORM_DEVICE_WALK_RUNS_H

#include "batchnorm/device/slab.h"

typedef struct walk {
    int64_t channel;
    uint32_t first_vector;
    int steps;
    bool has_cut_step, is_at_cut;
    bool reads_only_x;
} walk;

/* A step's run, as its offset, and the first element of the step's vector within it. */
typedef struct place {
    int64_t run;
    int64_t element;
} place;

KILN_DEVICE place place_at(const kiln_batchnorm_args *args, walk at, int operand, int step) {
    const kiln_batchnorm_geometry *geometry = &args->geometry;
    const uint32_t vector = at.first_vector + step * geometry->team_threads;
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
    return IS_RAGGED ? elements_between(-first, args->geometry.run_length - first) : ALL_ELEMENTS;
}

KILN_DEVICE bool has_cut_step(walk at) {
    return at.has_cut_step;
}

KILN_DEVICE walk open_walk(const kiln_batchnorm_args *args, int64_t channel, int member) {
    const uint32_t first_vector = member * BLOCK_SIZE + threadIdx.x;
    const kiln_batchnorm_geometry *geometry = &args->geometry;
    const int64_t last_vector = first_vector + (geometry->steps - 1) * geometry->team_threads;
    const bool ends_early = last_vector >= geometry->outer * geometry->inner.value;
    const int steps = channel < geometry->slabs ? geometry->steps - ends_early : 0;
    walk opened = {channel, first_vector, steps, false, false, false};
    if (TAKES_UNEVEN && geometry->is_uneven && steps > 0) {
        opened.has_cut_step =
            offset_at(args, opened, KILN_BN_X, steps - 1) + VECTOR > geometry->end;
        opened.steps -= opened.has_cut_step;
    }
    return opened;
}

#include "batchnorm/device/one_channel.h"

#endif
