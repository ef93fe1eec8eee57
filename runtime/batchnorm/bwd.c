/* The public functions of batchnorm's backward pass. */
#include "batchnorm/describe.h"
#include "batchnorm/log.h"
#include "core/error.h"
#include "core/plan.h"

extern const kiln_operation kiln_batchnorm_bwd_table;

const kiln_operation *kiln_batchnorm_bwd_operation(void) {
    return &kiln_batchnorm_bwd_table;
}

static kiln_status add_operands(kiln_problem *problem, const kiln_batchnorm_bwd_desc *desc) {
    KILN_TRY(kiln_add_input(problem, KILN_BN_DY, "dy", &desc->dy));
    KILN_TRY(kiln_add_output(problem, KILN_BN_RESULT, "dx", &desc->dx, 1U << KILN_BN_DY));
    KILN_TRY(kiln_batchnorm_add_residual(problem, &desc->residual));
    if (desc->dresidual.dtype != KILN_NO_DTYPE) {
        KILN_TRY(kiln_add_output(problem, KILN_BN_DRESIDUAL, "dresidual", &desc->dresidual,
                                 1U << KILN_BN_DY | 1U << KILN_BN_RESIDUAL));
    }
    KILN_TRY(kiln_add_input(problem, KILN_BN_SCALE, "scale", &desc->scale));
    if (desc->stats == KILN_STATS_SAVED) {
        KILN_TRY(kiln_add_input(problem, KILN_BN_MEAN, "mean", &desc->mean));
        KILN_TRY(kiln_add_input(problem, KILN_BN_INV_STD, "inv_std", &desc->inv_std));
    }
    if (problem->functions[0] != NULL) {
        KILN_TRY(kiln_add_input(problem, KILN_BN_BIAS, "bias", &desc->bias));
    }
    KILN_TRY(kiln_add_output(problem, KILN_BN_DSCALE, "dscale", &desc->dscale, 0));
    return kiln_add_output(problem, KILN_BN_DBIAS, "dbias", &desc->dbias, 0);
}

static kiln_status describe(kiln_batchnorm_problem *problem, const kiln_batchnorm_bwd_desc *desc) {
    if (desc->stats != KILN_STATS_SAVED && desc->stats != KILN_STATS_RECOMPUTE) {
        return kiln_invalid("stats is %d, which is no kiln_batchnorm_stats", (int)desc->stats);
    }
    if (desc->stats == KILN_STATS_RECOMPUTE && desc->batch == KILN_BATCHNORM_ACROSS_DEVICES) {
        return kiln_invalid("stats is KILN_STATS_RECOMPUTE, but across devices x is only part of "
                            "the batch; pass the forward pass's mean and inv_std");
    }
    *problem = (kiln_batchnorm_problem){
        .common.operation = &kiln_batchnorm_bwd_table,
        .stats = desc->stats,
        .batch = desc->batch,
        .epsilon = desc->epsilon,
    };
    KILN_TRY(kiln_batchnorm_set_activation(problem, desc->activation, desc->function));
    KILN_TRY(kiln_batchnorm_add_x(problem, &desc->x));
    KILN_TRY(add_operands(&problem->common, desc));
    KILN_TRY(kiln_batchnorm_complete(problem, desc->reduce_axes, KILN_BATCHNORM_BWD_SUMS));
    if (desc->dx.dtype != desc->dy.dtype) {
        return kiln_invalid("dx.dtype is %s; it must be dy's, which is %s",
                            kiln_dtype_name(desc->dx.dtype), kiln_dtype_name(desc->dy.dtype));
    }
    return KILN_OK;
}

kiln_status kiln_batchnorm_bwd_plan(const kiln_batchnorm_bwd_desc *desc,
                                    const kiln_plan_options *options, kiln_plan **plan) {
    kiln_batchnorm_bwd_desc known;
    kiln_batchnorm_problem problem;
    KILN_TRY(kiln_plan_begin(plan));
    KILN_TRY(kiln_read_struct("desc", desc, KILN_SIZE_THROUGH(kiln_batchnorm_bwd_desc, batch),
                              &known, sizeof known));
    KILN_TRY(describe(&problem, &known));
    KILN_TRY(kiln_log_batchnorm(&problem, known.reduce_axes));
    return kiln_plan_create(&problem.common, options, plan);
}

static kiln_status read_buffers(const kiln_batchnorm_bwd_buffers *buffers, kiln_call *call) {
    kiln_batchnorm_bwd_buffers known;
    KILN_TRY(kiln_read_struct("buffers", buffers,
                              KILN_SIZE_THROUGH(kiln_batchnorm_bwd_buffers, sums), &known,
                              sizeof known));
    call->buffers[KILN_BN_X] = (void *)known.x;
    call->buffers[KILN_BN_DY] = (void *)known.dy;
    call->buffers[KILN_BN_RESULT] = known.dx;
    call->buffers[KILN_BN_SCALE] = (void *)known.scale;
    call->buffers[KILN_BN_BIAS] = (void *)known.bias;
    call->buffers[KILN_BN_MEAN] = (void *)known.mean;
    call->buffers[KILN_BN_INV_STD] = (void *)known.inv_std;
    call->buffers[KILN_BN_DSCALE] = known.dscale;
    call->buffers[KILN_BN_DBIAS] = known.dbias;
    call->buffers[KILN_BN_SUMS] = known.sums;
    call->buffers[KILN_BN_RESIDUAL] = (void *)known.residual;
    call->buffers[KILN_BN_DRESIDUAL] = known.dresidual;
    call->optional_outputs[KILN_BN_RESIDUAL] = "residual";
    call->optional_outputs[KILN_BN_DRESIDUAL] = "dresidual";
    return KILN_OK;
}

kiln_status kiln_batchnorm_bwd_run(const kiln_plan *plan, const kiln_batchnorm_bwd_buffers *buffers,
                                   void *workspace, size_t workspace_bytes, kiln_stream stream) {
    kiln_call call = {.workspace = workspace, .workspace_bytes = workspace_bytes, .stream = stream};
    KILN_TRY(read_buffers(buffers, &call));
    return kiln_batchnorm_run_whole(plan, &kiln_batchnorm_bwd_table, &call);
}

kiln_status kiln_batchnorm_bwd_run_half(const kiln_plan *plan, kiln_batchnorm_half half,
                                        const kiln_batchnorm_bwd_buffers *buffers, void *workspace,
                                        size_t workspace_bytes, kiln_stream stream) {
    kiln_call call = {.workspace = workspace, .workspace_bytes = workspace_bytes, .stream = stream};
    KILN_TRY(read_buffers(buffers, &call));
    return kiln_batchnorm_run_half(plan, &kiln_batchnorm_bwd_table, half, &call);
}
