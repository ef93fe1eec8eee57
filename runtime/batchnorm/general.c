/* Host logic of training's general template: multi_pass where a team pays, and else per_block. */
#include "batchnorm/sweeps.h"

static bool schedule_general(const kiln_request *request, kiln_schedule *schedule) {
    if (!kiln_batchnorm_multi_pass.schedule(request, schedule)) {
        return false;
    }
    const bool keeps_team =
        schedule->split > 1 &&
        (request->split != 0 || schedule->workspace_bytes <= request->workspace_limit);
    return keeps_team ||
           kiln_batchnorm_schedule_per_block(request, schedule, KILN_BN_KERNEL_PER_BLOCK);
}

static kiln_status launch_general(const kiln_schedule *schedule, const kiln_call *call) {
    return schedule->workspace_bytes > 0
               ? kiln_batchnorm_multi_pass.launch(schedule, call)
               : kiln_batchnorm_launch(schedule, call, KILN_BN_KERNEL_PER_BLOCK);
}

const kiln_algorithm kiln_batchnorm_general = {
    .schedule = schedule_general,
    .launch = launch_general,
    .takes_negative_strides = true,
};
