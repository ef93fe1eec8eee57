/* The host side of gemm_gather.h, for the algorithms that use it. */
#ifndef KILN_CONV_CORRELATION_GATHER_H
#define KILN_CONV_CORRELATION_GATHER_H

#include "conv/correlation/gemm_args.h"
#include "conv/correlation/problem.h"
#include "matrix/schedule.h"

/* Of one phase. */
int64_t kiln_gather_pixels(const kiln_correlation_shape *shape);

/* The longest vectors of each input along the axis that is fast for an instance. */
int64_t kiln_gather_source_vector(const kiln_correlation_problem *problem, bool is_depth_fast);
int64_t kiln_gather_weights_vector(const kiln_correlation_problem *problem, bool is_depth_fast);

/* Whether the target falls into runs along that axis of the source. */
bool kiln_gather_has_runs(const kiln_correlation_problem *problem, bool is_depth_fast);

/* Both may refuse. */
bool kiln_gather_fits(const kiln_request *request, const kiln_matrix_tuning *tuning);
bool kiln_gather_describe(const kiln_request *request, const kiln_matrix_tuning *tuning,
                          kiln_correlation_gemm_args *args);

/* Completes a copy of what was described. */
void kiln_gather_bind(kiln_correlation_gemm_args *args, const kiln_call *call);

#endif
