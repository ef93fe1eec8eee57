/* The kernel that adds a split's partial sums into dw. All instances share it. */
#ifndef KILN_CONV_WEIGHTS_SPLIT_MERGE_H
#define KILN_CONV_WEIGHTS_SPLIT_MERGE_H

#include "conv/args.h"
#include "core/divisor.h"
#include "core/instance.h"

#include <stdbool.h>

enum {
    KILN_CONV_MERGE_THREADS = 256,
    KILN_CONV_MERGE_VECTOR = 4, /* sums in a column, which a thread loads at once */
    KILN_CONV_MERGE_DEPTH = 8,  /* loads that a thread has in flight */
    KILN_CONV_MERGE_AXES = 5
};

typedef struct kiln_conv_merge_axis {
    kiln_divisor length;
    int64_t stride; /* in dw */
} kiln_conv_merge_axis;

typedef struct kiln_conv_merge_args {
    const float *partials;
    void *dw;
    kiln_dtype dtype;
    bool accumulates;
    bool stores_vectors; /* dw is laid out as a partial, in whole and aligned columns */
    int32_t parts;
    int32_t sums, part_stride;
    int32_t column_shift; /* a block takes 2 to this power of columns */
    /* Where dw has its taps fast and a partial has not, neighbouring threads take the same channels
     * at neighbouring taps, so that their stores share sectors. Otherwise both are 1. */
    kiln_divisor taps, tap_columns;
    int32_t axis_count;
    kiln_conv_merge_axis axes[KILN_CONV_MERGE_AXES]; /* fastest first */
} kiln_conv_merge_args;

/* For the merge that also redoes the sums that are NaN. */
typedef struct kiln_conv_redo_args {
    kiln_conv_merge_args merge;
    kiln_conv_inputs inputs;
    kiln_dtype dtype; /* of the inputs */
} kiln_conv_redo_args;

#ifndef __cplusplus
extern const kiln_kernel kiln_conv_merge_kernel, kiln_conv_merge_and_redo_kernel;
#endif

#endif
