/* Batch normalisation. docs/batchnorm.md has the exact semantics and limits. */
#ifndef KILN_BATCHNORM_H
#define KILN_BATCHNORM_H

#include <kiln/plan.h>
#include <kiln/tensor.h>

typedef enum kiln_batchnorm_stats {
    KILN_STATS_SAVED = 0, /* mean and inv_std are inputs */
    KILN_STATS_RECOMPUTE =
        1 /* they come from x and epsilon; their tensors and buffers are ignored */
} kiln_batchnorm_stats;

/* With M values reduced for each channel and xh = (x - mean) * inv_std:
 *
 *     dbias  = sum(dy)
 *     dscale = sum(dy * xh)
 *     dx     = scale * inv_std * (dy - dbias / M - xh * dscale / M)
 */
typedef struct kiln_batchnorm_bwd_desc {
    size_t size;
    /* Rank 2 to 5, with equal lengths. dx has dy's type, which is x's or, for 16-bit x, f32. */
    kiln_tensor x, dy, dx;
    /* x's shape without the reduced axes. Each is of x's type or, for 16-bit x, f32. */
    kiln_tensor scale, mean, inv_std, dscale, dbias;
    /* Bit i reduces axis i. 0 reduces every axis but 1, which is spatial batchnorm. */
    uint32_t reduce_axes;
    kiln_batchnorm_stats stats;
    /* Added to the biased variance by KILN_STATS_RECOMPUTE. Used as given, 0 included. */
    double epsilon;
} kiln_batchnorm_bwd_desc;

/* Device pointers. dx may be dy when their strides are equal; no other output may overlap anything.
 */
typedef struct kiln_batchnorm_bwd_buffers {
    size_t size;
    const void *x, *dy, *scale, *mean, *inv_std;
    void *dx, *dscale, *dbias;
} kiln_batchnorm_bwd_buffers;

KILN_API const kiln_operation *kiln_batchnorm_bwd_operation(void);

/* `options` may be NULL. */
KILN_API kiln_status kiln_batchnorm_bwd_plan(const kiln_batchnorm_bwd_desc *desc,
                                             const kiln_plan_options *options, kiln_plan **plan);

/* Enqueues the work and returns. It allocates nothing and can be captured in a graph. */
KILN_API kiln_status kiln_batchnorm_bwd_run(const kiln_plan *plan,
                                            const kiln_batchnorm_bwd_buffers *buffers,
                                            void *workspace, size_t workspace_bytes,
                                            kiln_stream stream);

#endif
