#include "bench/operations/batchnorm.h"

enum { X, SCALE, BIAS, Y, MEAN, INV_STD, RUNNING_MEAN, RUNNING_VAR, RESIDUAL, SUMS };

static bool parse(bench_flags *flags, bench_problem *problem) {
    bench_batchnorm *own = (bench_batchnorm *)problem->details;
    own->momentum = 0.1;
    BENCH_TRY(bench_take_real(flags, "--momentum", &own->momentum));
    BENCH_TRY(bench_parse_batchnorm(flags, problem));
    BENCH_TRY(bench_add_batchnorm_result(flags, problem, Y, "y", X));
    BENCH_TRY(bench_add_batchnorm_residual(flags, problem, RESIDUAL, "residual", BENCH_INPUT, Y));
    BENCH_TRY(bench_add_batchnorm_parameter(flags, problem, SCALE, "scale", BENCH_INPUT));
    BENCH_TRY(bench_add_batchnorm_parameter(flags, problem, BIAS, "bias", BENCH_INPUT));
    if (!bench_take_switch(flags, "--no-saved-stats")) {
        BENCH_TRY(bench_add_batchnorm_parameter(flags, problem, MEAN, "mean", BENCH_OUTPUT));
        BENCH_TRY(bench_add_batchnorm_parameter(flags, problem, INV_STD, "inv_std", BENCH_OUTPUT));
    }
    if (!bench_take_switch(flags, "--no-running-stats")) {
        BENCH_TRY(bench_add_batchnorm_parameter(flags, problem, RUNNING_MEAN, "running_mean",
                                                BENCH_OUTPUT));
        BENCH_TRY(bench_add_batchnorm_parameter(flags, problem, RUNNING_VAR, "running_var",
                                                BENCH_OUTPUT));
        problem->operands[RUNNING_MEAN].is_accumulated = true;
        problem->operands[RUNNING_VAR].is_accumulated = true;
    }
    return bench_add_batchnorm_sums(flags, problem, SUMS, KILN_BATCHNORM_FWD_SUMS);
}

static kiln_batchnorm_fwd_desc describe(const bench_problem *problem) {
    const bench_batchnorm *own = (const bench_batchnorm *)problem->details;
    const bench_operand *operands = problem->operands;
    return (kiln_batchnorm_fwd_desc){
        .size = sizeof(kiln_batchnorm_fwd_desc),
        .x = operands[X].tensor,
        .y = operands[Y].tensor,
        .scale = operands[SCALE].tensor,
        .bias = operands[BIAS].tensor,
        .mean = operands[MEAN].tensor,
        .inv_std = operands[INV_STD].tensor,
        .running_mean = operands[RUNNING_MEAN].tensor,
        .running_var = operands[RUNNING_VAR].tensor,
        .reduce_axes = own->reduce_axes,
        .function = own->activation,
        .residual = operands[RESIDUAL].tensor,
        .batch = own->batch,
        .epsilon = own->epsilon,
        .momentum = own->momentum,
    };
}

static kiln_batchnorm_fwd_buffers name_buffers(void *const *pointers) {
    return (kiln_batchnorm_fwd_buffers){
        .size = sizeof(kiln_batchnorm_fwd_buffers),
        .x = pointers[X],
        .residual = pointers[RESIDUAL],
        .y = pointers[Y],
        .scale = pointers[SCALE],
        .bias = pointers[BIAS],
        .mean = pointers[MEAN],
        .inv_std = pointers[INV_STD],
        .running_mean = pointers[RUNNING_MEAN],
        .running_var = pointers[RUNNING_VAR],
        .sums = pointers[SUMS],
    };
}

static kiln_status make_plan(const bench_problem *problem, const kiln_plan_options *options,
                             kiln_plan **plan) {
    const kiln_batchnorm_fwd_desc desc = describe(problem);
    return kiln_batchnorm_fwd_plan(&desc, options, plan);
}

static kiln_status run(const bench_problem *problem, const kiln_plan *plan, void *const *pointers,
                       void *workspace, size_t workspace_bytes, kiln_stream stream) {
    const kiln_batchnorm_fwd_buffers buffers = name_buffers(pointers);
    if (problem->operands[SUMS].name == NULL) {
        return kiln_batchnorm_fwd_run(plan, &buffers, workspace, workspace_bytes, stream);
    }
    const kiln_status status = kiln_batchnorm_fwd_run_half(
        plan, KILN_BATCHNORM_FIRST_HALF, &buffers, workspace, workspace_bytes, stream);
    return status != KILN_OK
               ? status
               : kiln_batchnorm_fwd_run_half(plan, KILN_BATCHNORM_SECOND_HALF, &buffers, workspace,
                                             workspace_bytes, stream);
}

static kiln_status reference(const bench_problem *problem, void *const *data) {
    const kiln_batchnorm_fwd_desc desc = describe(problem);
    const kiln_batchnorm_fwd_buffers buffers = name_buffers(data);
    return kiln_reference_batchnorm_fwd(&desc, &buffers);
}

const bench_operation bench_batchnorm_fwd = {
    .verb = "batchnorm-fwd",
    .help = "    x scale bias -> y mean inv_std, and running_mean running_var "
            "updated\n" BENCH_BATCHNORM_HELP
            "    --momentum M (0.1)   --no-saved-stats   --no-running-stats\n"
            "    --in-place (y over x)   --across-devices (both halves)\n",
    .instances = kiln_batchnorm_fwd_operation,
    .parse = parse,
    .plan = make_plan,
    .run = run,
    .reference = reference,
    .derive_inputs = bench_derive_running_var,
};
