/* The public functions of batchnorm backward, and the checks of its descriptor. */
#include "batchnorm/problem.h"
#include "core/error.h"
#include "core/plan.h"

#include <math.h>

extern const kiln_operation kiln_batchnorm_bwd_table;

const kiln_operation *kiln_batchnorm_bwd_operation(void) {
    return &kiln_batchnorm_bwd_table;
}

static kiln_status check_type(const kiln_operand *operand, kiln_dtype x_type) {
    const kiln_dtype dtype = operand->tensor.dtype;
    if (dtype != x_type && !(dtype == KILN_F32 && kiln_is_16_bit(x_type))) {
        return kiln_invalid("%s.dtype is %s; with %s x it must be %s%s", operand->name,
                            kiln_dtype_name(dtype), kiln_dtype_name(x_type),
                            kiln_dtype_name(x_type), kiln_is_16_bit(x_type) ? " or f32" : "");
    }
    return KILN_OK;
}

static kiln_status add_operands(kiln_problem *problem, const kiln_batchnorm_bwd_desc *desc) {
    KILN_TRY(kiln_add_input(problem, KILN_BN_X, "x", &desc->x));
    KILN_TRY(kiln_check_rank("x", &desc->x, 2, KILN_BN_MAX_RANK));
    KILN_TRY(kiln_check_floating("x", &desc->x));
    KILN_TRY(kiln_add_input(problem, KILN_BN_DY, "dy", &desc->dy));
    KILN_TRY(kiln_add_output(problem, KILN_BN_DX, "dx", &desc->dx, 1U << KILN_BN_DY));
    KILN_TRY(kiln_add_input(problem, KILN_BN_SCALE, "scale", &desc->scale));
    if (desc->stats == KILN_STATS_SAVED) {
        KILN_TRY(kiln_add_input(problem, KILN_BN_MEAN, "mean", &desc->mean));
        KILN_TRY(kiln_add_input(problem, KILN_BN_INV_STD, "inv_std", &desc->inv_std));
    }
    KILN_TRY(kiln_add_output(problem, KILN_BN_DSCALE, "dscale", &desc->dscale, 0));
    return kiln_add_output(problem, KILN_BN_DBIAS, "dbias", &desc->dbias, 0);
}

static kiln_status check_shapes_and_types(const kiln_problem *problem, uint32_t reduce_axes) {
    const kiln_tensor *x = &problem->operands[KILN_BN_X].tensor;
    int64_t kept_lengths[KILN_MAX_RANK];
    int kept_rank = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        if ((reduce_axes >> axis & 1) == 0) {
            kept_lengths[kept_rank++] = x->lengths[axis];
        }
    }
    for (int index = 0; index < KILN_BN_OPERANDS; index++) {
        const kiln_operand *operand = &problem->operands[index];
        if (operand->name == NULL) {
            continue;
        }
        KILN_TRY(check_type(operand, x->dtype));
        KILN_TRY(index < KILN_BN_DATA_OPERANDS
                     ? kiln_check_shape(operand->name, &operand->tensor, x->rank, x->lengths, "x")
                     : kiln_check_shape(operand->name, &operand->tensor, kept_rank, kept_lengths,
                                        "x without its reduced axes"));
    }
    return KILN_OK;
}

static kiln_status check_settings(const kiln_batchnorm_bwd_desc *desc) {
    if (desc->stats != KILN_STATS_SAVED && desc->stats != KILN_STATS_RECOMPUTE) {
        return kiln_invalid("stats is %d, which is no kiln_batchnorm_stats", (int)desc->stats);
    }
    if (!isfinite(desc->epsilon) || desc->epsilon < 0) {
        return kiln_invalid("epsilon is %g; it must be finite and not negative", desc->epsilon);
    }
    return KILN_OK;
}

static kiln_status describe(kiln_batchnorm_problem *problem, const kiln_batchnorm_bwd_desc *desc) {
    KILN_TRY(check_settings(desc));
    KILN_TRY(add_operands(&problem->common, desc));
    const uint32_t all_axes = (1U << desc->x.rank) - 1;
    if ((desc->reduce_axes & ~all_axes) != 0) {
        return kiln_invalid("reduce_axes is 0x%x, which names axis %d, but x has rank %d",
                            desc->reduce_axes, 31 - __builtin_clz(desc->reduce_axes), desc->x.rank);
    }
    const uint32_t reduce_axes = desc->reduce_axes != 0 ? desc->reduce_axes : all_axes & ~2U;
    KILN_TRY(check_shapes_and_types(&problem->common, reduce_axes));
    if (desc->dx.dtype != desc->dy.dtype) {
        return kiln_invalid("dx.dtype is %s; it must be dy's, which is %s",
                            kiln_dtype_name(desc->dx.dtype), kiln_dtype_name(desc->dy.dtype));
    }
    problem->common.operation = &kiln_batchnorm_bwd_table;
    problem->common.types[0] = desc->x.dtype;
    problem->common.types[1] = desc->dy.dtype;
    problem->common.rank = desc->x.rank;
    kiln_add_setting(&problem->common, "reduce_axes", reduce_axes);
    kiln_add_setting(&problem->common, "stats", desc->stats);
    problem->stats = desc->stats;
    problem->epsilon = desc->epsilon;
    kiln_batchnorm_sort_axes(problem, reduce_axes);
    return KILN_OK;
}

kiln_status kiln_batchnorm_bwd_plan(const kiln_batchnorm_bwd_desc *desc,
                                    const kiln_plan_options *options, kiln_plan **plan) {
    kiln_batchnorm_bwd_desc known;
    kiln_batchnorm_problem problem = {0};
    KILN_TRY(kiln_plan_begin(plan));
    KILN_TRY(kiln_read_struct("desc", desc, KILN_SIZE_THROUGH(kiln_batchnorm_bwd_desc, epsilon),
                              &known, sizeof known));
    KILN_TRY(describe(&problem, &known));
    return kiln_plan_create(&problem.common, options, plan);
}

kiln_status kiln_batchnorm_bwd_run(const kiln_plan *plan, const kiln_batchnorm_bwd_buffers *buffers,
                                   void *workspace, size_t workspace_bytes, kiln_stream stream) {
    kiln_batchnorm_bwd_buffers known;
    KILN_TRY(kiln_read_struct("buffers", buffers,
                              KILN_SIZE_THROUGH(kiln_batchnorm_bwd_buffers, dbias), &known,
                              sizeof known));
    const kiln_call call = {
        .buffers =
            {
                [KILN_BN_X] = (void *)known.x,
                [KILN_BN_DY] = (void *)known.dy,
                [KILN_BN_DX] = known.dx,
                [KILN_BN_SCALE] = (void *)known.scale,
                [KILN_BN_MEAN] = (void *)known.mean,
                [KILN_BN_INV_STD] = (void *)known.inv_std,
                [KILN_BN_DSCALE] = known.dscale,
                [KILN_BN_DBIAS] = known.dbias,
            },
        .workspace = workspace,
        .workspace_bytes = workspace_bytes,
        .stream = stream,
    };
    return kiln_plan_run(plan, &kiln_batchnorm_bwd_table, &call);
}
