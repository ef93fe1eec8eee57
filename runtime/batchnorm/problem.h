/* A batchnorm problem with its axes sorted into those that are kept and those that are reduced. */
#ifndef KILN_BATCHNORM_PROBLEM_H
#define KILN_BATCHNORM_PROBLEM_H

#include "batchnorm/args.h"
#include "core/problem.h"

typedef struct kiln_batchnorm_problem {
    kiln_problem common;
    kiln_batchnorm_stats stats;
    kiln_batchnorm_batch batch;
    kiln_batchnorm_part part; /* of a child; the halves are chosen by each run */
    double epsilon, momentum;
    bool has_residual; /* or its gradient */
    kiln_batchnorm_axes kept, reduced;
    int64_t channels;
    int64_t values;                          /* in each channel */
    int64_t sample_offsets[KILN_BN_SAMPLES]; /* in x, from a channel's first value */

    /* Whether the data operands are all [outer][channel][inner] with inner contiguous, and each
     * laid out like its twin. */
    bool is_regular;
    int64_t outer, inner;
    int64_t outer_strides[KILN_BN_WALKED_OPERANDS];
    int64_t channel_strides[KILN_BN_WALKED_OPERANDS];

    bool has_spacings; /* whether these can describe all parameters */
    kiln_batchnorm_spacing spacings[KILN_BN_OPERANDS];
} kiln_batchnorm_problem;

/* Fills in everything from `kept` on, from the operands. */
void kiln_batchnorm_sort_axes(kiln_batchnorm_problem *problem, uint32_t reduce_axes);

#endif
