/* What the public functions of all three directions come down to. */
#ifndef KILN_CONV_PLAN_H
#define KILN_CONV_PLAN_H

#include "conv/correlation/problem.h"
#include "conv/weights/problem.h"
#include "core/fields.h"
#include "core/plan.h"

/* A problem of any direction. */
typedef union kiln_layer_problem {
    struct {
        kiln_problem common;
        kiln_conv_layer layer;
    };
    kiln_correlation_problem correlation;
    kiln_conv_problem weights;
} kiln_layer_problem;

static inline const kiln_layer_problem *kiln_layer_of(const kiln_request *request) {
    return (const kiln_layer_problem *)request->problem;
}

/* Checks the layer and fills in its problem, with the usual frames and nothing fused. */
kiln_status kiln_describe_layer(kiln_layer_problem *problem, const kiln_conv_layer *layer);

/* No instance estimates less, so this often spares a plan their whole contest. */
double kiln_layer_least_microseconds(const kiln_device_info *device,
                                     const kiln_layer_problem *problem);

/* `fusion` may be NULL, here and below. */
kiln_status kiln_conv_plan(const kiln_conv_layer *layer, const kiln_fusion *fusion,
                           const kiln_plan_options *options, kiln_plan **plan);

/* `call` has the layer's three buffers, the workspace and the stream. */
kiln_status kiln_conv_run(const kiln_plan *plan, const kiln_conv_direction *direction,
                          const kiln_fusion_buffers *fusion, kiln_call *call);

#endif
