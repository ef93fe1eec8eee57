#include "bench/operations/batchnorm.h"

enum { X, DY, SCALE, MEAN, INV_STD, DX, DSCALE, DBIAS, BIAS, RESIDUAL, DRESIDUAL, SUMS };

static bool parse(bench_flags *flags, bench_problem *problem) {
    bench_batchnorm *own = (bench_batchnorm *)problem->details;
    int stats = KILN_STATS_SAVED;
    BENCH_TRY(bench_parse_batchnorm(flags, problem));
    BENCH_TRY(bench_take_choice(flags, "--stats", "saved|recompute", &stats));
    own->stats = (kiln_batchnorm_stats)stats;
    if (own->stats == KILN_STATS_RECOMPUTE && own->epsilon == 0) {
        return bench_fail("--epsilon is 0, which no forward pass takes; it is usually 1e-5");
    }
    BENCH_TRY(bench_add_operand(flags, problem, DY, "dy", BENCH_INPUT, own->data));
    BENCH_TRY(bench_add_batchnorm_result(flags, problem, DX, "dx", DY));
    BENCH_TRY(bench_add_batchnorm_residual(flags, problem, RESIDUAL, "residual", BENCH_INPUT, DX));
    BENCH_TRY(
        bench_add_batchnorm_residual(flags, problem, DRESIDUAL, "dresidual", BENCH_OUTPUT, DX));
    BENCH_TRY(bench_add_batchnorm_parameter(flags, problem, SCALE, "scale", BENCH_INPUT));
    if (own->stats == KILN_STATS_SAVED) {
        BENCH_TRY(bench_add_batchnorm_parameter(flags, problem, MEAN, "mean", BENCH_INPUT));
        BENCH_TRY(bench_add_batchnorm_parameter(flags, problem, INV_STD, "inv_std", BENCH_INPUT));
    }
    if (own->activation != NULL) {
        BENCH_TRY(bench_add_batchnorm_parameter(flags, problem, BIAS, "bias", BENCH_INPUT));
    }
    BENCH_TRY(bench_add_batchnorm_parameter(flags, problem, DSCALE, "dscale", BENCH_OUTPUT));
    BENCH_TRY(bench_add_batchnorm_parameter(flags, problem, DBIAS, "dbias", BENCH_OUTPUT));
    return bench_add_batchnorm_sums(flags, problem, SUMS, KILN_BATCHNORM_BWD_SUMS);
}

static kiln_batchnorm_bwd_desc describe(const bench_problem *problem) {
    const bench_batchnorm *own = (const bench_batchnorm *)problem->details;
    const bench_operand *operands = problem->operands;
    return (kiln_batchnorm_bwd_desc){
        .size = sizeof(kiln_batchnorm_bwd_desc),
        .x = operands[X].tensor,
        .dy = operands[DY].tensor,
        .dx = operands[DX].tensor,
        .scale = operands[SCALE].tensor,
        .mean = operands[MEAN].tensor,
        .inv_std = operands[INV_STD].tensor,
        .dscale = operands[DSCALE].tensor,
        .dbias = operands[DBIAS].tensor,
        .reduce_axes = own->reduce_axes,
        .stats = own->stats,
        .epsilon = own->epsilon,
        .bias = operands[BIAS].tensor,
        .function = own->activation,
        .residual = operands[RESIDUAL].tensor,
        .dresidual = operands[DRESIDUAL].tensor,
        .batch = own->batch,
    };
}

static kiln_batchnorm_bwd_buffers name_buffers(void *const *pointers) {
    return (kiln_batchnorm_bwd_buffers){
        .size = sizeof(kiln_batchnorm_bwd_buffers),
        .x = pointers[X],
        .residual = pointers[RESIDUAL],
        .dresidual = pointers[DRESIDUAL],
        .dy = pointers[DY],
        .scale = pointers[SCALE],
        .mean = pointers[MEAN],
        .inv_std = pointers[INV_STD],
        .dx = pointers[DX],
        .dscale = pointers[DSCALE],
        .dbias = pointers[DBIAS],
        .bias = pointers[BIAS],
        .sums = pointers[SUMS],
    };
}

static kiln_status make_plan(const bench_problem *problem, const kiln_plan_options *options,
                             kiln_plan **plan) {
    const kiln_batchnorm_bwd_desc desc = describe(problem);
    return kiln_batchnorm_bwd_plan(&desc, options, plan);
}

static kiln_status run(const bench_problem *problem, const kiln_plan *plan, void *const *pointers,
                       void *workspace, size_t workspace_bytes, kiln_stream stream) {
    const kiln_batchnorm_bwd_buffers buffers = name_buffers(pointers);
    if (problem->operands[SUMS].name == NULL) {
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
    const kiln_batchnorm_bwd_buffers buffers = name_buffers(data);
    return kiln_reference_batchnorm_bwd(&desc, &buffers);
}

static double nearest_power_of_two(double value) {
    return exp2(rint(log2(value)));
}

/* Saved statistics are x's own. For integer data they are rounded so that dscale is exact. */
static kiln_status derive_inputs(const bench_problem *problem, void *const *data, uint32_t given,
                                 bench_init init) {
    const kiln_batchnorm_bwd_desc desc = describe(problem);
    void *mean = (given >> MEAN & 1) == 0 ? data[MEAN] : NULL;
    void *inv_std = (given >> INV_STD & 1) == 0 ? data[INV_STD] : NULL;
    if (mean == NULL && inv_std == NULL) {
        return KILN_OK;
    }
    const kiln_status status = kiln_reference_batchnorm_statistics(&desc, data[X], mean, inv_std);
    const bool is_whole = init == BENCH_INTEGERS && (given >> X & 1) == 0;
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
    .help =
        "    x dy scale mean inv_std (and bias, with an activation) -> dx dscale "
        "dbias\n    (and with --residual: residual -> dresidual)\n" BENCH_BATCHNORM_HELP
        "    --stats saved|recompute   --in-place (dx over dy)   --across-devices (both halves)\n",
    .instances = kiln_batchnorm_bwd_operation,
    .parse = parse,
    .plan = make_plan,
    .run = run,
    .reference = reference,
    .derive_inputs = derive_inputs,
};
