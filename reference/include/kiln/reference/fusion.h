/* Convolutions with what `desc->fusion` asks for. Those of conv.h leave that field out. */
#ifndef KILN_REFERENCE_FUSION_H
#define KILN_REFERENCE_FUSION_H

#include <kiln/reference/conv.h>

/* Those that the fusion names, or NULL where it names none. */
typedef struct kiln_reference_functions {
    const kiln_function *before[2], *after;
} kiln_reference_functions;

/* Every output points to kiln_reference_value. Without a fusion, these are the plain ones. */

KILN_API kiln_status kiln_reference_fused_conv_fwd(const kiln_reference_functions *functions,
                                                   const kiln_conv_fwd_desc *desc,
                                                   const kiln_conv_fwd_buffers *buffers);

KILN_API kiln_status kiln_reference_fused_conv_bwd_data(const kiln_reference_functions *functions,
                                                        const kiln_conv_bwd_data_desc *desc,
                                                        const kiln_conv_bwd_data_buffers *buffers);

KILN_API kiln_status kiln_reference_fused_conv_bwd_weight(
    const kiln_reference_functions *functions, const kiln_conv_bwd_weight_desc *desc,
    const kiln_conv_bwd_weight_buffers *buffers);

#endif
