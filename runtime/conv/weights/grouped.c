/* Host logic of `grouped` and `grouped_fma`: small groups and depthwise, on the halo kernel. */
#include "conv/weights/halo/task.h"

enum { MOST_DENSE_CHANNELS = 32 };

static bool admits(const kiln_request *request) {
    const kiln_conv_shape *shape = &kiln_conv_problem_of(request)->shape;
    if (shape->groups == 1 && shape->channels > MOST_DENSE_CHANNELS) {
        return kiln_refuse(request, "a single group of over %d channels is for an implicit GEMM",
                           MOST_DENSE_CHANNELS);
    }
    return kiln_conv_check_channels_last(request);
}

static bool schedule_grouped(const kiln_request *request, kiln_schedule *schedule) {
    return kiln_halo_check_slide(request, schedule->instance->tuning) &&
           kiln_halo_schedule(request, schedule);
}

const kiln_algorithm kiln_conv_bwd_weight_grouped = {
    .admits = admits,
    .schedule = schedule_grouped,
    .launch = kiln_halo_launch,
};

const kiln_algorithm kiln_conv_bwd_weight_grouped_fma = {
    .admits = admits,
    .schedule = schedule_grouped,
    .launch = kiln_halo_launch,
};
