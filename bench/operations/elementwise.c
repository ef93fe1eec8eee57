#include "bench/problem.h"

#include <kiln/reference/elementwise.h>

enum { MOST_SCALARS = 32 };

/* Operands are numbered inputs first, then outputs. */
typedef struct details {
    const kiln_function *function;
    kiln_scalar scalars[MOST_SCALARS]; /* those that --set names */
    size_t scalar_count;
} details;

static bool take_function(bench_flags *flags, details *own) {
    const char *name = NULL;
    BENCH_TRY(bench_require_flag(flags, "--fn") && bench_take_text(flags, "--fn", &name));
    if (kiln_function_find(name, &own->function) != KILN_OK) {
        return bench_fail("--fn: %s", kiln_last_error());
    }
    for (size_t index = 0; index < own->function->scalar_count; index++) {
        kiln_scalar scalar = own->function->scalars[index];
        const char *text = NULL;
        BENCH_TRY(bench_take_keyed(flags, "--set", scalar.name, &text));
        if (text != NULL) {
            BENCH_TRY(bench_parse_real("--set", text, &scalar.value));
            own->scalars[own->scalar_count++] = scalar;
        }
    }
    return true;
}

static bool parse(bench_flags *flags, bench_problem *problem) {
    details *own = (details *)problem->details;
    kiln_tensor input;
    kiln_tensor output;
    kiln_layout layout;
    BENCH_TRY(bench_take_tensor(flags, &input, &layout) && take_function(flags, own));
    const bool has_own_layout = bench_has_flag(flags, "--out-layout");
    const bool is_in_place = bench_take_switch(flags, "--in-place");
    BENCH_TRY(bench_take_layout(flags, "--out-layout", input.rank, &layout));
    BENCH_TRY(
        bench_ok(kiln_tensor_packed(&output, input.dtype, input.rank, input.lengths, layout)));

    const kiln_function *function = own->function;
    for (size_t index = 0; index < function->input_count; index++) {
        BENCH_TRY(bench_add_operand(flags, problem, problem->operand_count, function->inputs[index],
                                    BENCH_INPUT, input));
    }
    for (size_t index = 0; index < function->output_count; index++) {
        const bool is_like_input = index == 0 && is_in_place && !has_own_layout;
        BENCH_TRY(bench_add_operand(flags, problem, problem->operand_count,
                                    function->outputs[index], BENCH_OUTPUT,
                                    is_like_input ? problem->operands[0].tensor : output));
    }
    if (is_in_place) {
        problem->operands[function->input_count].home = 0;
    }
    return true;
}

static kiln_elementwise_desc describe(const bench_problem *problem,
                                      kiln_tensor tensors[BENCH_MOST_OPERANDS]) {
    const kiln_function *function = ((const details *)problem->details)->function;
    for (int index = 0; index < problem->operand_count; index++) {
        tensors[index] = problem->operands[index].tensor;
    }
    return (kiln_elementwise_desc){
        .size = sizeof(kiln_elementwise_desc),
        .function = function->name,
        .inputs = tensors,
        .input_count = function->input_count,
        .outputs = tensors + function->input_count,
        .output_count = function->output_count,
    };
}

static kiln_elementwise_buffers name_buffers(const details *own, void *const *pointers) {
    return (kiln_elementwise_buffers){
        .size = sizeof(kiln_elementwise_buffers),
        .inputs = (const void *const *)pointers,
        .outputs = pointers + own->function->input_count,
        .scalars = own->scalars,
        .scalar_count = own->scalar_count,
    };
}

static kiln_status make_plan(const bench_problem *problem, const kiln_plan_options *options,
                             kiln_plan **plan) {
    kiln_tensor tensors[BENCH_MOST_OPERANDS];
    const kiln_elementwise_desc desc = describe(problem, tensors);
    return kiln_elementwise_plan(&desc, options, plan);
}

static kiln_status run(const bench_problem *problem, const kiln_plan *plan, void *const *pointers,
                       void *workspace, size_t workspace_bytes, kiln_stream stream) {
    const kiln_elementwise_buffers buffers =
        name_buffers((const details *)problem->details, pointers);
    return kiln_elementwise_run(plan, &buffers, workspace, workspace_bytes, stream);
}

static kiln_status reference(const bench_problem *problem, void *const *data) {
    const details *own = (const details *)problem->details;
    kiln_tensor tensors[BENCH_MOST_OPERANDS];
    const kiln_elementwise_desc desc = describe(problem, tensors);
    const kiln_elementwise_buffers buffers = name_buffers(own, data);
    return kiln_reference_elementwise(own->function, &desc, &buffers);
}

const bench_operation bench_elementwise = {
    .verb = "elementwise",
    .help = "    a b ... -> out, or as the function's definition names them\n"
            "    --fn NAME   --set SCALAR=VALUE (the catalog's default)\n"
            "    --out-layout LAYOUT (as --layout)   --in-place (first output over first input)\n",
    .instances = kiln_elementwise_operation,
    .parse = parse,
    .plan = make_plan,
    .run = run,
    .reference = reference,
};
