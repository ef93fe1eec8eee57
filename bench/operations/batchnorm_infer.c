#include "bench/operations/batchnorm.h"

enum { X, SCALE, BIAS, RUNNING_MEAN, RUNNING_VAR, Y, RESIDUAL };

static bool parse(bench_flags *flags, bench_problem *problem) {
    BENCH_TRY(bench_parse_batchnorm(flags, problem));
    BENCH_TRY(bench_add_batchnorm_result(flags, problem, Y, "y", X));
    BENCH_TRY(bench_add_batchnorm_residual(flags, problem, RESIDUAL, "residual", BENCH_INPUT, Y));
    BENCH_TRY(bench_add_batchnorm_parameter(flags, problem, SCALE, "scale", BENCH_INPUT));
    BENCH_TRY(bench_add_batchnorm_parameter(flags, problem, BIAS, "bias", BENCH_INPUT));
    BENCH_TRY(
        bench_add_batchnorm_parameter(flags, problem, RUNNING_MEAN, "running_mean", BENCH_INPUT));
    return bench_add_batchnorm_parameter(flags, problem, RUNNING_VAR, "running_var", BENCH_INPUT);
}

static kiln_batchnorm_infer_desc describe(const bench_problem *problem) {
    const bench_batchnorm *own = (const bench_batchnorm *)problem->details;
    const bench_operand *operands = problem->operands;
    return (kiln_batchnorm_infer_desc){
        .size = sizeof(kiln_batchnorm_infer_desc),
        .x = operands[X].tensor,
        .y = operands[Y].tensor,
        .scale = operands[SCALE].tensor,
        .bias = operands[BIAS].tensor,
        .running_mean = operands[RUNNING_MEAN].tensor,
        .running_var = operands[RUNNING_VAR].tensor,
        .reduce_axes = own->reduce_axes,
        .function = own->activation,
        .residual = operands[RESIDUAL].tensor,
        .epsilon = own->epsilon,
    };
}

static kiln_batchnorm_infer_buffers name_buffers(void *const *pointers) {
    return (kiln_batchnorm_infer_buffers){
        .size = sizeof(kiln_batchnorm_infer_buffers),
        .x = pointers[X],
        .residual = pointers[RESIDUAL],
        .y = pointers[Y],
        .scale = pointers[SCALE],
        .bias = pointers[BIAS],
        .running_mean = pointers[RUNNING_MEAN],
        .running_var = pointers[RUNNING_VAR],
    };
}

static kiln_status make_plan(const bench_problem *problem, const kiln_plan_options *options,
                             kiln_plan **plan) {
    const kiln_batchnorm_infer_desc desc = describe(problem);
    return kiln_batchnorm_infer_plan(&desc, options, plan);
}

static kiln_status run(const bench_problem *problem, const kiln_plan *plan, void *const *pointers,
                       void *workspace, size_t workspace_bytes, kiln_stream stream) {
    (void)problem;
    const kiln_batchnorm_infer_buffers buffers = name_buffers(pointers);
    return kiln_batchnorm_infer_run(plan, &buffers, workspace, workspace_bytes, stream);
}

static kiln_status reference(const bench_problem *problem, void *const *data) {
    const kiln_batchnorm_infer_desc desc = describe(problem);
    const kiln_batchnorm_infer_buffers buffers = name_buffers(data);
    return kiln_reference_batchnorm_infer(&desc, &buffers);
}

const bench_operation bench_batchnorm_infer = {
    .verb = "batchnorm-infer",
    .help = "    x scale bias running_mean running_var -> y\n" BENCH_BATCHNORM_HELP
            "    --in-place (y over x)\n",
    .instances = kiln_batchnorm_infer_operation,
    .parse = parse,
    .plan = make_plan,
    .run = run,
    .reference = reference,
    .derive_inputs = bench_derive_running_var,
};
