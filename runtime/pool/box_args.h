/* The arguments of the templates that give a block a box of results in shared memory: separable
 * and scatter. Results are y forward and dx backward, and sources are the other of the two. */
#ifndef KILN_POOL_BOX_ARGS_H
#define KILN_POOL_BOX_ARGS_H

#include "pool/args.h"

/* A box's sides. The first two are the middle and the last axis. */
enum { KILN_POOL_DOWN, KILN_POOL_ACROSS, KILN_POOL_DEEP, KILN_POOL_SIDES };

typedef struct kiln_pool_box_tuning {
    kiln_pool_mode mode; /* forward */
    int32_t run;         /* separable: results that a thread works out together */
    int32_t depth;       /* scatter: windows that a thread can hold */
} kiln_pool_box_tuning;

/* From the fastest, a number counts inner channels, places across, places down, and outer channels.
 * One kind of channel has one place. */
typedef struct kiln_pool_numbering {
    uint32_t count;
    kiln_divisor inner_channels, across, down;
} kiln_pool_numbering;

/* Here an item is a block's box. */
typedef struct kiln_pool_box_args {
    kiln_pool_lean_args lean;
    int32_t results[KILN_POOL_SIDES]; /* in a whole box */
    int32_t reaches[KILN_POOL_DEEP];  /* from a window's first tap to past its last */
    kiln_divisor dilations[KILN_POOL_DEEP];
} kiln_pool_box_args;

/* The box's sources in shared memory, as lines that are contiguous in global memory. */
typedef struct kiln_pool_image {
    int32_t start;
    int32_t steps[KILN_POOL_SIDES];      /* bytes */
    int32_t line_steps[KILN_POOL_SIDES]; /* the same within a line, and 0 from line to line */
    kiln_pool_numbering lines;
    kiln_divisor chunks; /* that a line may touch */
    int64_t operand_bytes;
} kiln_pool_image;

/* Shared memory holds the terms that the pass across leaves for the pass down, then backward the
 * weight of each row and column of windows, and then the image. Terms lie column by column, with
 * as many zeros around each as a window can hang over its ends. */
typedef struct kiln_pool_separable_args {
    kiln_pool_box_args box;
    kiln_pool_image image;
    kiln_pool_numbering runs[KILN_POOL_DEEP]; /* of each pass */
    int32_t terms, term_steps[KILN_POOL_SIDES];
    int32_t weights[KILN_POOL_DEEP];
    kiln_divisor image_steps[KILN_POOL_DEEP]; /* to find a winner's place from its address */
    uint32_t index_steps[KILN_POOL_DEEP];     /* what a step in x adds to an index */
} kiln_pool_separable_args;

enum { KILN_POOL_SCATTER_RUN = 4 };

/* Shared memory holds a sum for each of the box's elements. */
typedef struct kiln_pool_scatter_args {
    kiln_pool_box_args box;
    kiln_pool_numbering windows, elements; /* in runs down a column */
    kiln_divisor slice_runs;               /* of windows, for each tap on the first axis */
    uint32_t slice_dilation, slice_weight; /* the second is 0 for window indices */
    int32_t sum_steps[KILN_POOL_SIDES];
    uint32_t index_count; /* in a window or a slice, whichever the indices number */
    kiln_divisor index_row;
    int32_t spare_bits; /* 2^spare_bits exceeds the windows over one element */
} kiln_pool_scatter_args;

#endif
