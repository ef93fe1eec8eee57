#include "conv/correlation/frames.h"

#include "conv/copies.h"
#include "conv/correlation/problem.h"

static bool add_main(const kiln_request *request, kiln_schedule *schedule,
                     const kiln_conv_layer *layer, const kiln_place *places) {
    kiln_correlation_problem inner = {0};
    return kiln_correlation_describe(&inner, layer) == KILN_OK &&
           kiln_add_main(request, schedule, &inner.common, places);
}

/* Hopper reads TF32 only with the depth fast, and a data gradient's depth is K. */
static bool copy(const kiln_request *request, kiln_schedule *schedule, bool pads) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_conv_copying how = {
        .layer = &problem->layer,
        .add_main = add_main,
        .pads = pads,
        .transposes_weights =
            problem->is_transposed && problem->allows_tf32 && problem->shape.groups == 1,
    };
    return kiln_conv_schedule_copies(request, schedule, &how);
}

static bool through_copies(const kiln_request *request, kiln_schedule *schedule) {
    return copy(request, schedule, false);
}

static bool through_padded_copies(const kiln_request *request, kiln_schedule *schedule) {
    return copy(request, schedule, true);
}

kiln_frame *const kiln_correlation_frames[] = {through_copies, through_padded_copies, NULL};
