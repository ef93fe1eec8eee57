/* The public functions of batchnorm's backward pass. */
#include "batchnorm/describe.h"
#include "batchnorm/log.h"
#include "core/error.h"
#include "core/fields.h"
#include "core/plan.h"

extern const kiln_operation kiln_batchnorm_bwd_table;

const kiln_operation *kiln_batchnorm_bwd_operation(void) {
    return &kiln_batchnorm_bwd_table;
}

/* Whether these three are needed follows from the settings, and otherwise they are ignored. */
static kiln_status add_operands(kiln_problem *problem, kiln_batchnorm_bwd_desc desc) {
    if (desc.stats == KILN_STATS_SAVED) {
        KILN_TRY(kiln_check_tensor("mean", &desc.mean));
        KILN_TRY(kiln_check_tensor("inv_std", &desc.inv_std));
    } else {
        desc.mean.dtype = desc.inv_std.dtype = KILN_NO_DTYPE;
    }
    if (problem->functions[0] != NULL) {
        KILN_TRY(kiln_check_tensor("bias", &desc.bias));
    } else {
        desc.bias.dtype = KILN_NO_DTYPE;
    }
    return kiln_add_fields(problem, &desc);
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
    KILN_TRY(add_operands(&problem->common, *desc));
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

static kiln_status read_buffers(const kiln_batchnorm_bwd_buffers *buffers,
                                kiln_batchnorm_bwd_buffers *known) {
    return kiln_read_struct("buffers", buffers, KILN_SIZE_THROUGH(kiln_batchnorm_bwd_buffers, sums),
                            known, sizeof *known);
}

kiln_status kiln_batchnorm_bwd_run(const kiln_plan *plan, const kiln_batchnorm_bwd_buffers *buffers,
                                   void *workspace, size_t workspace_bytes, kiln_stream stream) {
    const kiln_operation *operation = &kiln_batchnorm_bwd_table;
    kiln_batchnorm_bwd_buffers known;
    KILN_TRY(read_buffers(buffers, &known));
    const kiln_call call = kiln_make_call(operation, &known, workspace, workspace_bytes, stream);
    return kiln_batchnorm_run_whole(plan, operation, &call);
}

kiln_status kiln_batchnorm_bwd_run_half(const kiln_plan *plan, kiln_batchnorm_half half,
                                        const kiln_batchnorm_bwd_buffers *buffers, void *workspace,
                                        size_t workspace_bytes, kiln_stream stream) {
    const kiln_operation *operation = &kiln_batchnorm_bwd_table;
    kiln_batchnorm_bwd_buffers known;
    KILN_TRY(read_buffers(buffers, &known));
    kiln_call call = kiln_make_call(operation, &known, workspace, workspace_bytes, stream);
    return kiln_batchnorm_run_half(plan, operation, half, &call);
}
