/* What each operation of an expression means, and how far a kernel's result may be from that. */
#ifndef KILN_REFERENCE_EXPRESSION_H
#define KILN_REFERENCE_EXPRESSION_H

#include <kiln/reference/base.h>

typedef struct kiln_reference_operation kiln_reference_operation;

/* NULL for a name that is no operation on earlier steps. */
const kiln_reference_operation *kiln_reference_find_operation(const char *name);

/* Applies it `count` times, for a kernel whose results have type `dtype`. Each argument brings the
 * bound that it has gathered so far, and each result has that carried through, plus its own
 * rounding. */
void kiln_reference_apply(const kiln_reference_operation *operation, kiln_dtype dtype,
                          const kiln_reference_value *const arguments[3], int count,
                          kiln_reference_value *results);

#endif
