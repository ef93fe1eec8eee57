/* The public functions of batchnorm for inference. */
#include "batchnorm/describe.h"
#include "batchnorm/log.h"
#include "core/error.h"
#include "core/fields.h"
#include "core/plan.h"

extern const kiln_operation kiln_batchnorm_infer_table;

const kiln_operation *kiln_batchnorm_infer_operation(void) {
    return &kiln_batchnorm_infer_table;
}

static kiln_status describe(kiln_batchnorm_problem *problem,
                            const kiln_batchnorm_infer_desc *desc) {
    *problem = (kiln_batchnorm_problem){
        .common.operation = &kiln_batchnorm_infer_table,
        .epsilon = desc->epsilon,
    };
    KILN_TRY(kiln_batchnorm_set_activation(problem, desc->activation, desc->function));
    KILN_TRY(kiln_batchnorm_add_x(problem, &desc->x));
    KILN_TRY(kiln_add_fields(&problem->common, desc));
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
    const kiln_call call =
        kiln_make_call(&kiln_batchnorm_infer_table, &known, workspace, workspace_bytes, stream);
    return kiln_plan_run(plan, &kiln_batchnorm_infer_table, &call);
}
