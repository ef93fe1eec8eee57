/* What can be fused into a convolution of any direction: functions of the catalog before and after
 * it, and sums for each channel. docs/fusion.md has the exact semantics.
 *
 * Further operands are f16, bf16 or f32, with any strides. Each has the lengths of the tensor that
 * its function is applied to, or else rank 1 and a value for each channel: for each index of axis
 * 1, or of axis 0 in w and dw. */
#ifndef KILN_FUSION_H
#define KILN_FUSION_H

#include <kiln/function.h>
#include <kiln/tensor.h>

/* The function's first input and first output are the convolution's own, and are not listed. */
typedef struct kiln_fused_function {
    const char *function; /* NULL for none */
    const kiln_tensor *inputs;
    size_t input_count;
    /* Only after a convolution. One of rank 1 is f32, and gets the output's sum for each channel.
     */
    const kiln_tensor *outputs;
    size_t output_count;
} kiln_fused_function;

typedef struct kiln_fusion {
    size_t size;
    /* Of the descriptor's first and second input. The value is rounded to that input's type, and
     * padding stays zero. */
    kiln_fused_function before[2];
    /* Of the f32 sum, which with `accumulate` includes the old result. It is rounded once. */
    kiln_fused_function after;
    /* Optional, both or neither: f32, for each channel of the result as it is stored. The variance
     * is biased. */
    kiln_tensor mean, variance;
} kiln_fusion;

/* The arrays are in host memory and are read before the run returns. */
typedef struct kiln_fused_buffers {
    const void *const *inputs;
    void *const *outputs;
    /* Optional, in any order. A scalar that is not here has its default from the catalog. */
    const kiln_scalar *scalars;
    size_t scalar_count;
} kiln_fused_buffers;

/* The result and the further outputs may each be an input of the function after, if that has the
 * same strides and element size and is read nowhere else. They may overlap nothing else. */
typedef struct kiln_fusion_buffers {
    size_t size;
    kiln_fused_buffers before[2], after;
    void *mean, *variance;
} kiln_fusion_buffers;

#endif
