/* The public functions of batchnorm's forward pass for training. */
#include "batchnorm/describe.h"
#include "batchnorm/log.h"
#include "core/error.h"
#include "core/plan.h"

extern const kiln_operation kiln_batchnorm_fwd_table;

const kiln_operation *kiln_batchnorm_fwd_operation(void) {
    return &kiln_batchnorm_fwd_table;
}

static kiln_status add_optional(kiln_problem *problem, int index, const char *name,
                                const kiln_tensor *tensor) {
    return tensor->dtype != KILN_NO_DTYPE ? kiln_add_output(problem, index, name, tensor, 0)
                                          : KILN_OK;
}

static kiln_status describe(kiln_batchnorm_problem *problem, const kiln_batchnorm_fwd_desc *desc) {
    kiln_problem *common = &problem->common;
    *problem = (kiln_batchnorm_problem){
        .common.operation = &kiln_batchnorm_fwd_table,
        .stats = KILN_STATS_RECOMPUTE,
        .batch = desc->batch,
        .epsilon = desc->epsilon,
        .momentum = desc->momentum,
    };
    KILN_TRY(kiln_batchnorm_set_activation(problem, desc->activation, desc->function));
    KILN_TRY(kiln_batchnorm_add_x(problem, &desc->x));
    KILN_TRY(kiln_add_output(common, KILN_BN_RESULT, "y", &desc->y,
                             1U << KILN_BN_X | 1U << KILN_BN_RESIDUAL));
    KILN_TRY(kiln_batchnorm_add_residual(common, &desc->residual));
    KILN_TRY(kiln_add_input(common, KILN_BN_SCALE, "scale", &desc->scale));
    KILN_TRY(kiln_add_input(common, KILN_BN_BIAS, "bias", &desc->bias));
    KILN_TRY(add_optional(common, KILN_BN_MEAN, "mean", &desc->mean));
    KILN_TRY(add_optional(common, KILN_BN_INV_STD, "inv_std", &desc->inv_std));
    KILN_TRY(add_optional(common, KILN_BN_RUNNING_MEAN, "running_mean", &desc->running_mean));
    KILN_TRY(add_optional(common, KILN_BN_RUNNING_VAR, "running_var", &desc->running_var));
    return kiln_batchnorm_complete(problem, desc->reduce_axes, KILN_BATCHNORM_FWD_SUMS);
}

kiln_status kiln_batchnorm_fwd_plan(const kiln_batchnorm_fwd_desc *desc,
                                    const kiln_plan_options *options, kiln_plan **plan) {
    kiln_batchnorm_fwd_desc known;
    kiln_batchnorm_problem problem;
    KILN_TRY(kiln_plan_begin(plan));
    KILN_TRY(kiln_read_struct("desc", desc, KILN_SIZE_THROUGH(kiln_batchnorm_fwd_desc, momentum),
                              &known, sizeof known));
    KILN_TRY(describe(&problem, &known));
    KILN_TRY(kiln_log_batchnorm(&problem, known.reduce_axes));
    return kiln_plan_create(&problem.common, options, plan);
}

static kiln_status read_buffers(const kiln_batchnorm_fwd_buffers *buffers, kiln_call *call) {
    kiln_batchnorm_fwd_buffers known;
    KILN_TRY(kiln_read_struct("buffers", buffers,
                              KILN_SIZE_THROUGH(kiln_batchnorm_fwd_buffers, sums), &known,
                              sizeof known));
    call->buffers[KILN_BN_X] = (void *)known.x;
    call->buffers[KILN_BN_RESULT] = known.y;
    call->buffers[KILN_BN_SCALE] = (void *)known.scale;
    call->buffers[KILN_BN_BIAS] = (void *)known.bias;
    call->buffers[KILN_BN_MEAN] = known.mean;
    call->buffers[KILN_BN_INV_STD] = known.inv_std;
    call->buffers[KILN_BN_RUNNING_MEAN] = known.running_mean;
    call->buffers[KILN_BN_RUNNING_VAR] = known.running_var;
    call->buffers[KILN_BN_SUMS] = known.sums;
    call->buffers[KILN_BN_RESIDUAL] = (void *)known.residual;
    call->optional_outputs[KILN_BN_RESIDUAL] = "residual";
    call->optional_outputs[KILN_BN_MEAN] = "mean";
    call->optional_outputs[KILN_BN_INV_STD] = "inv_std";
    call->optional_outputs[KILN_BN_RUNNING_MEAN] = "running_mean";
    call->optional_outputs[KILN_BN_RUNNING_VAR] = "running_var";
    return KILN_OK;
}

kiln_status kiln_batchnorm_fwd_run(const kiln_plan *plan, const kiln_batchnorm_fwd_buffers *buffers,
                                   void *workspace, size_t workspace_bytes, kiln_stream stream) {
    kiln_call call = {.workspace = workspace, .workspace_bytes = workspace_bytes, .stream = stream};
    KILN_TRY(read_buffers(buffers, &call));
    return kiln_batchnorm_run_whole(plan, &kiln_batchnorm_fwd_table, &call);
}

kiln_status kiln_batchnorm_fwd_run_half(const kiln_plan *plan, kiln_batchnorm_half half,
                                        const kiln_batchnorm_fwd_buffers *buffers, void *workspace,
                                        size_t workspace_bytes, kiln_stream stream) {
    kiln_call call = {.workspace = workspace, .workspace_bytes = workspace_bytes, .stream = stream};
    KILN_TRY(read_buffers(buffers, &call));
    return kiln_batchnorm_run_half(plan, &kiln_batchnorm_fwd_table, half, &call);
}
