/* The flags and operands that batchnorm's verbs share. */
#ifndef BENCH_OPERATIONS_BATCHNORM_H
#define BENCH_OPERATIONS_BATCHNORM_H

#include "bench/problem.h"

#include <kiln/reference/batchnorm.h>

#define BENCH_BATCHNORM_HELP                                                                       \
    "    --epsilon E (1e-5)   --reduce-dims A,... (all but 1)   --activation FUNCTION\n"           \
    "    --param-dtype DTYPE (f32; f64 for f64)   --residual (added before the activation)\n"

/* A problem's details. */
typedef struct bench_batchnorm {
    kiln_tensor data, parameter; /* before --type and --strides */
    uint32_t reduce_axes;
    const kiln_function *activation;
    bool has_residual;
    kiln_batchnorm_batch batch;
    kiln_batchnorm_stats stats;
    double epsilon, momentum;
} bench_batchnorm;

/* Takes the flags of the help above and those of the tensor, and adds x. */
bool bench_parse_batchnorm(bench_flags *flags, bench_problem *problem);

/* Adds y or dx with the type of operand `source`, and over it with --in-place. */
bool bench_add_batchnorm_result(bench_flags *flags, bench_problem *problem, const char *name,
                                const char *source);

/* With --residual, adds a data operand with the type of operand `result`. */
bool bench_add_batchnorm_residual(bench_flags *flags, bench_problem *problem, const char *name,
                                  const char *result);

/* Takes --across-devices, and with it adds the operand of `count` sums for each channel. */
bool bench_add_batchnorm_sums(bench_flags *flags, bench_problem *problem, int count);

/* Replaces each element of an input with a function of it. */
void bench_transform(const kiln_tensor *tensor, void *data, double (*function)(double));

/* A derive_inputs that keeps the operand running_var, if there is one, from being negative. */
kiln_status bench_derive_running_var(const bench_problem *problem, void *const *data,
                                     uint32_t given, bench_init init);

#endif
