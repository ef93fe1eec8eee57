#ifndef KILN_REFERENCE_CONV_H
#define KILN_REFERENCE_CONV_H

#include <kiln/conv.h>
#include <kiln/reference/base.h>

/* The result points to kiln_reference_value; with `accumulate`, their values are what is added to.
 * They leave out `fusion`, which is for fusion.h, and fail only for lack of memory. */

KILN_API kiln_status kiln_reference_conv_fwd(const kiln_conv_fwd_desc *desc,
                                             const kiln_conv_fwd_buffers *buffers);

KILN_API kiln_status kiln_reference_conv_bwd_data(const kiln_conv_bwd_data_desc *desc,
                                                  const kiln_conv_bwd_data_buffers *buffers);

KILN_API kiln_status kiln_reference_conv_bwd_weight(const kiln_conv_bwd_weight_desc *desc,
                                                    const kiln_conv_bwd_weight_buffers *buffers);

#endif
