/* The rows walk. A tile is `tile_rows` rows of the slab, `pitch` elements apart and dealt out in
 * vectors, so each element of a thread's vector stays in one column, and so in one channel, at
 * every step.
 *
 * Where rows are not whole vectors, they are laid end to end if the slab has all of each. Otherwise
 * it is a *band*: aligned vectors cover each of its rows, and hold some of the neighbours' elements
 * too. Rows drift against the vectors, but a thread's all do so alike. */
#ifndef KILN_BATCHNORM_DEVICE_WALK_ROWS_H
#define KILN_BATCHNORM_DEVICE_WALK_ROWS_H

#include "batchnorm/device/slab.h"

typedef struct walk {
    int64_t first_offsets[KILN_BN_WALKED_OPERANDS];
    int steps;
    int column;        /* in the slab, of the first element; negative where that is a neighbour's */
    uint32_t elements; /* that are the slab's */
    uint32_t cut_elements;
    bool is_at_cut;
    bool reads_only_x;
} walk;

KILN_DEVICE walk make_uneven(const kiln_batchnorm_geometry *geometry, walk at, int64_t width) {
    const int columns = (int)geometry->columns.value;
    const int end = (width < columns ? (int)width : columns) - at.column;
    at.elements = geometry->is_banded ? elements_between(-at.column, end) : ALL_ELEMENTS;
    const int64_t left = geometry->end - at.first_offsets[KILN_BN_X] -
                         (at.steps - 1) * geometry->step_strides[KILN_BN_X];
    if (at.elements == 0) {
        at.steps = 0;
    } else if (at.steps > 0 && left < VECTOR) {
        at.steps--;
        at.cut_elements = at.elements & elements_between(0, (int)left);
    }
    return at;
}

KILN_DEVICE walk open_walk(const kiln_batchnorm_args *args, int64_t slab, int member) {
    const kiln_batchnorm_geometry *geometry = &args->geometry;
    uint32_t row_in_tile = kiln_hold(threadIdx.x) * VECTOR;
    const int place = kiln_take_digit(&row_in_tile, geometry->pitch);
    const int64_t last_tile = (int64_t)(geometry->steps - 1) * geometry->team_size;
    const int64_t row = (int64_t)member * geometry->tile_rows + row_in_tile;
    const int64_t first_column = slab * geometry->columns.value;
    const int64_t width = geometry->channels * geometry->inner.value - first_column;
    const int shift = TAKES_UNEVEN ? (int)row_in_tile * geometry->drift & (VECTOR - 1) : 0;
    walk opened = {{0}, 0, place - shift, ALL_ELEMENTS, 0, false, false};
    KILN_UNROLL
    for (int operand = 0; operand < KILN_BN_WALKED_OPERANDS; operand++) {
        opened.first_offsets[operand] =
            row * geometry->outer_strides[operand] + first_column + opened.column;
    }
    if ((int)row_in_tile < geometry->tile_rows && opened.column < width && width > 0) {
        opened.steps = geometry->steps - (row + last_tile * geometry->tile_rows >= geometry->outer);
    }
    return TAKES_UNEVEN && geometry->is_uneven ? make_uneven(geometry, opened, width) : opened;
}

KILN_DEVICE int64_t offset_at(const kiln_batchnorm_args *args, walk at, int operand, int step) {
    const int twin = KILN_BN_TWIN(operand);
    return at.first_offsets[twin] + (uint32_t)step * args->geometry.step_strides[twin];
}

KILN_DEVICE uint32_t own_elements(const kiln_batchnorm_args *args, walk at, int step) {
    (void)args, (void)step;
    return at.is_at_cut ? at.cut_elements : at.elements;
}

/* A neighbour's elements have sums of their own, which nobody reads. */
KILN_DEVICE uint32_t summed_elements(const kiln_batchnorm_args *args, walk at, int step) {
    return at.is_at_cut ? own_elements(args, at, step) : ALL_ELEMENTS;
}

KILN_DEVICE bool has_cut_step(walk at) {
    return at.cut_elements != 0;
}

/* They are worked out for each sweep, since they would otherwise take up registers throughout. */
KILN_DEVICE own_channels find_channels(const kiln_batchnorm_args *args, walk at) {
    const kiln_batchnorm_geometry *geometry = &args->geometry;
    own_channels found = {{at.column}, geometry->are_channels_in_line};
    if (!found.are_in_line) {
        const uint32_t first = kiln_hold(at.column) + VECTOR * geometry->columns.value;
        KILN_UNROLL
        for (int element = 0; element < OWN_CHANNELS; element++) {
            uint32_t place = first + element;
            found.at[element] =
                (int)kiln_divide(kiln_take_digit(&place, geometry->columns), geometry->inner);
        }
    }
    return found;
}

#endif
