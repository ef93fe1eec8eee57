/* From an operation's public structs to numbered operands, by the table that the generator makes of
 * its operation.yaml. */
#ifndef KILN_CORE_FIELDS_H
#define KILN_CORE_FIELDS_H

#include "core/problem.h"

/* NULL if the operation has no such operand. */
const kiln_field *kiln_find_field(const kiln_operation *operation, int number);

/* Checks the tensor and makes it the problem's operand, unless it is optional and zeroed. */
kiln_status kiln_add_field(kiln_problem *problem, int number, const kiln_tensor *tensor);

/* The same for each tensor of a descriptor. */
kiln_status kiln_add_fields(kiln_problem *problem, const void *desc);

/* Puts each tensor of a descriptor under its number. */
void kiln_number_tensors(const kiln_operation *operation, const void *desc, kiln_tensor *tensors);

kiln_call kiln_make_call(const kiln_operation *operation, const void *buffers, void *workspace,
                         size_t workspace_bytes, kiln_stream stream);

#endif
