/* What a direction's gather hands to the matrix engine. An element's address is the sum of a part
 * for its place, which a thread keeps in registers, and a part for its depth, which the block finds
 * once and keeps in shared memory. */
#ifndef KILN_MATRIX_GATHER_H
#define KILN_MATRIX_GATHER_H

#include "device/index.h"
#include "matrix/args.h"

typedef struct kiln_image_place {
    uint32_t offset; /* bytes */
    uint32_t bounds;
} kiln_image_place;

typedef struct KILN_ALIGNED(16) kiln_image_depth {
    uintptr_t address; /* which may lie outside the image */
    uint32_t bounds;
} kiln_image_depth;

typedef struct kiln_depth {
    kiln_image_depth image;
    uintptr_t plain; /* an address; 0 past the end */
} kiln_depth;

/* The offset of a row or a column outside the output. Any sum with it is negative. */
#define KILN_NO_OFFSET (INT64_MIN / 2)

/* The offset of a plain place past the end. It is aligned, since even a copy that reads nothing
 * has an address. */
#define KILN_NO_PLACE 0xfffffff0U

/* How many taps lie less than `distance` from the window's start. */
KILN_DEVICE uint32_t kiln_taps_before(const kiln_window_axis *axis, int distance) {
    const uint32_t reach = (uint32_t)(distance > 0 ? distance : 0) + axis->dilation.value - 1;
    return (uint32_t)kiln_least((int)kiln_divide(reach, axis->dilation), axis->taps);
}

/* One axis's share of the bounds of the window whose first tap is at `start`. */
KILN_DEVICE uint32_t kiln_window_bounds(const kiln_window_axis *axis, int start) {
    if (axis->low_unit == 0) {
        return 0;
    }
    return (axis->guard - kiln_taps_before(axis, -start)) * axis->low_unit +
           kiln_taps_before(axis, axis->length - start) * axis->high_unit;
}

KILN_DEVICE uint32_t kiln_tap_bounds(const kiln_window_axis *axis, int tap) {
    return (uint32_t)tap * axis->low_unit + (axis->guard - 1 - (uint32_t)tap) * axis->high_unit;
}

KILN_DEVICE bool kiln_is_inside(uint32_t place_bounds, uint32_t depth_bounds, uint32_t guards) {
    return (~(place_bounds + depth_bounds) & guards) == 0;
}

/* Both operands are zero past the end. */
KILN_DEVICE kiln_depth kiln_make_depth(bool exists, const char *image, int64_t image_offset,
                                       uint32_t bounds, const char *plain, int64_t plain_offset) {
    kiln_depth made;
    made.image.address = (uintptr_t)image + (uintptr_t)image_offset;
    made.image.bounds = exists ? bounds | KILN_DEPTH_EXISTS : 0;
    made.plain = exists ? (uintptr_t)plain + (uintptr_t)plain_offset : 0;
    return made;
}

#endif
