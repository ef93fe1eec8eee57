/* The public functions of batchnorm's forward pass for training. */
#include "batchnorm/describe.h"
#include "batchnorm/log.h"
#include "core/error.h"
#include "core/fields.h"
#include "core/plan.h"

extern const kiln_operation kiln_batchnorm_fwd_table;

const kiln_operation *kiln_batchnorm_fwd_operation(void) {
    return &kiln_batchnorm_fwd_table;
}

static kiln_status describe(kiln_batchnorm_problem *problem, const kiln_batchnorm_fwd_desc *desc) {
    *problem = (kiln_batchnorm_problem){
        .common.operation = &kiln_batchnorm_fwd_table,
        .stats = KILN_STATS_RECOMPUTE,
        .batch = desc->batch,
        .epsilon = desc->epsilon,
        .momentum = desc->momentum,
    };
    KILN_TRY(kiln_batchnorm_set_activation(problem, desc->activation, desc->function));
    KILN_TRY(kiln_batchnorm_add_x(problem, &desc->x));
    KILN_TRY(kiln_add_fields(&problem->common, desc));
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

static kiln_status read_buffers(const kiln_batchnorm_fwd_buffers *buffers,
                                kiln_batchnorm_fwd_buffers *known) {
    return kiln_read_struct("buffers", buffers, KILN_SIZE_THROUGH(kiln_batchnorm_fwd_buffers, sums),
                            known, sizeof *known);
}

kiln_status kiln_batchnorm_fwd_run(const kiln_plan *plan, const kiln_batchnorm_fwd_buffers *buffers,
                                   void *workspace, size_t workspace_bytes, kiln_stream stream) {
    const kiln_operation *operation = &kiln_batchnorm_fwd_table;
    kiln_batchnorm_fwd_buffers known;
    KILN_TRY(read_buffers(buffers, &known));
    const kiln_call call = kiln_make_call(operation, &known, workspace, workspace_bytes, stream);
    return kiln_batchnorm_run_whole(plan, operation, &call);
}

kiln_status kiln_batchnorm_fwd_run_half(const kiln_plan *plan, kiln_batchnorm_half half,
                                        const kiln_batchnorm_fwd_buffers *buffers, void *workspace,
                                        size_t workspace_bytes, kiln_stream stream) {
    const kiln_operation *operation = &kiln_batchnorm_fwd_table;
    kiln_batchnorm_fwd_buffers known;
    KILN_TRY(read_buffers(buffers, &known));
    kiln_call call = kiln_make_call(operation, &known, workspace, workspace_bytes, stream);
    return kiln_batchnorm_run_half(plan, operation, half, &call);
}
