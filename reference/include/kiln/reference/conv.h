#ifndef KILN_REFERENCE_CONV_H
#define KILN_REFERENCE_CONV_H

#include <kiln/conv.h>
#include <kiln/reference/base.h>

/* dw points to kiln_reference_value; with `accumulate`, their values are what is added to. Fails
 * only for lack of memory. */
KILN_API kiln_status kiln_reference_conv_bwd_weight(const kiln_conv_bwd_weight_desc *desc,
                                                    const kiln_conv_bwd_weight_buffers *buffers);

#endif
