/* What the planner knows of a problem, whatever its operation. An operation's own problem struct
 * begins with a kiln_problem, and its algorithms cast back. */
#ifndef KILN_CORE_PROBLEM_H
#define KILN_CORE_PROBLEM_H

#include "core/instance.h"
#include "core/tensor.h"

/* Enough for a convolution with the largest functions before and after it. */
#define KILN_MAX_OPERANDS 32

struct kiln_request;
struct kiln_schedule;

/* Schedules a problem as child plans (core/child.h), in competition with the instances that take it
 * as it is. It returns plain false for a problem that it has nothing to offer, and refuses with a
 * reason only where that says more than the instance's own. */
typedef bool kiln_frame(const struct kiln_request *request, struct kiln_schedule *schedule);

typedef struct kiln_operand {
    const char *name;   /* NULL: this problem has no such operand */
    kiln_tensor tensor; /* axes of length 1 have stride 0 */
    kiln_span span;
    bool is_output;
    uint32_t may_replace; /* bit i: may be written over operand i, if laid out alike */
    int32_t alignment;    /* that a child's buffer has; see kiln_operand_alignment */
} kiln_operand;

typedef struct kiln_problem {
    const kiln_operation *operation;
    kiln_dtype types[KILN_KEY_TYPES]; /* with `rank`, the key into the dispatch table */
    int rank;
    const kiln_function *functions[KILN_MAX_SLOTS]; /* that an instance's slots must hold */
    uint32_t needs; /* abilities that an instance must have, so that none ignores a request */
    const kiln_function *function; /* if the problem is nothing but one; it is part of the key */
    uint64_t settings_key;         /* see kiln_add_setting */
    kiln_frame *const *frames;     /* may be NULL, or else ends with NULL */
    /* Of the operation's own struct, or 0. With it a plan keeps that whole, and can put off the
     * choice for poorly aligned buffers until a run has some. */
    size_t bytes;
    bool has_negative_stride;
    int operand_count;
    kiln_operand operands[KILN_MAX_OPERANDS];
} kiln_problem;

/* The arguments of one run. */
typedef struct kiln_call {
    void *buffers[KILN_MAX_OPERANDS]; /* numbered as the problem's operands */
    const double *scalars;            /* for operations that take some at run time */
    int part; /* for operations that can be called in parts; 0 is the whole */
    /* Of each optional output, its name. A buffer for one that the problem lacks is refused, since
     * its owner expects it to be written. */
    const char *optional_outputs[KILN_MAX_OPERANDS];
    void *workspace;
    size_t workspace_bytes;
    kiln_stream stream;
} kiln_call;

/* These check the tensor and make it operand `index`. `name` must outlive the plan. */
kiln_status kiln_add_input(kiln_problem *problem, int index, const char *name,
                           const kiln_tensor *tensor);
kiln_status kiln_add_output(kiln_problem *problem, int index, const char *name,
                            const kiln_tensor *tensor, uint32_t may_replace);

/* Makes something other than the operands part of the problem's key in tuning files. Zero adds
 * nothing, so a setting that a later release brings leaves the keys of older problems as they are.
 * Never rename or reorder settings. */
void kiln_add_setting(kiln_problem *problem, const char *name, int64_t value);

/* Asks for the function, which may be NULL, in that slot, and makes it a setting. */
void kiln_set_function(kiln_problem *problem, int slot, const kiln_function *function);

uint64_t kiln_mix(uint64_t key, int64_t value);
uint64_t kiln_mix_text(uint64_t key, const char *text);

bool kiln_writes_anything(const kiln_problem *problem);

/* Refuses null and misaligned pointers, a short workspace, and writes that would overlap. */
kiln_status kiln_check_call(const kiln_problem *problem, const kiln_call *call,
                            size_t workspace_bytes);

#endif
