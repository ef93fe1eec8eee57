#include "bench/elements.h"
#include "bench/problem.h"

#include <inttypes.h>
#include <kiln/reference/batchnorm.h>

enum { X, DY, SCALE, MEAN, INV_STD, DX, DSCALE, DBIAS };

typedef struct details {
    uint32_t reduce_axes;
    kiln_batchnorm_stats stats;
    double epsilon;
} details;

static bool take_reduced_axes(bench_flags *flags, int rank, uint32_t *reduce_axes) {
    int64_t axes[KILN_MAX_RANK];
    int count = 0;
    BENCH_TRY(bench_take_list(flags, "--reduce-dims", KILN_MAX_RANK, axes, &count));
    *reduce_axes = count == 0 ? ((1U << rank) - 1) & ~2U : 0;
    for (int index = 0; index < count; index++) {
        if (axes[index] < 0 || axes[index] >= rank) {
            return bench_fail("--reduce-dims has %" PRId64 ", but the axes are 0 to %d",
                              axes[index], rank - 1);
        }
        if ((*reduce_axes >> axes[index] & 1) != 0) {
            return bench_fail("--reduce-dims repeats axis %" PRId64, axes[index]);
        }
        *reduce_axes |= 1U << axes[index];
    }
    return true;
}

static bool add_parameters(bench_flags *flags, bench_problem *problem, const details *own) {
    const kiln_tensor *x = &problem->operands[X].tensor;
    kiln_dtype dtype = x->dtype == KILN_F64 ? KILN_F64 : KILN_F32;
    int64_t lengths[KILN_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        if ((own->reduce_axes >> axis & 1) == 0) {
            lengths[rank++] = x->lengths[axis];
        }
    }
    kiln_tensor tensor;
    BENCH_TRY(bench_take_dtype(flags, "--param-dtype", &dtype));
    BENCH_TRY(bench_ok(kiln_tensor_packed(&tensor, dtype, rank, lengths, KILN_CHANNELS_FIRST)));
    BENCH_TRY(bench_add_operand(flags, problem, SCALE, "scale", BENCH_INPUT, tensor));
    if (own->stats == KILN_STATS_SAVED) {
        BENCH_TRY(bench_add_operand(flags, problem, MEAN, "mean", BENCH_INPUT, tensor));
        BENCH_TRY(bench_add_operand(flags, problem, INV_STD, "inv_std", BENCH_INPUT, tensor));
    }
    return bench_add_operand(flags, problem, DSCALE, "dscale", BENCH_OUTPUT, tensor) &&
           bench_add_operand(flags, problem, DBIAS, "dbias", BENCH_OUTPUT, tensor);
}

static bool parse(bench_flags *flags, bench_problem *problem) {
    details *own = (details *)problem->details;
    kiln_tensor tensor;
    kiln_layout layout;
    int stats = KILN_STATS_SAVED;
    own->epsilon = 1e-5;
    BENCH_TRY(bench_take_tensor(flags, &tensor, &layout));
    BENCH_TRY(bench_take_choice(flags, "--stats", "saved|recompute", &stats));
    BENCH_TRY(bench_take_real(flags, "--epsilon", &own->epsilon));
    BENCH_TRY(take_reduced_axes(flags, tensor.rank, &own->reduce_axes));
    own->stats = (kiln_batchnorm_stats)stats;

    const bool is_in_place = bench_take_switch(flags, "--in-place");
    BENCH_TRY(bench_add_operand(flags, problem, X, "x", BENCH_INPUT, tensor));
    BENCH_TRY(bench_add_operand(flags, problem, DY, "dy", BENCH_INPUT, tensor));
    const kiln_tensor *dy = &problem->operands[DY].tensor;
    tensor.dtype = dy->dtype;
    BENCH_TRY(
        bench_add_operand(flags, problem, DX, "dx", BENCH_OUTPUT, is_in_place ? *dy : tensor));
    problem->operands[DX].home = is_in_place ? DY : DX;
    return add_parameters(flags, problem, own);
}

static kiln_batchnorm_bwd_desc describe(const bench_problem *problem) {
    const details *own = (const details *)problem->details;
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
    };
}

static kiln_batchnorm_bwd_buffers name_buffers(void *const *pointers) {
    return (kiln_batchnorm_bwd_buffers){
        .size = sizeof(kiln_batchnorm_bwd_buffers),
        .x = pointers[X],
        .dy = pointers[DY],
        .scale = pointers[SCALE],
        .mean = pointers[MEAN],
        .inv_std = pointers[INV_STD],
        .dx = pointers[DX],
        .dscale = pointers[DSCALE],
        .dbias = pointers[DBIAS],
    };
}

static kiln_status make_plan(const bench_problem *problem, const kiln_plan_options *options,
                             kiln_plan **plan) {
    const kiln_batchnorm_bwd_desc desc = describe(problem);
    return kiln_batchnorm_bwd_plan(&desc, options, plan);
}

static kiln_status run(const bench_problem *problem, const kiln_plan *plan, void *const *pointers,
                       void *workspace, size_t workspace_bytes, kiln_stream stream) {
    (void)problem;
    const kiln_batchnorm_bwd_buffers buffers = name_buffers(pointers);
    return kiln_batchnorm_bwd_run(plan, &buffers, workspace, workspace_bytes, stream);
}

static kiln_status reference(const bench_problem *problem, void *const *data) {
    const kiln_batchnorm_bwd_desc desc = describe(problem);
    const kiln_batchnorm_bwd_buffers buffers = name_buffers(data);
    return kiln_reference_batchnorm_bwd(&desc, &buffers);
}

static double nearest_power_of_two(double value) {
    return exp2(rint(log2(value)));
}

static void round_each(const kiln_tensor *tensor, void *data, double (*rounding)(double)) {
    for (int64_t index = 0; index < bench_stored_count(tensor); index++) {
        const double value = kiln_reference_load(data, tensor->dtype, index);
        kiln_reference_store(data, tensor->dtype, index, rounding(value));
    }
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
        round_each(&desc.mean, mean, rint);
    }
    if (is_whole && inv_std != NULL) {
        round_each(&desc.inv_std, inv_std, nearest_power_of_two);
    }
    return status;
}

const bench_operation bench_batchnorm_bwd = {
    .verb = "batchnorm-bwd",
    .help = "    x dy scale mean inv_std -> dx dscale dbias\n"
            "    --stats saved|recompute   --epsilon E (1e-5)   --reduce-dims A,... (all but 1)\n"
            "    --param-dtype DTYPE (f32; f64 for f64)   --in-place (dx over dy)\n",
    .instances = kiln_batchnorm_bwd_operation,
    .parse = parse,
    .plan = make_plan,
    .run = run,
    .reference = reference,
    .derive_inputs = derive_inputs,
};
