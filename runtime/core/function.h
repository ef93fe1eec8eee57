/* What operations that take one of the catalog's functions need. */
#ifndef KILN_CORE_FUNCTION_H
#define KILN_CORE_FUNCTION_H

#include <kiln/function.h>

/* The generator holds definitions to these: see codegen/functions.py. */
enum { KILN_MAX_INPUTS = 8, KILN_MAX_OUTPUTS = 4, KILN_MAX_SCALARS = 8 };

/* Generated, and ends with NULL. */
extern const kiln_function *const kiln_defined_functions[];

/* Every build has these: see templates/common/functions.yaml. */
extern const kiln_function kiln_defined_function_copy;
extern const kiln_function kiln_defined_function_zeros_like;
extern const kiln_function kiln_defined_function_relu;

/* Finds a function of one input and one output. A name that is NULL gives NULL. */
kiln_status kiln_find_activation(const char *name, const kiln_function **function);

/* Fills `values`, in the function's order, from the scalars given by name and from the defaults. */
kiln_status kiln_bind_scalars(const kiln_function *function, const kiln_scalar *given, size_t count,
                              double values[KILN_MAX_SCALARS]);

#endif
