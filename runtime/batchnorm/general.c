/* Host logic of training's general template: multi_pass where a team pays, and else per_block. */
#include "batchnorm/sweeps.h"

static bool schedule_lone_blocks(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_kernel *kernel = &schedule->instance->kernels[KILN_BN_KERNEL_PER_BLOCK];
    kiln_batchnorm_cut cut;
    if (!kiln_batchnorm_cut_slabs(request, schedule, kernel->threads, KILN_BN_EVEN_WIDTH, &cut) ||
        !kiln_batchnorm_set_team(request, schedule, &cut, 1)) {
        return false;
    }
    KILN_STATE(kiln_batchnorm_state, schedule)->kernel = *kernel;
    schedule->workspace_bytes = 0;
    kiln_batchnorm_estimate_sweeps(request, schedule, &cut, kernel, false);
    return true;
}

static bool schedule_general(const kiln_request *request, kiln_schedule *schedule) {
    if (!kiln_batchnorm_multi_pass.schedule(request, schedule)) {
        return false;
    }
    const bool keeps_team =
        schedule->split > 1 &&
        (request->split != 0 || schedule->workspace_bytes <= request->workspace_limit);
    return keeps_team || schedule_lone_blocks(request, schedule);
}

static kiln_status launch_general(const kiln_schedule *schedule, const kiln_call *call) {
    return schedule->workspace_bytes > 0 ? kiln_batchnorm_multi_pass.launch(schedule, call)
                                         : kiln_batchnorm_launch(schedule, call);
}

const kiln_algorithm kiln_batchnorm_general = {
    .schedule = schedule_general,
    .launch = launch_general,
    .takes_negative_strides = true,
};
