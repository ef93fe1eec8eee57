/* Convolution in its three directions. docs/convolution.md has the exact semantics and limits.
 *
 * Along each spatial axis, output o and tap t meet input i = o * stride - pad + t * dilation, and
 * there are zeros outside x. With `first` for the first channel of filter k's group:
 *
 *     y[n, k, o]          = sum over c and t of w[k, c, t] * x[n, first + c, i]
 *     dx[n, first + c, i] = sum over the group's k, and the o and t that meet i,
 *                           of w[k, c, t] * dy[n, k, o]
 *     dw[k, c, t]         = sum over n and o of dy[n, k, o] * x[n, first + c, i]
 *
 * The three descriptors have the same form:
 *
 * - Their tensors have rank 3, 4 or 5. x and dx are N, C, input; y and dy are N, K, output; w and
 *   dw are K, C / groups, window.
 * - The two inputs are both f16, bf16 or f32. The result has their type, or is f32.
 * - Entry 0 of each array is for the tensors' axis 2. Entries past the last axis are ignored.
 * - A stride, a dilation or `groups` of 0 stands for 1. `groups` divides C and K.
 * - `pads` are the zeros before x, and `pads_end` those after it.
 * - `accumulate` is 0 to overwrite the result, or 1 to add to it.
 * - `math` is a kiln_math.
 * - `fusion` is optional; see kiln/fusion.h. A plan keeps no pointer into it.
 *
 * Buffers are device pointers, and the result may overlap neither input. A plan function's
 * `options` may be NULL. A run enqueues the work and returns: it allocates nothing, and can be
 * captured in a graph. */
#ifndef KILN_CONV_H
#define KILN_CONV_H

#include <kiln/fusion.h>
#include <kiln/plan.h>
#include <kiln/tensor.h>

#define KILN_CONV_MAX_AXES 3

/* How f32 inputs are multiplied. It has no effect on other types. */
typedef enum kiln_math {
    KILN_MATH_EXACT = 0,
    KILN_MATH_TF32 = 1 /* they may be rounded to 11 significant bits first */
} kiln_math;

typedef struct kiln_conv_fwd_desc {
    size_t size;
    kiln_tensor x, w, y;
    int64_t strides[KILN_CONV_MAX_AXES];
    int64_t dilations[KILN_CONV_MAX_AXES];
    int64_t pads[KILN_CONV_MAX_AXES];
    int64_t pads_end[KILN_CONV_MAX_AXES];
    int64_t groups;
    int64_t accumulate;
    int64_t math;
    const kiln_fusion *fusion;
} kiln_conv_fwd_desc;

typedef struct kiln_conv_fwd_buffers {
    size_t size;
    const void *x, *w;
    void *y;
    const kiln_fusion_buffers *fusion;
} kiln_conv_fwd_buffers;

KILN_API const kiln_operation *kiln_conv_fwd_operation(void);

KILN_API kiln_status kiln_conv_fwd_plan(const kiln_conv_fwd_desc *desc,
                                        const kiln_plan_options *options, kiln_plan **plan);

KILN_API kiln_status kiln_conv_fwd_run(const kiln_plan *plan, const kiln_conv_fwd_buffers *buffers,
                                       void *workspace, size_t workspace_bytes, kiln_stream stream);

/* The data gradient is also a transposed convolution of dy, whose output padding follows from dx's
 * lengths. Elements of dx that no window covers are written as 0. */
typedef struct kiln_conv_bwd_data_desc {
    size_t size;
    kiln_tensor dy, w, dx;
    int64_t strides[KILN_CONV_MAX_AXES];
    int64_t dilations[KILN_CONV_MAX_AXES];
    int64_t pads[KILN_CONV_MAX_AXES];
    int64_t pads_end[KILN_CONV_MAX_AXES];
    int64_t groups;
    int64_t accumulate;
    int64_t math;
    const kiln_fusion *fusion;
} kiln_conv_bwd_data_desc;

typedef struct kiln_conv_bwd_data_buffers {
    size_t size;
    const void *dy, *w;
    void *dx;
    const kiln_fusion_buffers *fusion;
} kiln_conv_bwd_data_buffers;

KILN_API const kiln_operation *kiln_conv_bwd_data_operation(void);

KILN_API kiln_status kiln_conv_bwd_data_plan(const kiln_conv_bwd_data_desc *desc,
                                             const kiln_plan_options *options, kiln_plan **plan);

KILN_API kiln_status kiln_conv_bwd_data_run(const kiln_plan *plan,
                                            const kiln_conv_bwd_data_buffers *buffers,
                                            void *workspace, size_t workspace_bytes,
                                            kiln_stream stream);

typedef struct kiln_conv_bwd_weight_desc {
    size_t size;
    kiln_tensor x, dy, dw;
    int64_t strides[KILN_CONV_MAX_AXES];
    int64_t dilations[KILN_CONV_MAX_AXES];
    int64_t pads[KILN_CONV_MAX_AXES];
    int64_t pads_end[KILN_CONV_MAX_AXES];
    int64_t groups;
    int64_t accumulate;
    int64_t math;
    const kiln_fusion *fusion;
} kiln_conv_bwd_weight_desc;

typedef struct kiln_conv_bwd_weight_buffers {
    size_t size;
    const void *x, *dy;
    void *dw;
    const kiln_fusion_buffers *fusion;
} kiln_conv_bwd_weight_buffers;

KILN_API const kiln_operation *kiln_conv_bwd_weight_operation(void);

KILN_API kiln_status kiln_conv_bwd_weight_plan(const kiln_conv_bwd_weight_desc *desc,
                                               const kiln_plan_options *options, kiln_plan **plan);

KILN_API kiln_status kiln_conv_bwd_weight_run(const kiln_plan *plan,
                                              const kiln_conv_bwd_weight_buffers *buffers,
                                              void *workspace, size_t workspace_bytes,
                                              kiln_stream stream);

#endif
