#include "conv/plan.h"

#include "conv/frames/frames.h"
#include "conv/fusion/frames.h"
#include "conv/fusion/operands.h"
#include "conv/log.h"

#include <string.h>

_Static_assert(offsetof(kiln_correlation_problem, layer) == offsetof(kiln_layer_problem, layer) &&
                   offsetof(kiln_conv_problem, layer) == offsetof(kiln_layer_problem, layer),
               "every direction's problem must begin alike");

kiln_status kiln_describe_layer(kiln_layer_problem *problem, const kiln_conv_layer *layer) {
    memset(problem, 0, sizeof *problem);
    problem->common.bytes = sizeof *problem;
    problem->common.frames = kiln_conv_frames;
    return kiln_is_weights(layer, KILN_LAYER_RESULT)
               ? kiln_conv_describe(&problem->weights, layer)
               : kiln_correlation_describe(&problem->correlation, layer);
}

double kiln_layer_least_microseconds(const kiln_device_info *device,
                                     const kiln_layer_problem *problem) {
    const kiln_correlation_problem *images = &problem->correlation;
    const double bytes = kiln_is_weights(&problem->layer, KILN_LAYER_RESULT)
                             ? problem->weights.input_bytes
                             : images->source_bytes + images->target_bytes;
    return kiln_memory_microseconds(device, bytes);
}

kiln_status kiln_conv_plan(const kiln_conv_layer *layer, const kiln_fusion *fusion,
                           const kiln_plan_options *options, kiln_plan **plan) {
    kiln_layer_problem problem;
    KILN_TRY(kiln_describe_layer(&problem, layer));
    if (fusion != NULL) {
        KILN_TRY(kiln_add_fusion(&problem.layer, &problem.common, fusion));
    }
    if (kiln_is_fused(&problem.common)) {
        problem.common.frames = kiln_fusion_frames;
    }
    KILN_TRY(kiln_log_conv(&problem.common, &problem.layer));
    return kiln_plan_create(&problem.common, options, plan);
}

kiln_status kiln_conv_run(const kiln_plan *plan, const kiln_conv_direction *direction,
                          const kiln_fusion_buffers *fusion, kiln_call *call) {
    const kiln_problem *problem = NULL;
    double scalars[KILN_FUSED_SCALARS];
    KILN_TRY(kiln_plan_problem(plan, direction->operation, &problem));
    KILN_TRY(kiln_bind_fusion(problem, fusion, call, scalars));
    const kiln_status status = kiln_plan_run(plan, direction->operation, call);
    call->scalars = NULL;
    return status;
}
