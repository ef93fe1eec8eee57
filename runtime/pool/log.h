/* A pooling problem as a line of KILN_LOG. */
#ifndef KILN_POOL_LOG_H
#define KILN_POOL_LOG_H

#include "pool/problem.h"

/* `desc` is what kiln_pool_describe was given. */
kiln_status kiln_log_pool(const kiln_pool_problem *problem, const kiln_pool_fwd_desc *desc);

#endif
