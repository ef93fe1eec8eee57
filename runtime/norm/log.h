/* A group or layer norm as a line of KILN_LOG. */
#ifndef KILN_NORM_LOG_H
#define KILN_NORM_LOG_H

#include "norm/problem.h"

kiln_status kiln_log_norm(const kiln_norm_problem *problem);

#endif
