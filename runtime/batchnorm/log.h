/* A batchnorm problem as a line of KILN_LOG. */
#ifndef KILN_BATCHNORM_LOG_H
#define KILN_BATCHNORM_LOG_H

#include "batchnorm/problem.h"

/* `reduce_axes` is the descriptor's. */
kiln_status kiln_log_batchnorm(const kiln_batchnorm_problem *problem, uint32_t reduce_axes);

#endif
