/* What a convolution's kernel is told of the functions before and after it, and of the result's
 * statistics. templates/conv_fusion/ has the device side, and prologue.h and epilogue.h the host's.
 */
#ifndef KILN_CONV_FUSION_ARGS_H
#define KILN_CONV_FUSION_ARGS_H

#include "core/function.h"

#include <kiln/tensor.h>
#include <stdbool.h>

/* A function's inputs after the first, which is the convolution's own. */
enum { KILN_FURTHER_INPUTS = KILN_MAX_INPUTS - 1 };

typedef struct kiln_prologue_args {
    bool applies;
    int32_t choice;                                   /* of the function */
    const float *channel_inputs[KILN_FURTHER_INPUTS]; /* packed; those that it lacks are NULL */
    float scalars[KILN_MAX_SCALARS];
} kiln_prologue_args;

/* Some of one channel's values: their number, and the sums of d = value - center and of d * d. */
typedef struct kiln_tally_part {
    float count, center, sum, squares;
} kiln_tally_part;

typedef struct kiln_epilogue_args {
    bool applies;
    int32_t choice; /* of the function */
    /* One further input may be whole, with the result's type, strides and alignment. It may be the
     * result itself. */
    int32_t whole_input; /* its number, or -1 */
    const void *whole;
    /* The others have a value for each channel, packed. The rest of these are NULL. */
    const void *channel_inputs[KILN_FURTHER_INPUTS];
    kiln_dtype channel_dtypes[KILN_FURTHER_INPUTS];
    float scalars[KILN_MAX_SCALARS];

    /* [channel][part], or NULL without statistics. The kernel writes every one. A part may have no
     * values, unless it is a channel's first. */
    kiln_tally_part *tallies;
    int32_t parts;
} kiln_epilogue_args;

enum { KILN_TALLIES_THREADS = 128 };

/* Of the kernel that merges the parts, with a block for each channel. */
typedef struct kiln_tallies_args {
    const kiln_tally_part *tallies;
    int32_t parts;
    float *mean, *variance;
    int64_t mean_stride, variance_stride;
} kiln_tallies_args;

#endif
