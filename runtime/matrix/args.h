/* What the portable matrix engine's kernels and host logic both see. templates/matrix/ has the
 * kernel, and docs/matrix-engine.md explains it.
 *
 * The engine multiplies two operands along their depth; the other axis of each is its places. The
 * image is read through windows, and has zeros for padding. The other operand is plain.
 *
 *                        image: places x depth                 plain: places x depth
 *     weight gradient    x: taps and channels x pixels         dy: filters x pixels
 *     correlation        source: pixels x taps and channels    weights: filters x the same
 */
#ifndef KILN_MATRIX_ARGS_H
#define KILN_MATRIX_ARGS_H

#include "core/divisor.h"

#include <kiln/tensor.h>
#include <stdbool.h>

typedef enum kiln_matrix_core {
    KILN_MATRIX_FMA,
    KILN_MATRIX_EXACT, /* matrix cores, on the inputs as they are */
    KILN_MATRIX_TF32
} kiln_matrix_core;

/* How an instance copies one operand. */
typedef struct kiln_matrix_operand {
    int32_t places; /* in a tile */
    int32_t vector; /* elements in one copy */
    bool is_depth_fast;
} kiln_matrix_operand;

typedef struct kiln_matrix_tuning {
    kiln_matrix_operand image, plain;
    int32_t tile_depth;
    kiln_matrix_core core;
} kiln_matrix_tuning;

/* One spatial axis of the image.
 *
 * Whether a tap of a window lies inside the image is found for all axes by one addition. The window
 * and the tap each make a word, their bounds. In it every padded axis has two fields, each with a
 * guard bit above it, and the sum has the first guard set if the tap is at or past the image's
 * start, and the second if it is before its end. */
typedef struct kiln_window_axis {
    kiln_divisor dilation;
    int32_t length, stride, taps;
    uint32_t guard;               /* of a field that starts at bit 0 */
    uint32_t low_unit, high_unit; /* the fields' lowest bits, or 0 on an axis with no padding */
    int64_t stride_bytes;
} kiln_window_axis;

/* Two more guards, which a depth's and a place's word have unless they are past the end. */
#define KILN_PLACE_EXISTS 0x40000000U
#define KILN_DEPTH_EXISTS 0x80000000U

enum { KILN_MATRIX_RUN = 4 }; /* neighbouring columns that leave in one store */

/* A sum goes to the element at its row's offset plus its column's. */
typedef struct kiln_matrix_output {
    void *data;
    kiln_dtype dtype; /* the inputs', or f32 */
    bool accumulates;
    bool has_runs; /* each aligned run of columns is contiguous and aligned, or wholly outside */
} kiln_matrix_output;

#endif
