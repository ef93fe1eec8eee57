/* The public functions of batchnorm for inference. */
#include "batchnorm/describe.h"
#include "batchnorm/log.h"
#include "core/error.h"
#include "core/plan.h"

extern const kiln_operation kiln_batchnorm_infer_table;

const kiln_operation *kiln_batchnorm_infer_operation(void) {
    return &kiln_batchnorm_infer_table;
}

static kiln_status describe(kiln_batchnorm_problem *problem,
                            const kiln_batchnorm_infer_desc *desc) {
    kiln_problem *common = &problem->common;
    *problem = (kiln_batchnorm_problem){
        .common.operation = &kiln_batchnorm_infer_table,
        .epsilon = desc->epsilon,
    };
    KILN_TRY(kiln_batchnorm_set_activation(problem, desc->activation, desc->function));
    KILN_TRY(kiln_batchnorm_add_x(problem, &desc->x));
    KILN_TRY(kiln_add_output(common, KILN_BN_RESULT, "y", &desc->y,
                             1U << KILN_BN_X | 1U << KILN_BN_RESIDUAL));
    KILN_TRY(kiln_batchnorm_add_residual(common, &desc->residual));
    KILN_TRY(kiln_add_input(common, KILN_BN_SCALE, "scale", &desc->scale));
    KILN_TRY(kiln_add_input(common, KILN_BN_BIAS, "bias", &desc->bias));
    KILN_TRY(kiln_add_input(common, KILN_BN_RUNNING_MEAN, "running_mean", &desc->running_mean));
    KILN_TRY(kiln_add_input(common, KILN_BN_RUNNING_VAR, "running_var", &desc->running_var));
    return kiln_batchnorm_complete(problem, desc->reduce_axes, 0);
}

kiln_status kiln_batchnorm_infer_plan(const kiln_batchnorm_infer_desc *desc,
                                      const kiln_plan_options *options, kiln_plan **plan) {
    kiln_batchnorm_infer_desc known;
    kiln_batchnorm_problem problem;
    KILN_TRY(kiln_plan_begin(plan));
    KILN_TRY(kiln_read_struct("desc", desc, KILN_SIZE_THROUGH(kiln_batchnorm_infer_desc, epsilon),
                              &known, sizeof known));
    KILN_TRY(describe(&problem, &known));
    KILN_TRY(kiln_log_batchnorm(&problem, known.reduce_axes));
    return kiln_plan_create(&problem.common, options, plan);
}

kiln_status kiln_batchnorm_infer_run(const kiln_plan *plan,
                                     const kiln_batchnorm_infer_buffers *buffers, void *workspace,
                                     size_t workspace_bytes, kiln_stream stream) {
    kiln_batchnorm_infer_buffers known;
    KILN_TRY(kiln_read_struct("buffers", buffers,
                              KILN_SIZE_THROUGH(kiln_batchnorm_infer_buffers, y), &known,
                              sizeof known));
    kiln_call call = {.workspace = workspace, .workspace_bytes = workspace_bytes, .stream = stream};
    call.buffers[KILN_BN_X] = (void *)known.x;
    call.buffers[KILN_BN_RESULT] = known.y;
    call.buffers[KILN_BN_SCALE] = (void *)known.scale;
    call.buffers[KILN_BN_BIAS] = (void *)known.bias;
    call.buffers[KILN_BN_RUNNING_MEAN] = (void *)known.running_mean;
    call.buffers[KILN_BN_RUNNING_VAR] = (void *)known.running_var;
    call.buffers[KILN_BN_RESIDUAL] = (void *)known.residual;
    call.optional_outputs[KILN_BN_RESIDUAL] = "residual";
    return kiln_plan_run(plan, &kiln_batchnorm_infer_table, &call);
}
