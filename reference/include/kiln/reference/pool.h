#ifndef KILN_REFERENCE_POOL_H
#define KILN_REFERENCE_POOL_H

#include <kiln/pool.h>
#include <kiln/reference/base.h>

/* y and indices point to kiln_reference_value. It does not fail. */
KILN_API kiln_status kiln_reference_pool_fwd(const kiln_pool_fwd_desc *desc,
                                             const kiln_pool_fwd_buffers *buffers);

/* dx points to kiln_reference_value. It does not fail. */
KILN_API kiln_status kiln_reference_pool_bwd(const kiln_pool_bwd_desc *desc,
                                             const kiln_pool_bwd_buffers *buffers);

#endif
