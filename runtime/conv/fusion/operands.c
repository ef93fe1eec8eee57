#include "conv/fusion/operands.h"

#include "core/error.h"

#include <inttypes.h>

static const char *const slot_names[] = {"after", "before[0]", "before[1]"};

static const kiln_fused_function *function_in(const kiln_fusion *fusion, int slot) {
    return slot == KILN_SLOT_AFTER ? &fusion->after : &fusion->before[slot - KILN_SLOT_BEFORE];
}

static kiln_status check_channels(const kiln_conv_layer *layer, const kiln_problem *problem,
                                  int index, int anchor) {
    const kiln_operand *operand = &problem->operands[index];
    const kiln_operand *whole = &problem->operands[anchor];
    const int64_t channels = whole->tensor.lengths[kiln_channel_axis(layer, anchor)];
    if (operand->tensor.lengths[0] != channels) {
        return kiln_invalid("%s.lengths[0] is %" PRId64 ", but %s has %" PRId64 " channels",
                            operand->name, operand->tensor.lengths[0], whole->name, channels);
    }
    if (operand->is_output && operand->tensor.dtype != KILN_F32) {
        return kiln_invalid("%s.dtype is %s; an output for each channel must be f32", operand->name,
                            kiln_dtype_name(operand->tensor.dtype));
    }
    return KILN_OK;
}

/* `anchor` is the layer's operand that it goes with. */
static kiln_status check_operand(const kiln_conv_layer *layer, const kiln_problem *problem,
                                 int index, int anchor) {
    const kiln_operand *operand = &problem->operands[index];
    const kiln_operand *whole = &problem->operands[anchor];
    const kiln_dtype dtype = operand->tensor.dtype;
    if (!kiln_is_16_bit(dtype) && dtype != KILN_F32) {
        return kiln_invalid("%s.dtype is %s; it must be f16, bf16 or f32", operand->name,
                            kiln_dtype_name(dtype));
    }
    return operand->tensor.rank == 1
               ? check_channels(layer, problem, index, anchor)
               : kiln_check_shape(operand->name, &operand->tensor, whole->tensor.rank,
                                  whole->tensor.lengths, whole->name);
}

static kiln_status check_list(int slot, const char *kind, const kiln_tensor *tensors, size_t count,
                              const kiln_function *function, size_t all) {
    if (count != all - 1) {
        return kiln_invalid("fusion.%s.%s_count is %zu, but %s has %zu besides its first",
                            slot_names[slot], kind, count, function->name, all - 1);
    }
    if (count > 0 && tensors == NULL) {
        return kiln_invalid("fusion.%s.%ss is NULL", slot_names[slot], kind);
    }
    return KILN_OK;
}

static kiln_status find_function(const kiln_fused_function *given, int slot,
                                 const kiln_function **found) {
    if (kiln_function_find(given->function, found) != KILN_OK) {
        return kiln_invalid("fusion.%s.%s", slot_names[slot], kiln_last_error());
    }
    const kiln_function *function = *found;
    if (slot != KILN_SLOT_AFTER && function->output_count > 1) {
        return kiln_invalid("fusion.%s.function is %s, which has %zu outputs; a function before a "
                            "convolution is never stored, so it must have one",
                            slot_names[slot], function->name, function->output_count);
    }
    KILN_TRY(check_list(slot, "input", given->inputs, given->input_count, function,
                        function->input_count));
    return check_list(slot, "output", given->outputs, given->output_count, function,
                      function->output_count);
}

static kiln_status add_function(const kiln_conv_layer *layer, kiln_problem *problem, int slot,
                                const kiln_fused_function *given) {
    if (given->function == NULL) {
        return given->input_count + given->output_count == 0
                   ? KILN_OK
                   : kiln_invalid("fusion.%s has operands, but no function", slot_names[slot]);
    }
    const kiln_function *function = NULL;
    KILN_TRY(find_function(given, slot, &function));
    kiln_set_function(problem, slot, function);
    const int anchor = kiln_slot_operand(slot);
    uint32_t inputs = 0;
    for (size_t number = 0; number < given->input_count; number++) {
        const int index = kiln_first_fused_input(slot) + (int)number;
        KILN_TRY(
            kiln_add_input(problem, index, function->inputs[1 + number], &given->inputs[number]));
        KILN_TRY(check_operand(layer, problem, index, anchor));
        inputs |= given->inputs[number].rank > 1 ? 1U << index : 0;
    }
    if (slot == KILN_SLOT_AFTER) {
        problem->operands[KILN_LAYER_RESULT].may_replace = inputs;
    }
    for (size_t number = 0; number < given->output_count; number++) {
        const int index = KILN_FUSED_OUTPUTS + (int)number;
        KILN_TRY(kiln_add_output(problem, index, function->outputs[1 + number],
                                 &given->outputs[number], inputs));
        KILN_TRY(check_operand(layer, problem, index, anchor));
    }
    return KILN_OK;
}

static kiln_status add_statistic(const kiln_conv_layer *layer, kiln_problem *problem, int index,
                                 const char *name, const kiln_tensor *tensor) {
    if (tensor->dtype == KILN_NO_DTYPE) {
        return kiln_invalid("fusion.%s is missing; give both mean and variance, or neither", name);
    }
    KILN_TRY(kiln_add_output(problem, index, name, tensor, 0));
    if (tensor->rank != 1) {
        return kiln_invalid("%s.rank is %d; it must be 1", name, tensor->rank);
    }
    return check_channels(layer, problem, index, KILN_LAYER_RESULT);
}

kiln_status kiln_add_fusion(const kiln_conv_layer *layer, kiln_problem *problem,
                            const kiln_fusion *given) {
    kiln_fusion fusion;
    KILN_TRY(kiln_read_struct("fusion", given, KILN_SIZE_THROUGH(kiln_fusion, variance), &fusion,
                              sizeof fusion));
    for (int slot = 0; slot < KILN_CONV_SLOTS; slot++) {
        KILN_TRY(add_function(layer, problem, slot, function_in(&fusion, slot)));
    }
    if (fusion.mean.dtype == KILN_NO_DTYPE && fusion.variance.dtype == KILN_NO_DTYPE) {
        return KILN_OK;
    }
    problem->needs |= KILN_NEEDS_STATISTICS;
    KILN_TRY(add_statistic(layer, problem, KILN_FUSED_MEAN, "mean", &fusion.mean));
    return add_statistic(layer, problem, KILN_FUSED_VARIANCE, "variance", &fusion.variance);
}

static kiln_status bind_function(const kiln_function *function, int slot,
                                 const kiln_fused_buffers *given, kiln_call *call,
                                 double scalars[KILN_MAX_SCALARS]) {
    if (function == NULL) {
        return given->inputs == NULL && given->outputs == NULL && given->scalar_count == 0
                   ? KILN_OK
                   : kiln_invalid("buffers.fusion.%s is set, but the plan has no function there",
                                  slot_names[slot]);
    }
    const bool lacks_inputs = function->input_count > 1 && given->inputs == NULL;
    if (lacks_inputs || (function->output_count > 1 && given->outputs == NULL)) {
        return kiln_invalid("buffers.fusion.%s.%s is NULL, but %s has more than one",
                            slot_names[slot], lacks_inputs ? "inputs" : "outputs", function->name);
    }
    for (size_t number = 0; number + 1 < function->input_count; number++) {
        call->buffers[kiln_first_fused_input(slot) + (int)number] = (void *)given->inputs[number];
    }
    for (size_t number = 0; number + 1 < function->output_count; number++) {
        call->buffers[KILN_FUSED_OUTPUTS + number] = given->outputs[number];
    }
    return kiln_bind_scalars(function, given->scalars, given->scalar_count, scalars);
}

kiln_status kiln_bind_fusion(const kiln_problem *problem, const kiln_fusion_buffers *given,
                             kiln_call *call, double scalars[KILN_FUSED_SCALARS]) {
    kiln_fusion_buffers buffers = {0};
    if (given != NULL) {
        KILN_TRY(kiln_read_struct("buffers.fusion", given,
                                  KILN_SIZE_THROUGH(kiln_fusion_buffers, variance), &buffers,
                                  sizeof buffers));
    }
    for (int slot = 0; slot < KILN_CONV_SLOTS; slot++) {
        const kiln_fused_buffers *own =
            slot == KILN_SLOT_AFTER ? &buffers.after : &buffers.before[slot - KILN_SLOT_BEFORE];
        KILN_TRY(bind_function(problem->functions[slot], slot, own, call,
                               &scalars[(ptrdiff_t)slot * KILN_MAX_SCALARS]));
    }
    call->scalars = scalars;
    call->buffers[KILN_FUSED_MEAN] = buffers.mean;
    call->buffers[KILN_FUSED_VARIANCE] = buffers.variance;
    call->optional_outputs[KILN_FUSED_MEAN] = "fusion.mean";
    call->optional_outputs[KILN_FUSED_VARIANCE] = "fusion.variance";
    return KILN_OK;
}
