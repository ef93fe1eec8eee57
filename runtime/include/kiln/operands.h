/* An operation's operands as data, for programs that serve many operations, such as bindings. */
#ifndef KILN_OPERANDS_H
#define KILN_OPERANDS_H

#include <kiln/plan.h>
#include <stdbool.h>

/* It belongs to the library, and may grow in a later release. */
typedef struct kiln_operand_field {
    const char *name; /* of its field in the descriptor and in the buffers */
    /* Of its kiln_tensor in the descriptor, or 0 if the other fields decide its shape. */
    size_t tensor_offset;
    size_t buffer_offset; /* of its pointer in the buffers */
    bool is_output;
    bool is_optional; /* some problems lack it */
    bool is_updated;  /* an output that is read too */
} kiln_operand_field;

/* The inputs and then the outputs, and NULL past the last. The operands of functions are not among
 * them, so the elementwise operation has none: see <kiln/function.h>. */
KILN_API const kiln_operand_field *kiln_operand_field_at(const kiln_operation *operation,
                                                         size_t index);

#endif
