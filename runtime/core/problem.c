#include "core/problem.h"

#include "core/arithmetic.h"
#include "core/error.h"

#include <string.h>

kiln_status kiln_add_input(kiln_problem *problem, int index, const char *name,
                           const kiln_tensor *tensor) {
    KILN_TRY(kiln_check_tensor(name, tensor));
    kiln_operand *operand = &problem->operands[index];
    *operand = (kiln_operand){
        .name = name,
        .tensor = {.dtype = tensor->dtype, .rank = tensor->rank},
        .span = kiln_tensor_span(tensor),
    };
    for (int axis = 0; axis < tensor->rank; axis++) {
        operand->tensor.lengths[axis] = tensor->lengths[axis];
        operand->tensor.strides[axis] = tensor->lengths[axis] > 1 ? tensor->strides[axis] : 0;
    }
    problem->has_negative_stride |= operand->span.first < 0;
    problem->operand_count = (int)kiln_max(problem->operand_count, index + 1);
    return KILN_OK;
}

kiln_status kiln_add_output(kiln_problem *problem, int index, const char *name,
                            const kiln_tensor *tensor, uint32_t may_replace) {
    KILN_TRY(kiln_add_input(problem, index, name, tensor));
    problem->operands[index].is_output = true;
    problem->operands[index].may_replace = may_replace;
    return kiln_check_no_self_overlap(name, tensor);
}

uint64_t kiln_mix(uint64_t key, int64_t value) {
    key = (key ^ (uint64_t)value) * 0x9e3779b97f4a7c15U + 1;
    return key ^ key >> 29;
}

uint64_t kiln_mix_text(uint64_t key, const char *text) {
    for (; *text != '\0'; text++) {
        key = kiln_mix(key, (unsigned char)*text);
    }
    return key;
}

void kiln_add_setting(kiln_problem *problem, const char *name, int64_t value) {
    if (value != 0) {
        problem->settings_key = kiln_mix(kiln_mix_text(problem->settings_key, name), value);
    }
}

void kiln_set_function(kiln_problem *problem, int slot, const kiln_function *function) {
    problem->functions[slot] = function;
    if (function != NULL) {
        kiln_add_setting(problem, function->name, slot + 1);
    }
}

static bool is_used(const kiln_operand *operand) {
    return operand->span.end > operand->span.first;
}

bool kiln_writes_anything(const kiln_problem *problem) {
    for (int index = 0; index < problem->operand_count; index++) {
        if (problem->operands[index].is_output && is_used(&problem->operands[index])) {
            return true;
        }
    }
    return false;
}

static bool spans_meet(const void *a, kiln_span a_span, const void *b, kiln_span b_span) {
    const int64_t distance = (int64_t)((uintptr_t)b - (uintptr_t)a);
    return distance < a_span.end - b_span.first && distance > a_span.first - b_span.end;
}

/* The bytes that an operand covers in each stretch of `period` bytes. */
static int64_t bytes_per_period(const kiln_tensor *tensor, int64_t period) {
    const int64_t element_bytes = (int64_t)kiln_dtype_size(tensor->dtype);
    int64_t covered = element_bytes;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t stride = kiln_abs(tensor->strides[axis]) * element_bytes;
        if (stride % period != 0) {
            covered += stride * (tensor->lengths[axis] - 1);
        }
    }
    return covered;
}

/* Views such as two channel slices of one buffer share a span but no byte: modulo one of their
 * strides, they cover different ranges. */
static bool interleave(const kiln_operand *a, const void *a_buffer, const kiln_operand *b,
                       const void *b_buffer) {
    const int64_t distance =
        (int64_t)((uintptr_t)b_buffer - (uintptr_t)a_buffer) + b->span.first - a->span.first;
    for (int axis = 0; axis < a->tensor.rank; axis++) {
        const int64_t period =
            kiln_abs(a->tensor.strides[axis]) * (int64_t)kiln_dtype_size(a->tensor.dtype);
        if (period == 0) {
            continue;
        }
        const int64_t phase = (distance % period + period) % period;
        if (phase >= bytes_per_period(&a->tensor, period) &&
            phase + bytes_per_period(&b->tensor, period) <= period) {
            return true;
        }
    }
    return false;
}

static bool laid_out_alike(const kiln_tensor *a, const kiln_tensor *b) {
    return kiln_dtype_size(a->dtype) == kiln_dtype_size(b->dtype) &&
           memcmp(a->lengths, b->lengths, sizeof a->lengths) == 0 &&
           memcmp(a->strides, b->strides, sizeof a->strides) == 0;
}

static kiln_status check_output_is_apart(const kiln_problem *problem, const kiln_call *call,
                                         int index) {
    const kiln_operand *output = &problem->operands[index];
    const void *buffer = call->buffers[index];
    for (int other_index = 0; other_index < problem->operand_count; other_index++) {
        const kiln_operand *other = &problem->operands[other_index];
        const void *other_buffer = call->buffers[other_index];
        if (other_index == index || !is_used(other) ||
            !spans_meet(buffer, output->span, other_buffer, other->span) ||
            interleave(output, buffer, other, other_buffer) ||
            interleave(other, other_buffer, output, buffer)) {
            continue;
        }
        if ((output->may_replace >> other_index & 1) == 0) {
            return kiln_invalid("%s (at %p) overlaps %s (at %p)", output->name, buffer, other->name,
                                other_buffer);
        }
        if (buffer != other_buffer || !laid_out_alike(&output->tensor, &other->tensor)) {
            return kiln_invalid("%s (at %p) overlaps %s (at %p); writing in place needs the same "
                                "pointer, element size and strides",
                                output->name, buffer, other->name, other_buffer);
        }
    }
    return KILN_OK;
}

static kiln_status check_workspace(const kiln_call *call, size_t needed) {
    if (call->workspace_bytes < needed) {
        return kiln_invalid("workspace_bytes is %zu, but the plan needs %zu", call->workspace_bytes,
                            needed);
    }
    if (needed > 0 && call->workspace == NULL) {
        return kiln_invalid("workspace is NULL, but the plan needs %zu bytes", needed);
    }
    if (needed > 0 && (uintptr_t)call->workspace % KILN_WORKSPACE_ALIGNMENT != 0) {
        return kiln_invalid("workspace is at %p, which is not aligned to %d bytes", call->workspace,
                            KILN_WORKSPACE_ALIGNMENT);
    }
    return KILN_OK;
}

static kiln_status check_buffer(const kiln_operand *operand, const void *buffer,
                                const void *workspace, size_t workspace_bytes) {
    if (buffer == NULL) {
        return kiln_invalid("%s is NULL", operand->name);
    }
    if ((uintptr_t)buffer % kiln_dtype_size(operand->tensor.dtype) != 0) {
        return kiln_invalid("%s is at %p, which is not aligned for %s", operand->name, buffer,
                            kiln_dtype_name(operand->tensor.dtype));
    }
    const kiln_span workspace_span = {0, (int64_t)workspace_bytes};
    if (workspace_bytes > 0 && spans_meet(buffer, operand->span, workspace, workspace_span)) {
        return kiln_invalid("workspace (at %p) overlaps %s (at %p)", workspace, operand->name,
                            buffer);
    }
    return KILN_OK;
}

static kiln_status check_optional_outputs(const kiln_problem *problem, const kiln_call *call) {
    for (int index = 0; index < KILN_MAX_OPERANDS; index++) {
        const char *name = call->optional_outputs[index];
        if (name != NULL && call->buffers[index] != NULL && problem->operands[index].name == NULL) {
            return kiln_invalid("buffers.%s is set, but desc.%s was not, so it would be ignored",
                                name, name);
        }
    }
    return KILN_OK;
}

kiln_status kiln_check_call(const kiln_problem *problem, const kiln_call *call,
                            size_t workspace_bytes) {
    KILN_TRY(check_workspace(call, workspace_bytes));
    KILN_TRY(check_optional_outputs(problem, call));
    for (int index = 0; index < problem->operand_count; index++) {
        const kiln_operand *operand = &problem->operands[index];
        if (is_used(operand)) {
            KILN_TRY(check_buffer(operand, call->buffers[index], call->workspace, workspace_bytes));
        }
    }
    for (int index = 0; index < problem->operand_count; index++) {
        if (problem->operands[index].is_output && is_used(&problem->operands[index])) {
            KILN_TRY(check_output_is_apart(problem, call, index));
        }
    }
    return KILN_OK;
}
