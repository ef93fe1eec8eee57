/* Batch normalisation. docs/batchnorm.md has the exact semantics and limits.
 *
 * Data operands have rank 2 to 5 and equal lengths. Per-channel operands have x's shape without the
 * reduced axes. Every operand has x's type or, for 16-bit x, f32. Buffers are device pointers.
 * A run enqueues its work and returns; it allocates nothing and can be captured in a graph. */
#ifndef KILN_BATCHNORM_H
#define KILN_BATCHNORM_H

#include <kiln/function.h>
#include <kiln/plan.h>
#include <kiln/tensor.h>

/* A descriptor's `function` offers more. */
typedef enum kiln_batchnorm_activation {
    KILN_BATCHNORM_IDENTITY = 0,
    KILN_BATCHNORM_RELU = 1 /* y = max(y, 0), and dy counts as 0 where y <= 0; NaN passes */
} kiln_batchnorm_activation;

typedef enum kiln_batchnorm_batch {
    KILN_BATCHNORM_LOCAL = 0,         /* x is the whole batch: use *_run */
    KILN_BATCHNORM_ACROSS_DEVICES = 1 /* x is this device's share, even none: use *_run_half */
} kiln_batchnorm_batch;

/* Between the halves, the caller adds up all devices' `sums`, element by element: an all-reduce.
 * Both halves take all the buffers. The workspace need not survive from one to the other. */
typedef enum kiln_batchnorm_half {
    KILN_BATCHNORM_FIRST_HALF = 1, /* writes this device's sums */
    KILN_BATCHNORM_SECOND_HALF = 2 /* reads the whole batch's, and writes the outputs */
} kiln_batchnorm_half;

/* `sums` holds this many doubles for each channel. What they are is the library's business. */
enum { KILN_BATCHNORM_FWD_SUMS = 6, KILN_BATCHNORM_BWD_SUMS = 3 };

/* The forward pass of training. With M values reduced for each channel:
 *
 *     mean         = sum(x) / M
 *     variance     = sum((x - mean)^2) / M
 *     inv_std      = 1 / sqrt(variance + epsilon)
 *     y            = (x - mean) * inv_std * scale + bias
 *     running_mean = (1 - momentum) * running_mean + momentum * mean
 *     running_var  = (1 - momentum) * running_var + momentum * variance * M / max(M - 1, 1)
 */
typedef struct kiln_batchnorm_fwd_desc {
    size_t size;
    kiln_tensor x, y;
    kiln_tensor scale, bias;
    /* Each is optional. */
    kiln_tensor mean, inv_std, running_mean, running_var;
    /* Bit i reduces axis i. 0 reduces every axis but 1, which is spatial batchnorm. */
    uint32_t reduce_axes;
    kiln_batchnorm_activation activation;
    kiln_batchnorm_batch batch;
    /* Both are used as given. Epsilon must be above 0, and the momentum from 0 to 1. */
    double epsilon, momentum;
    /* Instead of `activation`: any function with one input and one output, from kiln_function_find.
     */
    const kiln_function *function;
    kiln_tensor residual; /* optional, of y's type: y = activation(y + residual) */
} kiln_batchnorm_fwd_desc;

/* y may be x or the residual when their types and strides are equal; no other output may overlap
 * anything. */
typedef struct kiln_batchnorm_fwd_buffers {
    size_t size;
    const void *x, *scale, *bias;
    void *y, *mean, *inv_std, *running_mean, *running_var;
    double *sums; /* across devices only */
    const void *residual;
} kiln_batchnorm_fwd_buffers;

KILN_API const kiln_operation *kiln_batchnorm_fwd_operation(void);

/* `options` may be NULL. */
KILN_API kiln_status kiln_batchnorm_fwd_plan(const kiln_batchnorm_fwd_desc *desc,
                                             const kiln_plan_options *options, kiln_plan **plan);

KILN_API kiln_status kiln_batchnorm_fwd_run(const kiln_plan *plan,
                                            const kiln_batchnorm_fwd_buffers *buffers,
                                            void *workspace, size_t workspace_bytes,
                                            kiln_stream stream);

KILN_API kiln_status kiln_batchnorm_fwd_run_half(const kiln_plan *plan, kiln_batchnorm_half half,
                                                 const kiln_batchnorm_fwd_buffers *buffers,
                                                 void *workspace, size_t workspace_bytes,
                                                 kiln_stream stream);

/* Inference: y = (x - running_mean) / sqrt(running_var + epsilon) * scale + bias. */
typedef struct kiln_batchnorm_infer_desc {
    size_t size;
    kiln_tensor x, y;
    kiln_tensor scale, bias, running_mean, running_var;
    uint32_t reduce_axes; /* the axes that the per-channel operands lack, as in training */
    kiln_batchnorm_activation activation;
    double epsilon;
    /* Instead of `activation`: any function with one input and one output, from kiln_function_find.
     */
    const kiln_function *function;
    kiln_tensor residual; /* optional, of y's type: y = activation(y + residual) */
} kiln_batchnorm_infer_desc;

/* y may be x or the residual when their types and strides are equal, and overlaps nothing else. */
typedef struct kiln_batchnorm_infer_buffers {
    size_t size;
    const void *x, *scale, *bias, *running_mean, *running_var;
    void *y;
    const void *residual;
} kiln_batchnorm_infer_buffers;

KILN_API const kiln_operation *kiln_batchnorm_infer_operation(void);

KILN_API kiln_status kiln_batchnorm_infer_plan(const kiln_batchnorm_infer_desc *desc,
                                               const kiln_plan_options *options, kiln_plan **plan);

KILN_API kiln_status kiln_batchnorm_infer_run(const kiln_plan *plan,
                                              const kiln_batchnorm_infer_buffers *buffers,
                                              void *workspace, size_t workspace_bytes,
                                              kiln_stream stream);

typedef enum kiln_batchnorm_stats {
    /* mean and inv_std are inputs. */
    KILN_STATS_SAVED = 0,
    /* They come from x and epsilon, and their tensors and buffers are ignored. Not across devices.
     */
    KILN_STATS_RECOMPUTE = 1
} kiln_batchnorm_stats;

/* The backward pass. With xh = (x - mean) * inv_std:
 *
 *     dbias  = sum(dy)
 *     dscale = sum(dy * xh)
 *     dx     = scale * inv_std * (dy - dbias / M - xh * dscale / M)
 *
 * Across devices, the first half writes this device's share of dscale and dbias, and the second the
 * whole batch's. To keep both, give the halves different buffers for them. */
typedef struct kiln_batchnorm_bwd_desc {
    size_t size;
    kiln_tensor x, dy, dx; /* dx has dy's type */
    kiln_tensor scale, mean, inv_std, dscale, dbias;
    /* Bit i reduces axis i. 0 reduces every axis but 1, which is spatial batchnorm. */
    uint32_t reduce_axes;
    kiln_batchnorm_stats stats;
    /* Added to the biased variance by KILN_STATS_RECOMPUTE. Give the forward pass's; with 0, a
     * constant channel gets an inv_std of 0. */
    double epsilon;
    /* Only with an activation: y is worked out again from x, which is cheaper than reading it. */
    kiln_tensor bias;
    kiln_batchnorm_activation activation;
    kiln_batchnorm_batch batch;
    const kiln_function *function; /* as in the forward pass */
    /* Each optional, of dy's type. dresidual is dy taken back through the activation. */
    kiln_tensor residual, dresidual;
} kiln_batchnorm_bwd_desc;

/* With equal strides, dx may be dy, and dresidual may be dy or the residual; no other output may
 * overlap anything. */
typedef struct kiln_batchnorm_bwd_buffers {
    size_t size;
    const void *x, *dy, *scale, *mean, *inv_std;
    void *dx, *dscale, *dbias;
    const void *bias; /* with an activation only */
    double *sums;     /* across devices only */
    const void *residual;
    void *dresidual;
} kiln_batchnorm_bwd_buffers;

KILN_API const kiln_operation *kiln_batchnorm_bwd_operation(void);

KILN_API kiln_status kiln_batchnorm_bwd_plan(const kiln_batchnorm_bwd_desc *desc,
                                             const kiln_plan_options *options, kiln_plan **plan);

KILN_API kiln_status kiln_batchnorm_bwd_run(const kiln_plan *plan,
                                            const kiln_batchnorm_bwd_buffers *buffers,
                                            void *workspace, size_t workspace_bytes,
                                            kiln_stream stream);

KILN_API kiln_status kiln_batchnorm_bwd_run_half(const kiln_plan *plan, kiln_batchnorm_half half,
                                                 const kiln_batchnorm_bwd_buffers *buffers,
                                                 void *workspace, size_t workspace_bytes,
                                                 kiln_stream stream);

#endif
