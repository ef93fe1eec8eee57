/* The operations that the bench knows. Each has a file in operations/. */
#include "bench/problem.h"

extern const bench_operation bench_batchnorm_bwd;
extern const bench_operation bench_batchnorm_fwd;
extern const bench_operation bench_batchnorm_infer;
extern const bench_operation bench_conv_bwd_weight;
extern const bench_operation bench_elementwise;
extern const bench_operation bench_pool_bwd;
extern const bench_operation bench_pool_fwd;

const bench_operation *const bench_operations[] = {
    &bench_batchnorm_bwd, &bench_batchnorm_fwd, &bench_batchnorm_infer, &bench_conv_bwd_weight,
    &bench_elementwise,   &bench_pool_bwd,      &bench_pool_fwd,        NULL,
};
