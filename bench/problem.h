/* A parsed problem line, and what the bench needs to know of an operation to sweep it. */
#ifndef BENCH_PROBLEM_H
#define BENCH_PROBLEM_H

#include "bench/flags.h"

#include <kiln/operands.h>
#include <kiln/tensor.h>

enum { BENCH_MOST_OPERANDS = 32, BENCH_DETAIL_BYTES = 4096 };

typedef struct bench_operation bench_operation;

typedef enum bench_role { BENCH_INPUT, BENCH_OUTPUT } bench_role;

typedef struct bench_operand {
    const char *name; /* NULL: this problem has no such operand */
    kiln_tensor tensor;
    bench_role role;
    bool is_accumulated; /* an output that starts with data, which the operation adds to */
    bool is_opaque;      /* an output whose values the reference does not define */
    int home; /* the operand whose memory it uses: itself, unless it is written in place */
} bench_operand;

typedef struct bench_problem {
    const bench_operation *operation;
    int operand_count;
    bench_operand operands[BENCH_MOST_OPERANDS];
    double least_bytes; /* 0: each operand once */
    double flops;       /* that belong on the matrix cores */
    /* The operation's own struct, for whatever else its flags say. */
    _Alignas(16) unsigned char details[BENCH_DETAIL_BYTES];
} bench_problem;

typedef enum bench_init {
    BENCH_ZEROS,
    BENCH_ONES,
    BENCH_INTEGERS,
    BENCH_UNIFORM,
    BENCH_NORMAL
} bench_init;

/* Arrays of pointers are numbered as the operands. The bench may change the operands' strides
 * between calls, so build descriptors from them anew each time. */
struct bench_operation {
    const char *verb;
    const char *help; /* its own flags */
    const kiln_operation *(*instances)(void);
    bool (*parse)(bench_flags *flags, bench_problem *problem);
    kiln_status (*plan)(const bench_problem *problem, const kiln_plan_options *options,
                        kiln_plan **plan);
    kiln_status (*run)(const bench_problem *problem, const kiln_plan *plan, void *const *buffers,
                       void *workspace, size_t workspace_bytes, kiln_stream stream);
    /* `data` is host memory; an output's holds kiln_reference_value, which for an accumulated one
     * start as its data. */
    kiln_status (*reference)(const bench_problem *problem, void *const *data);

    /* Optional. Makes inputs that depend on others agree with them, except where bit `index` of
     * `given` says that the user supplied one. */
    kiln_status (*derive_inputs)(const bench_problem *problem, void *const *data, uint32_t given,
                                 bench_init init);
    /* Optional, for operations with flops. A problem line so rich in arithmetic that its speed is
     * the device's matrix rate for this problem's arithmetic. */
    const char *(*peak_problem)(const bench_problem *problem);
};

/* Ends with NULL. */
extern const bench_operation *const bench_operations[];

/* NULL, with a message, for an unknown verb. */
const bench_operation *bench_find_operation(const char *verb);

/* Takes the verb and the problem's flags. */
bool bench_parse_problem(bench_flags *flags, bench_problem *problem);

double bench_least_bytes(const bench_problem *problem);

/* For operations' parsers: */

/* --dtype, --shape and --layout, as a packed tensor. */
bool bench_take_tensor(bench_flags *flags, kiln_tensor *tensor, kiln_layout *layout);
bool bench_take_dtype(bench_flags *flags, const char *name, kiln_dtype *dtype);
bool bench_take_layout(bench_flags *flags, const char *name, int rank, kiln_layout *layout);

/* A list of axes, as a bit for each. */
bool bench_take_axes(bench_flags *flags, const char *name, int rank, uint32_t *axes);

/* Makes operand `index` from `tensor`, as changed by --type NAME= and --strides NAME=. */
bool bench_add_operand(bench_flags *flags, bench_problem *problem, int index, const char *name,
                       bench_role role, kiln_tensor tensor);

/* The same for an operand that the library's structs name. The library's table (kiln/operands.h)
 * gives its number and its role. */
bool bench_add_field(bench_flags *flags, bench_problem *problem, const char *name,
                     kiln_tensor tensor);

/* Its number, whether or not this problem has it. The operation must have one of that name. */
int bench_field_number(const bench_problem *problem, const char *name);

static inline const bench_operand *bench_field(const bench_problem *problem, const char *name) {
    return &problem->operands[bench_field_number(problem, name)];
}

/* For derive_inputs: that input's data, or NULL if the problem lacks it or the user gave it. */
void *bench_derivable(const bench_problem *problem, void *const *data, uint32_t given,
                      const char *name);

/* These set those operands' fields in the operation's descriptor, and in its buffers. */
void bench_set_tensors(const bench_problem *problem, void *desc);
void bench_set_buffers(const bench_problem *problem, void *const *pointers, void *buffers);

#endif
