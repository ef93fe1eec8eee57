/* A weight gradient's problem in one form for all ranks, with the facts that algorithms ask. */
#ifndef KILN_CONV_WEIGHTS_PROBLEM_H
#define KILN_CONV_WEIGHTS_PROBLEM_H

#include "conv/args.h"
#include "core/algorithm.h"

#include <kiln/conv.h>

typedef struct kiln_conv_layout {
    bool is_channels_last; /* the channel stride is 1, and the others are positive */
    bool is_packed;        /* channels-last, with no gap anywhere */
    bool is_copy; /* in the workspace, and so aligned to 16 bytes whatever the request says */
    /* The largest power of two up to 16 that divides a pixel's bytes, all groups counted, and the
     * distance in bytes between any two pixels. */
    int32_t vector_bytes;
    int64_t span; /* elements from the first to the last, both counted */
} kiln_conv_layout;

typedef struct kiln_conv_repackings kiln_conv_repackings;

/* Algorithms read `shape` and the facts below it, and not the tensors in `common`: a problem whose
 * inputs are repacked differs from the caller's only here. */
typedef struct kiln_conv_problem {
    kiln_problem common;
    kiln_conv_shape shape;
    kiln_dtype dtype, dw_dtype;
    int32_t element_bytes; /* of x and dy */
    bool accumulates;

    bool is_empty;     /* x, dy or dw has no elements */
    bool is_pointwise; /* one tap, and output o meets input o */
    kiln_conv_layout x, dy, dw;
    int64_t sums; /* filters of all groups, times taps, times channels */
    double flops;
    double input_bytes; /* of dy, and about those of x that the windows touch */

    kiln_conv_repackings *repackings; /* see channels_last.h */
} kiln_conv_problem;

static inline const kiln_conv_problem *kiln_conv_problem_of(const kiln_request *request) {
    return (const kiln_conv_problem *)request->problem;
}

/* Fills in the shape, types and facts, from `common` and a checked descriptor with no defaults. */
void kiln_conv_describe(kiln_conv_problem *problem, const kiln_conv_bwd_weight_desc *desc);

/* Works out the facts from `is_empty` to `input_bytes`, from the fields before it. */
void kiln_conv_find_facts(kiln_conv_problem *problem);

#endif
