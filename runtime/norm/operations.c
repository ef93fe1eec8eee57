/* The public functions of group and layer norm. */
#include "core/fields.h"
#include "core/function.h"
#include "core/plan.h"
#include "norm/log.h"
#include "norm/problem.h"

extern const kiln_operation kiln_groupnorm_fwd_table, kiln_groupnorm_bwd_table;
extern const kiln_operation kiln_layernorm_fwd_table, kiln_layernorm_bwd_table;

static kiln_status make_plan(kiln_norm_settings settings, const char *activation, const void *desc,
                             const kiln_plan_options *options, kiln_plan **plan) {
    static kiln_frame *const frames[] = {kiln_norm_through_copies, NULL};
    kiln_norm_problem problem;
    kiln_tensor tensors[KILN_NORM_OPERANDS] = {0};
    kiln_number_tensors(settings.operation, desc, tensors);
    KILN_TRY(kiln_find_activation(activation, &settings.activation));
    KILN_TRY(kiln_norm_describe(&problem, settings, tensors));
    problem.common.frames = frames;
    KILN_TRY(kiln_log_norm(&problem));
    return kiln_plan_create(&problem.common, options, plan);
}

static kiln_status plan_forward(kiln_norm_settings settings, const kiln_norm_fwd_desc *given,
                                const kiln_plan_options *options, kiln_plan **plan) {
    kiln_norm_fwd_desc desc;
    KILN_TRY(kiln_plan_begin(plan));
    KILN_TRY(kiln_read_struct("desc", given, KILN_SIZE_THROUGH(kiln_norm_fwd_desc, epsilon), &desc,
                              sizeof desc));
    settings.groups = desc.groups;
    settings.reduce_axes = desc.reduce_axes;
    settings.kind = desc.kind;
    settings.epsilon = desc.epsilon;
    return make_plan(settings, desc.activation, &desc, options, plan);
}

static kiln_status plan_backward(kiln_norm_settings settings, const kiln_norm_bwd_desc *given,
                                 const kiln_plan_options *options, kiln_plan **plan) {
    kiln_norm_bwd_desc desc;
    KILN_TRY(kiln_plan_begin(plan));
    KILN_TRY(kiln_read_struct("desc", given, KILN_SIZE_THROUGH(kiln_norm_bwd_desc, activation),
                              &desc, sizeof desc));
    if (desc.activation == NULL) {
        desc.residual.dtype = desc.bias.dtype = KILN_NO_DTYPE; /* only an activation reads them */
    }
    settings.is_backward = true;
    settings.groups = desc.groups;
    settings.reduce_axes = desc.reduce_axes;
    settings.kind = desc.kind;
    return make_plan(settings, desc.activation, &desc, options, plan);
}

static kiln_status run_forward(const kiln_operation *operation, const kiln_plan *plan,
                               const kiln_norm_fwd_buffers *given, void *workspace,
                               size_t workspace_bytes, kiln_stream stream) {
    kiln_norm_fwd_buffers buffers;
    KILN_TRY(kiln_read_struct("buffers", given, KILN_SIZE_THROUGH(kiln_norm_fwd_buffers, inv_std),
                              &buffers, sizeof buffers));
    const kiln_call call = kiln_make_call(operation, &buffers, workspace, workspace_bytes, stream);
    return kiln_plan_run(plan, operation, &call);
}

static kiln_status run_backward(const kiln_operation *operation, const kiln_plan *plan,
                                const kiln_norm_bwd_buffers *given, void *workspace,
                                size_t workspace_bytes, kiln_stream stream) {
    kiln_norm_bwd_buffers buffers;
    KILN_TRY(kiln_read_struct("buffers", given, KILN_SIZE_THROUGH(kiln_norm_bwd_buffers, dresidual),
                              &buffers, sizeof buffers));
    const kiln_call call = kiln_make_call(operation, &buffers, workspace, workspace_bytes, stream);
    return kiln_plan_run(plan, operation, &call);
}

const kiln_operation *kiln_groupnorm_fwd_operation(void) {
    return &kiln_groupnorm_fwd_table;
}

kiln_status kiln_groupnorm_fwd_plan(const kiln_norm_fwd_desc *desc,
                                    const kiln_plan_options *options, kiln_plan **plan) {
    const kiln_norm_settings settings = {.operation = &kiln_groupnorm_fwd_table};
    return plan_forward(settings, desc, options, plan);
}

kiln_status kiln_groupnorm_fwd_run(const kiln_plan *plan, const kiln_norm_fwd_buffers *buffers,
                                   void *workspace, size_t workspace_bytes, kiln_stream stream) {
    return run_forward(&kiln_groupnorm_fwd_table, plan, buffers, workspace, workspace_bytes,
                       stream);
}

const kiln_operation *kiln_groupnorm_bwd_operation(void) {
    return &kiln_groupnorm_bwd_table;
}

kiln_status kiln_groupnorm_bwd_plan(const kiln_norm_bwd_desc *desc,
                                    const kiln_plan_options *options, kiln_plan **plan) {
    const kiln_norm_settings settings = {.operation = &kiln_groupnorm_bwd_table};
    return plan_backward(settings, desc, options, plan);
}

kiln_status kiln_groupnorm_bwd_run(const kiln_plan *plan, const kiln_norm_bwd_buffers *buffers,
                                   void *workspace, size_t workspace_bytes, kiln_stream stream) {
    return run_backward(&kiln_groupnorm_bwd_table, plan, buffers, workspace, workspace_bytes,
                        stream);
}

const kiln_operation *kiln_layernorm_fwd_operation(void) {
    return &kiln_layernorm_fwd_table;
}

kiln_status kiln_layernorm_fwd_plan(const kiln_norm_fwd_desc *desc,
                                    const kiln_plan_options *options, kiln_plan **plan) {
    const kiln_norm_settings settings = {.operation = &kiln_layernorm_fwd_table,
                                         .is_layer_norm = true};
    return plan_forward(settings, desc, options, plan);
}

kiln_status kiln_layernorm_fwd_run(const kiln_plan *plan, const kiln_norm_fwd_buffers *buffers,
                                   void *workspace, size_t workspace_bytes, kiln_stream stream) {
    return run_forward(&kiln_layernorm_fwd_table, plan, buffers, workspace, workspace_bytes,
                       stream);
}

const kiln_operation *kiln_layernorm_bwd_operation(void) {
    return &kiln_layernorm_bwd_table;
}

kiln_status kiln_layernorm_bwd_plan(const kiln_norm_bwd_desc *desc,
                                    const kiln_plan_options *options, kiln_plan **plan) {
    const kiln_norm_settings settings = {.operation = &kiln_layernorm_bwd_table,
                                         .is_layer_norm = true};
    return plan_backward(settings, desc, options, plan);
}

kiln_status kiln_layernorm_bwd_run(const kiln_plan *plan, const kiln_norm_bwd_buffers *buffers,
                                   void *workspace, size_t workspace_bytes, kiln_stream stream) {
    return run_backward(&kiln_layernorm_bwd_table, plan, buffers, workspace, workspace_bytes,
                        stream);
}
