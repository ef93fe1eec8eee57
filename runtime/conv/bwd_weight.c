/* The public functions of the weight gradient. */
#include "conv/plan.h"

extern const kiln_operation kiln_conv_bwd_weight_table;

static const kiln_conv_direction direction = {
    .operation = &kiln_conv_bwd_weight_table,
    .parts = {KILN_LAYER_X, KILN_LAYER_Y, KILN_LAYER_W},
};

const kiln_operation *kiln_conv_bwd_weight_operation(void) {
    return direction.operation;
}

kiln_status kiln_conv_bwd_weight_plan(const kiln_conv_bwd_weight_desc *desc,
                                      const kiln_plan_options *options, kiln_plan **plan) {
    kiln_conv_bwd_weight_desc known;
    KILN_TRY(kiln_plan_begin(plan));
    KILN_TRY(kiln_read_struct("desc", desc,
                              KILN_SIZE_THROUGH(kiln_conv_bwd_weight_desc, accumulate), &known,
                              sizeof known));
    return kiln_conv_plan(&KILN_CONV_LAYER(&direction, known, x, dy, dw), known.fusion, options,
                          plan);
}

kiln_status kiln_conv_bwd_weight_run(const kiln_plan *plan,
                                     const kiln_conv_bwd_weight_buffers *buffers, void *workspace,
                                     size_t workspace_bytes, kiln_stream stream) {
    kiln_conv_bwd_weight_buffers known;
    KILN_TRY(kiln_read_struct("buffers", buffers,
                              KILN_SIZE_THROUGH(kiln_conv_bwd_weight_buffers, dw), &known,
                              sizeof known));
    kiln_call call =
        kiln_make_call(direction.operation, &known, workspace, workspace_bytes, stream);
    return kiln_conv_run(plan, &direction, known.fusion, &call);
}
