/* Group and layer normalization, and with them instance and RMS norm. docs/norms.md has more.
 *
 *     y = activation((x - mean) * inv_std * scale + bias + residual)
 *     inv_std = 1 / sqrt(variance + epsilon), with the biased variance of x's group
 *
 *                 a group is                           scale and bias      mean and inv_std
 *     group norm  C / groups channels of one sample    C                   N, groups
 *     layer norm  all of the reduced axes              the reduced axes    the other axes
 *
 * x has rank 2 to 5 and a floating type. y, residual and the gradients dy, dx and dresidual have
 * its shape. Every tensor has its own strides. With f64 x all are f64. Otherwise mean and inv_std
 * are f32, and each of the others is f16, bf16 or f32. Leave an optional tensor zeroed to omit it.
 */
#ifndef KILN_NORM_H
#define KILN_NORM_H

#include <kiln/plan.h>
#include <kiln/tensor.h>

typedef enum kiln_norm_kind {
    KILN_NORM_CENTERED = 0,
    KILN_NORM_RMS = 1 /* the mean is taken to be 0, and its tensor must be omitted */
} kiln_norm_kind;

typedef struct kiln_norm_fwd_desc {
    size_t size;
    kiln_tensor x, y;
    kiln_tensor scale, bias, residual; /* optional inputs */
    kiln_tensor mean, inv_std;         /* optional outputs, for the backward pass */
    int64_t groups;       /* group norm only: it must divide C; C gives instance norm */
    uint32_t reduce_axes; /* layer norm only: a bit for each axis; 0 is the last axis */
    kiln_norm_kind kind;
    const char *activation; /* a function of the catalog with one input and one output, or NULL */
    double epsilon;         /* positive; 1e-5 is usual */
} kiln_norm_fwd_desc;

/* Device pointers. y may be x or residual, given the same strides and element size. */
typedef struct kiln_norm_fwd_buffers {
    size_t size;
    const void *x, *scale, *bias, *residual;
    void *y, *mean, *inv_std;
} kiln_norm_fwd_buffers;

/* The settings and the optional inputs are those of the forward pass, whose statistics this takes.
 * bias and residual are read only if there is an activation. */
typedef struct kiln_norm_bwd_desc {
    size_t size;
    kiln_tensor x, dy, dx;
    kiln_tensor mean, inv_std;
    kiln_tensor scale, bias, residual;    /* optional inputs */
    kiln_tensor dscale, dbias, dresidual; /* optional outputs */
    int64_t groups;
    uint32_t reduce_axes;
    kiln_norm_kind kind;
    const char *activation;
} kiln_norm_bwd_desc;

/* Device pointers. dx may be dy or x, given the same strides and element size. */
typedef struct kiln_norm_bwd_buffers {
    size_t size;
    const void *x, *dy, *mean, *inv_std, *scale, *bias, *residual;
    void *dx, *dscale, *dbias, *dresidual;
} kiln_norm_bwd_buffers;

KILN_API const kiln_operation *kiln_groupnorm_fwd_operation(void);
KILN_API const kiln_operation *kiln_groupnorm_bwd_operation(void);
KILN_API const kiln_operation *kiln_layernorm_fwd_operation(void);
KILN_API const kiln_operation *kiln_layernorm_bwd_operation(void);

/* `options` may be NULL. The plan keeps no pointer into `desc`. */
KILN_API kiln_status kiln_groupnorm_fwd_plan(const kiln_norm_fwd_desc *desc,
                                             const kiln_plan_options *options, kiln_plan **plan);
KILN_API kiln_status kiln_groupnorm_bwd_plan(const kiln_norm_bwd_desc *desc,
                                             const kiln_plan_options *options, kiln_plan **plan);
KILN_API kiln_status kiln_layernorm_fwd_plan(const kiln_norm_fwd_desc *desc,
                                             const kiln_plan_options *options, kiln_plan **plan);
KILN_API kiln_status kiln_layernorm_bwd_plan(const kiln_norm_bwd_desc *desc,
                                             const kiln_plan_options *options, kiln_plan **plan);

/* These enqueue the work and return. They allocate nothing and can be captured in a graph. */
KILN_API kiln_status kiln_groupnorm_fwd_run(const kiln_plan *plan,
                                            const kiln_norm_fwd_buffers *buffers, void *workspace,
                                            size_t workspace_bytes, kiln_stream stream);
KILN_API kiln_status kiln_groupnorm_bwd_run(const kiln_plan *plan,
                                            const kiln_norm_bwd_buffers *buffers, void *workspace,
                                            size_t workspace_bytes, kiln_stream stream);
KILN_API kiln_status kiln_layernorm_fwd_run(const kiln_plan *plan,
                                            const kiln_norm_fwd_buffers *buffers, void *workspace,
                                            size_t workspace_bytes, kiln_stream stream);
KILN_API kiln_status kiln_layernorm_bwd_run(const kiln_plan *plan,
                                            const kiln_norm_bwd_buffers *buffers, void *workspace,
                                            size_t workspace_bytes, kiln_stream stream);

#endif
