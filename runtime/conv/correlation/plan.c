#include "conv/correlation/plan.h"

#include "conv/correlation/frames.h"
#include "conv/correlation/problem.h"

kiln_status kiln_correlation_plan(const kiln_conv_layer *layer, const kiln_plan_options *options,
                                  kiln_plan **plan) {
    kiln_correlation_problem problem = {.common.frames = kiln_correlation_frames};
    KILN_TRY(kiln_correlation_describe(&problem, layer));
    return kiln_plan_create(&problem.common, options, plan);
}
