#ifndef KILN_REFERENCE_NORM_H
#define KILN_REFERENCE_NORM_H

#include <kiln/function.h>
#include <kiln/norm.h>
#include <kiln/reference/base.h>

/* A descriptor whose `groups` is 0 is a layer norm's. `activation` is the function that it names,
 * or NULL. Outputs point to kiln_reference_value. */
KILN_API kiln_status kiln_reference_norm_fwd(const kiln_norm_fwd_desc *desc,
                                             const kiln_function *activation,
                                             const kiln_norm_fwd_buffers *buffers);
KILN_API kiln_status kiln_reference_norm_bwd(const kiln_norm_bwd_desc *desc,
                                             const kiln_function *activation,
                                             const kiln_norm_bwd_buffers *buffers);

/* What a forward pass would save for x, in the types and strides of desc->mean and desc->inv_std.
 * Either may be NULL. */
KILN_API kiln_status kiln_reference_norm_statistics(const kiln_norm_bwd_desc *desc, double epsilon,
                                                    const void *x, void *mean, void *inv_std);

#endif
