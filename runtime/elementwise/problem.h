/* An elementwise problem as its algorithms see it, and what they share. */
#ifndef KILN_ELEMENTWISE_PROBLEM_H
#define KILN_ELEMENTWISE_PROBLEM_H

#include "core/algorithm.h"
#include "elementwise/pad_args.h"

typedef struct kiln_elementwise_problem {
    kiln_problem common;
    int input_count;
    bool is_f64;  /* whether any operand is */
    double bytes; /* of every operand, less the repeats of a broadcast */
    /* There is at least one axis, and an empty problem looks like a single element. */
    int64_t elements;
    kiln_elementwise_axes axes;
    int64_t padded_length; /* of the output's rows, if the problem needs KILN_EW_PADS */
} kiln_elementwise_problem;

/* Every algorithm's state: one launch, less the pointers and the scalars. */
typedef struct kiln_elementwise_state {
    int32_t kernel;
    int64_t blocks;
    bool is_f64;
    int32_t scalar_count;
    union {
        kiln_elementwise_operands operands;
        kiln_elementwise_general_args general;
        kiln_elementwise_dense_args dense;
        kiln_elementwise_strided_args strided;
        kiln_elementwise_direct_args direct;
        kiln_elementwise_joined_args joined;
        kiln_elementwise_pad_args pad;
        kiln_elementwise_tiled_args tiled;
        kiln_elementwise_staged_args staged;
    } args;
} kiln_elementwise_state;

/* Checks the tensors, and fills in a zeroed problem. */
kiln_status kiln_elementwise_describe(kiln_elementwise_problem *problem,
                                      const kiln_function *function, const kiln_tensor *inputs,
                                      const kiln_tensor *outputs);

/* Fills in the rest from `common` and `input_count`. */
void kiln_elementwise_merge_axes(kiln_elementwise_problem *problem);

static inline int64_t kiln_elementwise_element_bytes(const kiln_elementwise_problem *problem,
                                                     int operand) {
    return (int64_t)kiln_dtype_size(problem->common.operands[operand].tensor.dtype);
}

/* Refuses unless a tuned instance takes every operand's type. */
bool kiln_elementwise_takes_types(const kiln_request *request, const kiln_schedule *schedule);

/* Whether every stride of the operand but that of `axis` is a multiple of `vector`. */
bool kiln_elementwise_keeps_alignment(const kiln_elementwise_axes *axes, int operand, int axis,
                                      int64_t vector);

/* The state, zeroed but for the operands' types. */
kiln_elementwise_state *kiln_elementwise_begin(const kiln_request *request,
                                               kiln_schedule *schedule);

/* Sets the number of blocks, or refuses if a grid cannot have so many. */
bool kiln_elementwise_set_blocks(const kiln_request *request, kiln_schedule *schedule,
                                 int64_t blocks);

/* The algorithms' figures were fitted to timings on an H100. */
typedef struct kiln_elementwise_cost {
    double efficiency;   /* the share of the memory's speed that the kernel can reach */
    double instructions; /* that the whole grid issues, counted for each thread */
    double extra_bytes;  /* beyond the operands' own */
    double latency;      /* microseconds that a block takes beyond one load and one store */
} kiln_elementwise_cost;

double kiln_elementwise_microseconds(const kiln_request *request, kiln_elementwise_cost cost);

/* Whether memory alone, at that efficiency and latency, takes too long to win. */
static inline bool kiln_elementwise_is_beaten(const kiln_request *request,
                                              kiln_elementwise_cost cost) {
    cost.instructions = 0;
    return kiln_elementwise_microseconds(request, cost) >= request->time_to_beat;
}

kiln_status kiln_elementwise_launch(const kiln_schedule *schedule, const kiln_call *call);

#endif
