/* The public functions of the elementwise operation, and the checks of its descriptor. */
#include <kiln/elementwise.h>

#include "core/log.h"
#include "core/plan.h"
#include "elementwise/problem.h"

_Static_assert(KILN_EW_OPERANDS <= KILN_MAX_OPERANDS, "a problem must hold every operand");

extern const kiln_operation kiln_elementwise_table;

const kiln_operation *kiln_elementwise_operation(void) {
    return &kiln_elementwise_table;
}

static kiln_status check_list(const char *kind, const kiln_tensor *tensors, size_t count,
                              const kiln_function *function, size_t expected) {
    if (count != expected) {
        return kiln_invalid("%s_count is %zu, but %s has %zu", kind, count, function->name,
                            expected);
    }
    return tensors != NULL ? KILN_OK : kiln_invalid("%ss is NULL", kind);
}

static kiln_status add_operands(kiln_problem *problem, const kiln_tensor *inputs,
                                const kiln_tensor *outputs) {
    const kiln_function *function = problem->function;
    for (size_t index = 0; index < function->input_count; index++) {
        KILN_TRY(kiln_add_input(problem, (int)index, function->inputs[index], &inputs[index]));
    }
    const uint32_t all_inputs = (1U << function->input_count) - 1;
    for (size_t index = 0; index < function->output_count; index++) {
        KILN_TRY(kiln_add_output(problem, problem->operand_count, function->outputs[index],
                                 &outputs[index], all_inputs));
    }
    return KILN_OK;
}

kiln_status kiln_elementwise_describe(kiln_elementwise_problem *problem,
                                      const kiln_function *function, const kiln_tensor *inputs,
                                      const kiln_tensor *outputs) {
    kiln_problem *common = &problem->common;
    common->function = function;
    common->functions[0] = function;
    KILN_TRY(add_operands(common, inputs, outputs));
    const kiln_operand *output = &common->operands[function->input_count];
    KILN_TRY(kiln_check_rank(output->name, &output->tensor, 1, KILN_EW_MAX_RANK));
    for (int index = 0; index < common->operand_count; index++) {
        const kiln_operand *operand = &common->operands[index];
        KILN_TRY(kiln_check_floating(operand->name, &operand->tensor));
        KILN_TRY(kiln_check_shape(operand->name, &operand->tensor, output->tensor.rank,
                                  output->tensor.lengths, output->name));
    }
    common->operation = &kiln_elementwise_table;
    common->types[0] = output->tensor.dtype;
    common->rank = output->tensor.rank;
    problem->input_count = (int)function->input_count;
    kiln_elementwise_merge_axes(problem);
    return KILN_OK;
}

static kiln_status read_desc(kiln_elementwise_problem *problem, const kiln_elementwise_desc *desc) {
    const kiln_function *function = NULL;
    KILN_TRY(kiln_function_find(desc->function, &function));
    KILN_TRY(check_list("input", desc->inputs, desc->input_count, function, function->input_count));
    KILN_TRY(
        check_list("output", desc->outputs, desc->output_count, function, function->output_count));
    return kiln_elementwise_describe(problem, function, desc->inputs, desc->outputs);
}

static kiln_status log_problem(const kiln_problem *problem) {
    kiln_line line;
    if (!kiln_begin_line(&line, problem, (int)problem->function->input_count)) {
        return KILN_OK;
    }
    kiln_spell(&line, "--fn %s", problem->function->name);
    kiln_spell_data(&line, 0, problem->operand_count);
    return kiln_end_line(&line);
}

kiln_status kiln_elementwise_plan(const kiln_elementwise_desc *desc,
                                  const kiln_plan_options *options, kiln_plan **plan) {
    kiln_elementwise_desc known;
    kiln_elementwise_problem problem = {0};
    KILN_TRY(kiln_plan_begin(plan));
    KILN_TRY(kiln_read_struct("desc", desc, KILN_SIZE_THROUGH(kiln_elementwise_desc, output_count),
                              &known, sizeof known));
    KILN_TRY(read_desc(&problem, &known));
    KILN_TRY(log_problem(&problem.common));
    return kiln_plan_create(&problem.common, options, plan);
}

kiln_status kiln_elementwise_run(const kiln_plan *plan, const kiln_elementwise_buffers *buffers,
                                 void *workspace, size_t workspace_bytes, kiln_stream stream) {
    kiln_elementwise_buffers known;
    const kiln_problem *problem = NULL;
    KILN_TRY(kiln_plan_problem(plan, &kiln_elementwise_table, &problem));
    KILN_TRY(kiln_read_struct("buffers", buffers,
                              KILN_SIZE_THROUGH(kiln_elementwise_buffers, scalar_count), &known,
                              sizeof known));
    if (known.inputs == NULL || known.outputs == NULL) {
        return kiln_invalid("buffers.%s is NULL", known.inputs == NULL ? "inputs" : "outputs");
    }
    const kiln_function *function = problem->function;
    double scalars[KILN_MAX_SCALARS] = {0};
    KILN_TRY(kiln_bind_scalars(function, known.scalars, known.scalar_count, scalars));
    kiln_call call = {
        .scalars = scalars,
        .workspace = workspace,
        .workspace_bytes = workspace_bytes,
        .stream = stream,
    };
    for (size_t index = 0; index < function->input_count; index++) {
        call.buffers[index] = (void *)known.inputs[index];
    }
    for (size_t index = 0; index < function->output_count; index++) {
        call.buffers[function->input_count + index] = known.outputs[index];
    }
    return kiln_plan_run(plan, &kiln_elementwise_table, &call);
}
