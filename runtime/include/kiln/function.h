/* The functions that the catalog defines, as this build has them. docs/functions.md says how to
 * add one. Names are in lower case here, and match in any case. */
#ifndef KILN_FUNCTION_H
#define KILN_FUNCTION_H

#include <kiln/status.h>
#include <stddef.h>
#include <stdint.h>

typedef struct kiln_scalar {
    const char *name;
    double value;
} kiln_scalar;

/* One step of a parsed expression. Later releases may add operations.
 *
 *     "input", "scalar"    the one numbered arguments[0]
 *     "constant"           `constant`
 *     "negate", "add", "subtract", "multiply", "divide", "less", "less_equal", "greater",
 *     "greater_equal", "equal", "not_equal", or the name of a call, such as "exp"
 *                          applied to the earlier steps numbered in `arguments` */
typedef struct kiln_function_step {
    const char *operation;
    int32_t arguments[3];
    double constant;
} kiln_function_step;

/* Constant data of the library's. Later releases may add fields, which `size` will tell. */
typedef struct kiln_function {
    size_t size;
    const char *name;
    size_t input_count;
    const char *const *inputs;
    size_t output_count;
    const char *const *outputs;
    size_t scalar_count;
    const kiln_scalar *scalars; /* with their defaults */
    size_t step_count;
    const kiln_function_step *steps;
    const int32_t *results; /* for each output, the step that has its value */
    /* A function of one input and one output is an activation, and has this one too, which is named
     * NAME.backward: of (gradient, a), the gradient times the derivative at a. Otherwise NULL. */
    const struct kiln_function *backward;
} kiln_function;

KILN_API size_t kiln_function_count(void);

/* In the catalog's order, and NULL past the last. */
KILN_API const kiln_function *kiln_function_at(size_t index);

KILN_API kiln_status kiln_function_find(const char *name, const kiln_function **function);

#endif
