/* A weight gradient's problem in one form for all ranks, with the facts that algorithms ask. */
#ifndef KILN_CONV_PROBLEM_H
#define KILN_CONV_PROBLEM_H

#include "conv/args.h"
#include "core/algorithm.h"

#include <kiln/conv.h>

typedef struct kiln_conv_layout {
    bool is_channels_last; /* the channel stride is 1, and the others are positive */
    bool is_packed;        /* channels-last, with no gap anywhere */
    /* The largest power of two up to 16 that divides a pixel's bytes, all groups counted, and the
     * distance in bytes between any two pixels. */
    int32_t vector_bytes;
    int64_t span; /* elements from the first to the last, both counted */
} kiln_conv_layout;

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
} kiln_conv_problem;

static inline const kiln_conv_problem *kiln_conv_problem_of(const kiln_request *request) {
    return (const kiln_conv_problem *)request->problem;
}

/* Fills in all but `common`, from that and a checked descriptor without zeros for defaults. */
void kiln_conv_describe(kiln_conv_problem *problem, const kiln_conv_bwd_weight_desc *desc);

/* Works out everything from `is_empty` on, from the fields before it. */
void kiln_conv_find_facts(kiln_conv_problem *problem);

#endif
