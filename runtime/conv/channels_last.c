#include "conv/channels_last.h"

bool kiln_conv_schedule_channels_last(const kiln_algorithm *inner, const kiln_request *request,
                                      kiln_schedule *schedule) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    if (problem->is_empty) {
        return kiln_refuse(request, "a tensor is empty");
    }
    if (!problem->x.is_channels_last || !problem->dy.is_channels_last) {
        return kiln_refuse(request, "x and dy are not both channels-last");
    }
    return inner->schedule(request, schedule);
}

kiln_status kiln_conv_launch_channels_last(const kiln_algorithm *inner,
                                           const kiln_schedule *schedule, const kiln_call *call) {
    return inner->launch(schedule, call);
}
