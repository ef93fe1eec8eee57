/* A channel's terms in inference, which come from its running statistics. */
#ifndef KILN_BATCHNORM_DEVICE_RUNNING_H
#define KILN_BATCHNORM_DEVICE_RUNNING_H

#include "batchnorm/device/operands.h"
#include "device/moments.h"

typedef struct channel_inputs {
    parameter scale, bias, mean, variance;
} channel_inputs;

typedef struct KILN_ALIGNED(16) running_terms {
    kiln_centering centering;
    real gain, bias;
} running_terms;

KILN_DEVICE channel_inputs read_channel(const kiln_batchnorm_args *args, int64_t channel) {
    const channel_inputs inputs = {read_parameter(args, KILN_BN_SCALE, channel),
                                   read_parameter(args, KILN_BN_BIAS, channel),
                                   read_parameter(args, KILN_BN_RUNNING_MEAN, channel),
                                   read_parameter(args, KILN_BN_RUNNING_VAR, channel)};
    return inputs;
}

KILN_DEVICE running_terms find_running_terms(const kiln_batchnorm_args *args,
                                             channel_inputs inputs) {
    const real inv_std = inv_std_of(args, value_of(args, KILN_BN_RUNNING_VAR, inputs.variance), 1);
    const kiln_centering half = kiln_halving(value_of(args, KILN_BN_RUNNING_MEAN, inputs.mean));
    const running_terms found = {
        half, value_of(args, KILN_BN_SCALE, inputs.scale) * inv_std / half.shrink,
        value_of(args, KILN_BN_BIAS, inputs.bias)};
    return found;
}

#endif
