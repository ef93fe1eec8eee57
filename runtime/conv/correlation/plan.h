/* What the public functions of the forward pass and the data gradient come down to. */
#ifndef KILN_CONV_CORRELATION_PLAN_H
#define KILN_CONV_CORRELATION_PLAN_H

#include "conv/layer.h"
#include "core/plan.h"

kiln_status kiln_correlation_plan(const kiln_conv_layer *layer, const kiln_plan_options *options,
                                  kiln_plan **plan);

#endif
