/* A checked norm, as its algorithms see it. */
#ifndef KILN_NORM_PROBLEM_H
#define KILN_NORM_PROBLEM_H

#include "core/algorithm.h"
#include "norm/args.h"

#include <kiln/norm.h>

/* A descriptor's fields, but for the tensors. */
typedef struct kiln_norm_settings {
    const kiln_operation *operation;
    bool is_layer_norm, is_backward;
    int64_t groups;
    uint32_t reduce_axes;
    kiln_norm_kind kind;
    const kiln_function *activation;
    double epsilon;
} kiln_norm_settings;

typedef struct kiln_norm_problem {
    kiln_problem common;
    kiln_norm_settings settings; /* with reduce_axes filled in */
    kiln_norm_axes axes;
    /* The tuned kernels need one axis of each kind at most, and packed parameters and statistics.
     */
    bool is_simple;
    kiln_norm_axis simple[KILN_NORM_KINDS];
} kiln_norm_problem;

/* Checks it all. `tensors` are numbered as the operands, and zeroed where absent. */
kiln_status kiln_norm_describe(kiln_norm_problem *problem, kiln_norm_settings settings,
                               const kiln_tensor *tensors);

static inline const kiln_norm_problem *kiln_norm_problem_of(const kiln_request *request) {
    return (const kiln_norm_problem *)request->problem;
}

static inline bool kiln_norm_has(const kiln_norm_problem *problem, int operand) {
    return problem->common.operands[operand].name != NULL;
}

/* 0 for an operand that the problem lacks. */
static inline int64_t kiln_norm_element_bytes(const kiln_norm_problem *problem, int operand) {
    return (int64_t)kiln_dtype_size(problem->common.operands[operand].tensor.dtype);
}

/* Of one element of each of the first `operands` operands together. */
int64_t kiln_norm_bytes_of_first(const kiln_norm_problem *problem, int operands);

/* All but the buffers and the spacings. */
kiln_norm_operands kiln_norm_operands_of(const kiln_norm_problem *problem,
                                         const kiln_schedule *schedule);

/* The frame that gives the tuned kernels packed copies of awkward operands. */
bool kiln_norm_through_copies(const kiln_request *request, kiln_schedule *schedule);

#endif
