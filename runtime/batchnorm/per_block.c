/* Host logic of per_block: one block for each slab. */
#include "batchnorm/sweeps.h"

bool kiln_batchnorm_schedule_per_block(const kiln_request *request, kiln_schedule *schedule,
                                       int kernel) {
    const kiln_kernel *record = &schedule->instance->kernels[kernel];
    kiln_batchnorm_cut cut;
    if (!kiln_batchnorm_cut_slabs(request, schedule, record->threads, &cut) ||
        !kiln_batchnorm_set_team(request, schedule, &cut, 1)) {
        return false;
    }
    schedule->workspace_bytes = 0;
    kiln_batchnorm_estimate_sweeps(request, schedule, &cut, record, false);
    return true;
}

static bool schedule_per_block(const kiln_request *request, kiln_schedule *schedule) {
    return kiln_batchnorm_schedule_per_block(request, schedule, 0);
}

static kiln_status launch_per_block(const kiln_schedule *schedule, const kiln_call *call) {
    return kiln_batchnorm_launch(schedule, call, 0);
}

const kiln_algorithm kiln_batchnorm_per_block = {
    .schedule = schedule_per_block,
    .launch = launch_per_block,
};
