#include "bench/operations/batchnorm.h"

static bool parse(bench_flags *flags, bench_problem *problem) {
    bench_batchnorm *own = (bench_batchnorm *)problem->details;
    int stats = KILN_STATS_SAVED;
    BENCH_TRY(bench_parse_batchnorm(flags, problem));
    BENCH_TRY(bench_take_choice(flags, "--stats", "saved|recompute", &stats));
    own->stats = (kiln_batchnorm_stats)stats;
    if (own->stats == KILN_STATS_RECOMPUTE && own->epsilon == 0) {
        return bench_fail("--epsilon is 0, which no forward pass takes; it is usually 1e-5");
    }
    BENCH_TRY(bench_add_field(flags, problem, "dy", own->data));
    BENCH_TRY(bench_add_batchnorm_result(flags, problem, "dx", "dy"));
    BENCH_TRY(bench_add_batchnorm_residual(flags, problem, "residual", "dx"));
    BENCH_TRY(bench_add_batchnorm_residual(flags, problem, "dresidual", "dx"));
    BENCH_TRY(bench_add_field(flags, problem, "scale", own->parameter));
    if (own->stats == KILN_STATS_SAVED) {
        BENCH_TRY(bench_add_field(flags, problem, "mean", own->parameter));
        BENCH_TRY(bench_add_field(flags, problem, "inv_std", own->parameter));
    }
    if (own->activation != NULL) {
        BENCH_TRY(bench_add_field(flags, problem, "bias", own->parameter));
    }
    BENCH_TRY(bench_add_field(flags, problem, "dscale", own->parameter));
    BENCH_TRY(bench_add_field(flags, problem, "dbias", own->parameter));
    return bench_add_batchnorm_sums(flags, problem, KILN_BATCHNORM_BWD_SUMS);
}

static kiln_batchnorm_bwd_desc describe(const bench_problem *problem) {
    const bench_batchnorm *own = (const bench_batchnorm *)problem->details;
    kiln_batchnorm_bwd_desc desc = {
        .size = sizeof desc,
        .reduce_axes = own->reduce_axes,
        .stats = own->stats,
        .epsilon = own->epsilon,
        .function = own->activation,
        .batch = own->batch,
    };
    bench_set_tensors(problem, &desc);
    return desc;
}

static kiln_batchnorm_bwd_buffers name_buffers(const bench_problem *problem,
                                               void *const *pointers) {
    kiln_batchnorm_bwd_buffers buffers = {.size = sizeof buffers};
    bench_set_buffers(problem, pointers, &buffers);
    return buffers;
}

static kiln_status make_plan(const bench_problem *problem, const kiln_plan_options *options,
                             kiln_plan **plan) {
    const kiln_batchnorm_bwd_desc desc = describe(problem);
    return kiln_batchnorm_bwd_plan(&desc, options, plan);
}

static kiln_status run(const bench_problem *problem, const kiln_plan *plan, void *const *pointers,
                       void *workspace, size_t workspace_bytes, kiln_stream stream) {
    const kiln_batchnorm_bwd_buffers buffers = name_buffers(problem, pointers);
    if (bench_field(problem, "sums")->name == NULL) {
        return kiln_batchnorm_bwd_run(plan, &buffers, workspace, workspace_bytes, stream);
    }
    const kiln_status status = kiln_batchnorm_bwd_run_half(
        plan, KILN_BATCHNORM_FIRST_HALF, &buffers, workspace, workspace_bytes, stream);
    return status != KILN_OK
               ? status
               : kiln_batchnorm_bwd_run_half(plan, KILN_BATCHNORM_SECOND_HALF, &buffers, workspace,
                                             workspace_bytes, stream);
}

static kiln_status reference(const bench_problem *problem, void *const *data) {
    const kiln_batchnorm_bwd_desc desc = describe(problem);
    const kiln_batchnorm_bwd_buffers buffers = name_buffers(problem, data);
    return kiln_reference_batchnorm_bwd(&desc, &buffers);
}

static double nearest_power_of_two(double value) {
    return exp2(rint(log2(value)));
}

/* Saved statistics are x's own. For integer data they are rounded so that dscale is exact. */
static kiln_status derive_inputs(const bench_problem *problem, void *const *data, uint32_t given,
                                 bench_init init) {
    const kiln_batchnorm_bwd_desc desc = describe(problem);
    void *mean = bench_derivable(problem, data, given, "mean");
    void *inv_std = bench_derivable(problem, data, given, "inv_std");
    if (mean == NULL && inv_std == NULL) {
        return KILN_OK;
    }
    const void *x = name_buffers(problem, data).x;
    const kiln_status status = kiln_reference_batchnorm_statistics(&desc, x, mean, inv_std);
    const bool is_whole =
        init == BENCH_INTEGERS && bench_derivable(problem, data, given, "x") != NULL;
    if (is_whole && mean != NULL) {
        bench_transform(&desc.mean, mean, rint);
    }
    if (is_whole && inv_std != NULL) {
        bench_transform(&desc.inv_std, inv_std, nearest_power_of_two);
    }
    return status;
}

const bench_operation bench_batchnorm_bwd = {
    .verb = "batchnorm-bwd",
    .help = BENCH_BATCHNORM_HELP
    "    --stats saved|recompute   --in-place (dx over dy)   --across-devices (both halves)\n",
    .instances = kiln_batchnorm_bwd_operation,
    .parse = parse,
    .plan = make_plan,
    .run = run,
    .reference = reference,
    .derive_inputs = derive_inputs,
};
