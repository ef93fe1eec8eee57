#include "core/fields.h"

#include "core/error.h"

#include <string.h>

const kiln_operand_field *kiln_operand_field_at(const kiln_operation *operation, size_t index) {
    return operation != NULL && index < operation->field_count ? &operation->fields[index].about
                                                               : NULL;
}

const kiln_field *kiln_find_field(const kiln_operation *operation, int number) {
    for (size_t index = 0; index < operation->field_count; index++) {
        if (operation->fields[index].number == number) {
            return &operation->fields[index];
        }
    }
    return NULL;
}

static kiln_status add(kiln_problem *problem, const kiln_field *field, const kiln_tensor *tensor) {
    const kiln_operand_field *about = &field->about;
    if (about->is_optional && tensor->dtype == KILN_NO_DTYPE) {
        return KILN_OK;
    }
    return about->is_output
               ? kiln_add_output(problem, field->number, about->name, tensor, field->may_replace)
               : kiln_add_input(problem, field->number, about->name, tensor);
}

kiln_status kiln_add_field(kiln_problem *problem, int number, const kiln_tensor *tensor) {
    const kiln_field *field = kiln_find_field(problem->operation, number);
    return field != NULL ? add(problem, field, tensor) : KILN_OK;
}

static const kiln_tensor *tensor_in(const void *desc, const kiln_field *field) {
    const size_t offset = field->about.tensor_offset;
    return offset > 0 ? (const kiln_tensor *)((const char *)desc + offset) : NULL;
}

kiln_status kiln_add_fields(kiln_problem *problem, const void *desc) {
    for (size_t index = 0; index < problem->operation->field_count; index++) {
        const kiln_field *field = &problem->operation->fields[index];
        const kiln_tensor *tensor = tensor_in(desc, field);
        KILN_TRY(tensor != NULL ? add(problem, field, tensor) : KILN_OK);
    }
    return KILN_OK;
}

void kiln_number_tensors(const kiln_operation *operation, const void *desc, kiln_tensor *tensors) {
    for (size_t index = 0; index < operation->field_count; index++) {
        const kiln_field *field = &operation->fields[index];
        const kiln_tensor *tensor = tensor_in(desc, field);
        if (tensor != NULL) {
            tensors[field->number] = *tensor;
        }
    }
}

kiln_call kiln_make_call(const kiln_operation *operation, const void *buffers, void *workspace,
                         size_t workspace_bytes, kiln_stream stream) {
    kiln_call call = {.workspace = workspace, .workspace_bytes = workspace_bytes, .stream = stream};
    for (size_t index = 0; index < operation->field_count; index++) {
        const kiln_field *field = &operation->fields[index];
        memcpy((void *)&call.buffers[field->number],
               (const char *)buffers + field->about.buffer_offset, sizeof(void *));
        call.optional_outputs[field->number] = field->is_never_ignored ? field->about.name : NULL;
    }
    return call;
}
