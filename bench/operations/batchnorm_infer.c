#include "bench/operations/batchnorm.h"

static bool parse(bench_flags *flags, bench_problem *problem) {
    const bench_batchnorm *own = (const bench_batchnorm *)problem->details;
    BENCH_TRY(bench_parse_batchnorm(flags, problem));
    BENCH_TRY(bench_add_batchnorm_result(flags, problem, "y", "x"));
    BENCH_TRY(bench_add_batchnorm_residual(flags, problem, "residual", "y"));
    BENCH_TRY(bench_add_field(flags, problem, "scale", own->parameter));
    BENCH_TRY(bench_add_field(flags, problem, "bias", own->parameter));
    BENCH_TRY(bench_add_field(flags, problem, "running_mean", own->parameter));
    return bench_add_field(flags, problem, "running_var", own->parameter);
}

static kiln_batchnorm_infer_desc describe(const bench_problem *problem) {
    const bench_batchnorm *own = (const bench_batchnorm *)problem->details;
    kiln_batchnorm_infer_desc desc = {
        .size = sizeof desc,
        .reduce_axes = own->reduce_axes,
        .function = own->activation,
        .epsilon = own->epsilon,
    };
    bench_set_tensors(problem, &desc);
    return desc;
}

static kiln_batchnorm_infer_buffers name_buffers(const bench_problem *problem,
                                                 void *const *pointers) {
    kiln_batchnorm_infer_buffers buffers = {.size = sizeof buffers};
    bench_set_buffers(problem, pointers, &buffers);
    return buffers;
}

static kiln_status make_plan(const bench_problem *problem, const kiln_plan_options *options,
                             kiln_plan **plan) {
    const kiln_batchnorm_infer_desc desc = describe(problem);
    return kiln_batchnorm_infer_plan(&desc, options, plan);
}

static kiln_status run(const bench_problem *problem, const kiln_plan *plan, void *const *pointers,
                       void *workspace, size_t workspace_bytes, kiln_stream stream) {
    const kiln_batchnorm_infer_buffers buffers = name_buffers(problem, pointers);
    return kiln_batchnorm_infer_run(plan, &buffers, workspace, workspace_bytes, stream);
}

static kiln_status reference(const bench_problem *problem, void *const *data) {
    const kiln_batchnorm_infer_desc desc = describe(problem);
    const kiln_batchnorm_infer_buffers buffers = name_buffers(problem, data);
    return kiln_reference_batchnorm_infer(&desc, &buffers);
}

const bench_operation bench_batchnorm_infer = {
    .verb = "batchnorm-infer",
    .help = BENCH_BATCHNORM_HELP "    --in-place (y over x)\n",
    .instances = kiln_batchnorm_infer_operation,
    .parse = parse,
    .plan = make_plan,
    .run = run,
    .reference = reference,
    .derive_inputs = bench_derive_running_var,
};
