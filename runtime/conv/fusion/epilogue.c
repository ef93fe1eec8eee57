#include "conv/fusion/epilogue.h"

#include "conv/fusion/operands.h"
#include "core/arithmetic.h"
#include "core/child.h"
#include "core/costs.h"
#include "platform/platform.h"

#include <string.h>

extern const kiln_kernel kiln_tallies_kernel;
extern const kiln_kernel kiln_totals_kernel;

KILN_COEFFICIENT(WAIT_MICROSECONDS, 0.5); /* of the merge, for the L2 */

/* Rounding errors in a part's f32 sums grow with its values. */
static const int64_t MOST_IN_A_PART = 1 << 17;

static bool is_like(const kiln_tensor *a, const kiln_tensor *b) {
    return a->dtype == b->dtype && a->rank == b->rank &&
           memcmp(a->strides, b->strides, sizeof a->strides) == 0;
}

/* Among the further inputs of the functions that the instance has. */
static int last_number(const kiln_instance *instance) {
    const kiln_slot *slot = &instance->slots[KILN_SLOT_AFTER];
    int64_t most = 0;
    for (int member = 0; member < slot->count; member++) {
        const kiln_function *function = slot->members[member];
        most = kiln_max(most, function != NULL ? (int64_t)function->input_count : 0);
    }
    return (int)most - 2;
}

static bool take_input(const kiln_request *request, kiln_schedule *schedule,
                       kiln_epilogue_kind kind, int number, kiln_epilogue_args *args) {
    const int index = kiln_first_fused_input(KILN_SLOT_AFTER) + number;
    const kiln_operand *input = &request->problem->operands[index];
    const kiln_operand *result = &request->problem->operands[KILN_LAYER_RESULT];
    if (kind.whole_inputs > 0 && kind.last_is_whole &&
        (input->tensor.rank > 1) !=
            (number > last_number(schedule->instance) - kind.whole_inputs)) {
        return kiln_refuse(request, "it takes %s only %s", input->name,
                           input->tensor.rank > 1 ? "with a value for each channel" : "whole");
    }
    if (input->tensor.rank == 1) {
        args->channel_dtypes[number] = input->tensor.dtype;
        return input->tensor.strides[0] == 1 || input->tensor.lengths[0] == 1 ||
               kiln_refuse(request, "%s is not packed", input->name);
    }
    if (args->whole_count == kind.whole_inputs) {
        return kiln_refuse(request, "it takes %s only with a value for each channel", input->name);
    }
    if (!is_like(&input->tensor, &result->tensor)) {
        return kiln_refuse(request, "%s lacks the type or strides of %s", input->name,
                           result->name);
    }
    args->whole_input = number - args->whole_count++;
    schedule->alignments[index] = schedule->alignments[KILN_LAYER_RESULT];
    const double bytes =
        (double)kiln_element_count(&input->tensor) * (double)kiln_dtype_size(input->tensor.dtype);
    schedule->microseconds += kiln_memory_microseconds(request->device, bytes);
    return true;
}

static bool schedule_function(const kiln_request *request, kiln_schedule *schedule,
                              kiln_epilogue_kind kind, kiln_epilogue *epilogue) {
    const kiln_function *function = request->problem->functions[KILN_SLOT_AFTER];
    const kiln_operand *result = &request->problem->operands[KILN_LAYER_RESULT];
    if (!kind.is_exact && kiln_is_16_bit(request->problem->types[0]) &&
        !kiln_is_16_bit(result->tensor.dtype)) {
        return kiln_refuse(request, "its functions are for 16-bit results, and %s is f32",
                           result->name);
    }
    epilogue->args.applies = true;
    epilogue->scalar_count = (int32_t)function->scalar_count;
    for (int number = 0; number + 1 < (int)function->input_count; number++) {
        if (!take_input(request, schedule, kind, number, &epilogue->args)) {
            return false;
        }
    }
    return true;
}

static int count_further_outputs(const kiln_problem *problem) {
    const kiln_function *function = problem->functions[KILN_SLOT_AFTER];
    return function != NULL ? (int)function->output_count - 1 : 0;
}

bool kiln_has_parts(const kiln_problem *problem) {
    return (problem->needs & KILN_NEEDS_STATISTICS) != 0 || count_further_outputs(problem) > 0;
}

static int first_merged_operand(const kiln_epilogue *epilogue) {
    return epilogue->args.summed_outputs > 0 ? KILN_FUSED_OUTPUTS : KILN_FUSED_MEAN;
}

/* No instance has both statistics and a function of several outputs. */
static bool schedule_parts(const kiln_request *request, kiln_schedule *schedule, int64_t parts,
                           kiln_epilogue *epilogue) {
    const kiln_operand *operands = request->problem->operands;
    const kiln_tensor *result = &operands[KILN_LAYER_RESULT].tensor;
    const int64_t channels = result->lengths[1];
    const int64_t elements = kiln_element_count(result);
    if (elements == 0 || channels > KILN_MAX_GRID_X || parts < 1 || parts > INT32_MAX / channels ||
        elements / channels / parts > MOST_IN_A_PART) {
        return kiln_refuse(request, "it cannot sum the channels of a result of this size");
    }
    const int summed = count_further_outputs(request->problem);
    epilogue->args.summed_outputs = summed;
    epilogue->args.parts = epilogue->merge.parts = (int32_t)parts;
    epilogue->merge.output_count = summed > 0 ? summed : 2;
    for (int number = 0; number < epilogue->merge.output_count; number++) {
        const kiln_operand *output = &operands[first_merged_operand(epilogue) + number];
        if (output->tensor.rank > 1) {
            return kiln_refuse(request, "it gives %s only as a sum for each channel", output->name);
        }
        epilogue->merge.strides[number] = output->tensor.strides[0];
    }
    const size_t bytes = (size_t)(channels * parts) *
                         (summed > 0 ? (size_t)summed * sizeof(float) : sizeof(kiln_tally_part));
    epilogue->channels = channels;
    epilogue->parts_offset = (size_t)kiln_hold_bytes(schedule, bytes).offset;
    /* A block of the merge waits for the L2 once in every four parts of a thread. */
    const double waits = (double)kiln_ceil_div(parts, 4 * (int64_t)KILN_TALLIES_THREADS);
    schedule->microseconds += KILN_LAUNCH_MICROSECONDS +
                              WAIT_MICROSECONDS(request->device) * waits +
                              kiln_memory_microseconds(request->device, 2 * (double)bytes);
    return true;
}

bool kiln_schedule_epilogue(const kiln_request *request, kiln_schedule *schedule,
                            kiln_epilogue_kind kind, kiln_epilogue *epilogue) {
    const kiln_problem *problem = request->problem;
    *epilogue = (kiln_epilogue){
        .args = {.choice = schedule->choices[KILN_SLOT_AFTER], .whole_input = -1},
    };
    return (problem->functions[KILN_SLOT_AFTER] == NULL ||
            schedule_function(request, schedule, kind, epilogue)) &&
           (!kiln_has_parts(problem) || schedule_parts(request, schedule, kind.parts, epilogue));
}

kiln_epilogue_args kiln_bind_epilogue(const kiln_epilogue *epilogue, const kiln_call *call) {
    kiln_epilogue_args args = epilogue->args;
    void *const *inputs = call->buffers + kiln_first_fused_input(KILN_SLOT_AFTER);
    for (int number = 0; number < KILN_FURTHER_INPUTS; number++) {
        const bool has_channels = args.channel_dtypes[number] != KILN_NO_DTYPE;
        args.channel_inputs[number] = has_channels ? inputs[number] : NULL;
    }
    for (int whole = 0; whole < args.whole_count; whole++) {
        args.wholes[whole] = inputs[args.whole_input + whole];
    }
    for (int scalar = 0; scalar < epilogue->scalar_count; scalar++) {
        args.scalars[scalar] = (float)call->scalars[KILN_SLOT_AFTER * KILN_MAX_SCALARS + scalar];
    }
    if (args.parts > 0) {
        void *parts = (char *)call->workspace + epilogue->parts_offset;
        args.tallies = args.summed_outputs == 0 ? parts : NULL;
        args.totals = args.summed_outputs > 0 ? parts : NULL;
    }
    return args;
}

kiln_status kiln_finish_epilogue(const kiln_epilogue *epilogue, const kiln_call *call) {
    if (epilogue->args.parts == 0) {
        return KILN_OK;
    }
    kiln_merge_parts_args args = epilogue->merge;
    args.source = (char *)call->workspace + epilogue->parts_offset;
    for (int number = 0; number < args.output_count; number++) {
        args.outputs[number] = call->buffers[first_merged_operand(epilogue) + number];
    }
    return kiln_platform_launch_early(
        epilogue->args.summed_outputs > 0 ? &kiln_totals_kernel : &kiln_tallies_kernel,
        (kiln_grid){.x = epilogue->channels}, KILN_NO_CLUSTER, &args, call->stream);
}
