/* The checks that all directions make of their descriptors. */
#ifndef KILN_BATCHNORM_DESCRIBE_H
#define KILN_BATCHNORM_DESCRIBE_H

#include "batchnorm/problem.h"

/* Adds x, which comes before the other operands. */
kiln_status kiln_batchnorm_add_x(kiln_batchnorm_problem *problem, const kiln_tensor *x);

/* Takes the descriptor's two ways to name an activation. */
kiln_status kiln_batchnorm_set_activation(kiln_batchnorm_problem *problem,
                                          kiln_batchnorm_activation activation,
                                          const kiln_function *function);

/* Checks the settings and the operands against x, and completes the problem. Across devices, it
 * adds the operand of `sums` numbers for each channel. */
kiln_status kiln_batchnorm_complete(kiln_batchnorm_problem *problem, uint32_t reduce_axes,
                                    int sums);

/* These run a plan that was made for a local batch, and one half of one made across devices. */
kiln_status kiln_batchnorm_run_whole(const kiln_plan *plan, const kiln_operation *operation,
                                     const kiln_call *call);
kiln_status kiln_batchnorm_run_half(const kiln_plan *plan, const kiln_operation *operation,
                                    kiln_batchnorm_half half, kiln_call *call);

#endif
