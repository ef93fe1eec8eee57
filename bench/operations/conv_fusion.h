/* The flags that fuse functions and statistics into any direction of convolution. */
#ifndef BENCH_OPERATIONS_CONV_FUSION_H
#define BENCH_OPERATIONS_CONV_FUSION_H

#include "bench/problem.h"

#include <kiln/reference/fusion.h>

#define BENCH_FUSION_HELP                                                                          \
    "    --after FN   --before [OPERAND=]FN   --statistics (also writes mean and variance)\n"      \
    "    --per-channel INPUT,...   --channel-sum OUTPUT,...   --set SCALAR=VALUE\n"                \
    "    --in-place INPUT (the result is written over this input of the function after)\n"

enum { BENCH_FUSED_SCALARS = 8 };

/* A function's further inputs are operands from `first` on, and its further outputs follow them. */
typedef struct bench_fused {
    const kiln_function *function;
    int first;
    kiln_scalar scalars[BENCH_FUSED_SCALARS]; /* those that --set names */
    size_t scalar_count;
} bench_fused;

typedef struct bench_fusion {
    bench_fused before[2], after;
    int mean; /* its operand, which the variance follows; or 0 */
} bench_fusion;

/* The problem has its three operands, of which `weights` has its channels on axis 0. */
bool bench_take_fusion(bench_flags *flags, bench_problem *problem, int weights,
                       bench_fusion *fusion);

/* The result points into `tensors`. */
kiln_fusion bench_describe_fusion(const bench_problem *problem, const bench_fusion *fusion,
                                  kiln_tensor tensors[BENCH_MOST_OPERANDS]);

kiln_fusion_buffers bench_name_fusion_buffers(const bench_fusion *fusion, void *const *data);

kiln_reference_functions bench_fused_functions(const bench_fusion *fusion);

#endif
