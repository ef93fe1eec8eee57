/* The arithmetic of inference. */
#ifndef KILN_BATCHNORM_DEVICE_INFERENCE_H
#define KILN_BATCHNORM_DEVICE_INFERENCE_H

#include "batchnorm/device/running.h"
#include "batchnorm/device/write_y.h"

KILN_DEVICE channel_inputs read_inputs(const kiln_batchnorm_args *args, int64_t slab) {
    const int64_t channel = own_channel(args, slab);
    const channel_inputs none = {0, 0, 0, 0};
    return channel >= 0 ? read_channel(args, channel) : none;
}

KILN_DEVICE void begin_channel(const kiln_batchnorm_args *args, slab_memory *memory,
                               channel_inputs inputs) {
    if (speaks_for_channel(args)) {
        const running_terms terms = find_running_terms(args, inputs);
        set_centering(memory, terms.centering);
        *own(memory, GAIN) = terms.gain;
        *own(memory, OFFSET) = terms.bias;
    }
}

#endif
