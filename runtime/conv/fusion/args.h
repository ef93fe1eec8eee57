/* What a convolution's kernel is told of the functions before and after it, and of the result's
 * statistics. templates/conv_fusion/ has the device side, and prologue.h and epilogue.h the host's.
 */
#ifndef KILN_CONV_FUSION_ARGS_H
#define KILN_CONV_FUSION_ARGS_H

#include "core/function.h"

#include <kiln/tensor.h>
#include <stdbool.h>

/* A function's operands after its first input and output, which are the convolution's own. */
enum { KILN_FURTHER_INPUTS = KILN_MAX_INPUTS - 1, KILN_FURTHER_OUTPUTS = KILN_MAX_OUTPUTS - 1 };

enum { KILN_MOST_WHOLE_INPUTS = 3 }; /* of a compiled epilogue */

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
    /* A few further inputs in a row may be whole, with the result's type, strides and alignment.
     * One may be the result itself. */
    int32_t whole_input; /* the first one's number, or -1 */
    int32_t whole_count;
    const void *wholes[KILN_MOST_WHOLE_INPUTS];
    /* The others have a value for each channel, packed. The rest of these are NULL. */
    const void *channel_inputs[KILN_FURTHER_INPUTS];
    kiln_dtype channel_dtypes[KILN_FURTHER_INPUTS];
    float scalars[KILN_MAX_SCALARS];

    /* [channel][part], or NULL without statistics. The kernel writes every one. A part may have no
     * values, unless it is a channel's first. */
    kiln_tally_part *tallies;
    /* [channel][further output][part], or NULL unless those outputs are summed for each channel. */
    float *totals;
    int32_t summed_outputs;
    int32_t parts;
} kiln_epilogue_args;

enum { KILN_TALLIES_THREADS = 128 };

/* Of the kernels that merge the parts, with a block for each channel. */
typedef struct kiln_merge_parts_args {
    const void *source; /* the tallies or the totals */
    int32_t parts;
    int32_t output_count;
    float *outputs[KILN_FURTHER_OUTPUTS]; /* the mean and the variance, or the sums */
    int64_t strides[KILN_FURTHER_OUTPUTS];
} kiln_merge_parts_args;

#endif
