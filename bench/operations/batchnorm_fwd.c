#include "bench/operations/batchnorm.h"

static bool parse(bench_flags *flags, bench_problem *problem) {
    bench_batchnorm *own = (bench_batchnorm *)problem->details;
    own->momentum = 0.1;
    BENCH_TRY(bench_take_real(flags, "--momentum", &own->momentum));
    BENCH_TRY(bench_parse_batchnorm(flags, problem));
    BENCH_TRY(bench_add_batchnorm_result(flags, problem, "y", "x"));
    BENCH_TRY(bench_add_batchnorm_residual(flags, problem, "residual", "y"));
    BENCH_TRY(bench_add_field(flags, problem, "scale", own->parameter));
    BENCH_TRY(bench_add_field(flags, problem, "bias", own->parameter));
    if (!bench_take_switch(flags, "--no-saved-stats")) {
        BENCH_TRY(bench_add_field(flags, problem, "mean", own->parameter));
        BENCH_TRY(bench_add_field(flags, problem, "inv_std", own->parameter));
    }
    if (!bench_take_switch(flags, "--no-running-stats")) {
        BENCH_TRY(bench_add_field(flags, problem, "running_mean", own->parameter));
        BENCH_TRY(bench_add_field(flags, problem, "running_var", own->parameter));
    }
    return bench_add_batchnorm_sums(flags, problem, KILN_BATCHNORM_FWD_SUMS);
}

static kiln_batchnorm_fwd_desc describe(const bench_problem *problem) {
    const bench_batchnorm *own = (const bench_batchnorm *)problem->details;
    kiln_batchnorm_fwd_desc desc = {
        .size = sizeof desc,
        .reduce_axes = own->reduce_axes,
        .function = own->activation,
        .batch = own->batch,
        .epsilon = own->epsilon,
        .momentum = own->momentum,
    };
    bench_set_tensors(problem, &desc);
    return desc;
}

static kiln_batchnorm_fwd_buffers name_buffers(const bench_problem *problem,
                                               void *const *pointers) {
    kiln_batchnorm_fwd_buffers buffers = {.size = sizeof buffers};
    bench_set_buffers(problem, pointers, &buffers);
    return buffers;
}

static kiln_status make_plan(const bench_problem *problem, const kiln_plan_options *options,
                             kiln_plan **plan) {
    const kiln_batchnorm_fwd_desc desc = describe(problem);
    return kiln_batchnorm_fwd_plan(&desc, options, plan);
}

static kiln_status run(const bench_problem *problem, const kiln_plan *plan, void *const *pointers,
                       void *workspace, size_t workspace_bytes, kiln_stream stream) {
    const kiln_batchnorm_fwd_buffers buffers = name_buffers(problem, pointers);
    if (bench_field(problem, "sums")->name == NULL) {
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
    const kiln_batchnorm_fwd_buffers buffers = name_buffers(problem, data);
    return kiln_reference_batchnorm_fwd(&desc, &buffers);
}

const bench_operation bench_batchnorm_fwd = {
    .verb = "batchnorm-fwd",
    .help = BENCH_BATCHNORM_HELP "    --momentum M (0.1)   --no-saved-stats   --no-running-stats\n"
                                 "    --in-place (y over x)   --across-devices (both halves)\n",
    .instances = kiln_batchnorm_fwd_operation,
    .parse = parse,
    .plan = make_plan,
    .run = run,
    .reference = reference,
    .derive_inputs = bench_derive_running_var,
};
