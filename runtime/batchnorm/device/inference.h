/* The arithmetic of inference. */
#ifndef KILN_BATCHNORM_DEVICE_INFERENCE_H
#define KILN_BATCHNORM_DEVICE_INFERENCE_H

#include "batchnorm/device/write_y.h"

typedef struct channel_inputs {
    parameter scale, bias, mean, variance;
} channel_inputs;

KILN_DEVICE channel_inputs read_inputs(const kiln_batchnorm_args *args, int64_t slab) {
    const int64_t channel = own_channel(args, slab);
    channel_inputs inputs = {0, 0, 0, 0};
    if (channel >= 0) {
        inputs.scale = read_parameter(args, KILN_BN_SCALE, channel);
        inputs.bias = read_parameter(args, KILN_BN_BIAS, channel);
        inputs.mean = read_parameter(args, KILN_BN_RUNNING_MEAN, channel);
        inputs.variance = read_parameter(args, KILN_BN_RUNNING_VAR, channel);
    }
    return inputs;
}

KILN_DEVICE void begin_channel(const kiln_batchnorm_args *args, slab_memory *memory,
                               channel_inputs inputs) {
    if (speaks_for_channel(args)) {
        const real variance = value_of(args, KILN_BN_RUNNING_VAR, inputs.variance);
        const kiln_centering half = kiln_halving(value_of(args, KILN_BN_RUNNING_MEAN, inputs.mean));
        set_centering(memory, half);
        *own(memory, GAIN) = value_of(args, KILN_BN_SCALE, inputs.scale) *
                             inv_std_of(args, variance, 1) / half.shrink;
        *own(memory, OFFSET) = value_of(args, KILN_BN_BIAS, inputs.bias);
    }
}

#endif
