/* Convolution. docs/convolution.md has the exact semantics and limits. */
#ifndef KILN_CONV_H
#define KILN_CONV_H

#include <kiln/plan.h>
#include <kiln/tensor.h>

#define KILN_CONV_MAX_AXES 3

/* The gradient of a convolution's weights. Along each spatial axis, with zeros outside x:
 *
 *     dw[k, c, tap] = sum over n and o of dy[n, k, o] * x[n, first + c, i]
 *     i = o * stride - pad + tap * dilation
 *
 * where `first` is the first channel of filter k's group. */
typedef struct kiln_conv_bwd_weight_desc {
    size_t size;
    /* All of rank 3, 4 or 5: x is N, C, input; dy is N, K, output; dw is K, C / groups, window.
     * x and dy are both f16, bf16 or f32. dw has their type, or is f32. */
    kiln_tensor x, dy, dw;
    /* Entry 0 is for the tensors' axis 2. Entries past the last axis are ignored. */
    int64_t strides[KILN_CONV_MAX_AXES];   /* at least 1 */
    int64_t dilations[KILN_CONV_MAX_AXES]; /* 0 stands for 1 */
    int64_t pads[KILN_CONV_MAX_AXES];      /* zeros before x */
    int64_t pads_end[KILN_CONV_MAX_AXES];  /* zeros after x */
    int64_t groups;                        /* divides C and K; 0 stands for 1 */
    int64_t accumulate;                    /* 0 overwrites dw, and 1 adds to it */
} kiln_conv_bwd_weight_desc;

/* Device pointers. dw may overlap neither input. */
typedef struct kiln_conv_bwd_weight_buffers {
    size_t size;
    const void *x, *dy;
    void *dw;
} kiln_conv_bwd_weight_buffers;

KILN_API const kiln_operation *kiln_conv_bwd_weight_operation(void);

/* `options` may be NULL. */
KILN_API kiln_status kiln_conv_bwd_weight_plan(const kiln_conv_bwd_weight_desc *desc,
                                               const kiln_plan_options *options, kiln_plan **plan);

/* Enqueues the work and returns. It allocates nothing and can be captured in a graph. */
KILN_API kiln_status kiln_conv_bwd_weight_run(const kiln_plan *plan,
                                              const kiln_conv_bwd_weight_buffers *buffers,
                                              void *workspace, size_t workspace_bytes,
                                              kiln_stream stream);

#endif
