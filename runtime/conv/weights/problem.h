/* A weight gradient's problem in one form for all ranks, with the facts that algorithms ask. */
#ifndef KILN_CONV_WEIGHTS_PROBLEM_H
#define KILN_CONV_WEIGHTS_PROBLEM_H

#include "conv/layer.h"
#include "core/algorithm.h"

typedef struct kiln_conv_problem {
    kiln_problem common;
    kiln_conv_layer layer; /* from which a frame describes another problem */
    kiln_conv_shape shape;
    kiln_dtype dtype, dw_dtype;
    int32_t element_bytes; /* of x and dy */
    bool accumulates, allows_tf32;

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

/* Checks the layer and fills a zeroed problem, all but its frames. */
kiln_status kiln_conv_describe(kiln_conv_problem *problem, const kiln_conv_layer *layer);

/* Refuses an empty problem, and inputs in another layout. Frames then offer copies of those. */
bool kiln_conv_check_channels_last(const kiln_request *request);

#endif
