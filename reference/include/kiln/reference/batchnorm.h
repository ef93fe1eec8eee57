#ifndef KILN_REFERENCE_BATCHNORM_H
#define KILN_REFERENCE_BATCHNORM_H

#include <kiln/batchnorm.h>
#include <kiln/reference/base.h>

/* Outputs point to kiln_reference_value, and those of the running statistics start as the old ones.
 * x is taken for the whole batch, and `sums` is not used. These fail only for lack of memory. */
KILN_API kiln_status kiln_reference_batchnorm_fwd(const kiln_batchnorm_fwd_desc *desc,
                                                  const kiln_batchnorm_fwd_buffers *buffers);
KILN_API kiln_status kiln_reference_batchnorm_infer(const kiln_batchnorm_infer_desc *desc,
                                                    const kiln_batchnorm_infer_buffers *buffers);
KILN_API kiln_status kiln_reference_batchnorm_bwd(const kiln_batchnorm_bwd_desc *desc,
                                                  const kiln_batchnorm_bwd_buffers *buffers);

/* What a forward pass would save for x, in the types and strides of desc->mean and desc->inv_std.
 * Either may be NULL. */
KILN_API kiln_status kiln_reference_batchnorm_statistics(const kiln_batchnorm_bwd_desc *desc,
                                                         const void *x, void *mean, void *inv_std);

#endif
