#include "conv/fusion/prologue.h"

#include "conv/fusion/operands.h"

bool kiln_schedule_prologue(const kiln_request *request, const kiln_schedule *schedule,
                            kiln_prologue *prologue) {
    const kiln_function *function = request->problem->functions[KILN_SLOT_BEFORE];
    const kiln_operand *inputs =
        &request->problem->operands[kiln_first_fused_input(KILN_SLOT_BEFORE)];
    *prologue = (kiln_prologue){function, schedule->choices[KILN_SLOT_BEFORE]};
    for (size_t number = 0; function != NULL && number + 1 < function->input_count; number++) {
        const kiln_tensor *tensor = &inputs[number].tensor;
        if (tensor->rank != 1 || tensor->dtype != KILN_F32 ||
            (tensor->strides[0] != 1 && tensor->lengths[0] > 1)) {
            return kiln_refuse(request, "it takes %s only as a packed f32 for each channel",
                               inputs[number].name);
        }
    }
    return true;
}

kiln_prologue_args kiln_bind_prologue(const kiln_prologue *prologue, const kiln_call *call) {
    const kiln_function *function = prologue->function;
    kiln_prologue_args args = {.applies = function != NULL, .choice = prologue->choice};
    for (size_t number = 0; args.applies && number + 1 < function->input_count; number++) {
        args.channel_inputs[number] =
            call->buffers[(size_t)kiln_first_fused_input(KILN_SLOT_BEFORE) + number];
    }
    for (size_t scalar = 0; args.applies && scalar < function->scalar_count; scalar++) {
        args.scalars[scalar] =
            (float)call->scalars[(size_t)KILN_SLOT_BEFORE * KILN_MAX_SCALARS + scalar];
    }
    return args;
}
