/* Host logic of `stem` and `stem_interleaved`: one group of a few channels, on the halo kernel. */
#include "conv/weights/halo/task.h"

enum { MOST_CHANNELS = 15 };

static bool admits(const kiln_request *request) {
    const kiln_conv_shape *shape = &kiln_conv_problem_of(request)->shape;
    if (shape->groups > 1 || shape->channels > MOST_CHANNELS) {
        return kiln_refuse(request, "it takes one group of at most %d channels", MOST_CHANNELS);
    }
    return kiln_conv_check_channels_last(request);
}

const kiln_algorithm kiln_conv_bwd_weight_stem = {
    .admits = admits,
    .schedule = kiln_halo_schedule,
    .launch = kiln_halo_launch,
};

const kiln_algorithm kiln_conv_bwd_weight_stem_interleaved = {
    .admits = admits,
    .schedule = kiln_halo_schedule,
    .launch = kiln_halo_launch,
};
