/* Where a channel lies in each operand, and reading and writing the per-channel ones. */
#ifndef KILN_BATCHNORM_DEVICE_OPERANDS_H
#define KILN_BATCHNORM_DEVICE_OPERANDS_H

#include "batchnorm/args.h"
#include "device/index.h"
#include "device/real.h"
#include "platform/arguments.h"

/* For the work on a channel's parameters, which reads many more arguments than the sweeps. */
KILN_DEVICE const kiln_batchnorm_args *afresh(const kiln_batchnorm_args *args) {
    return KILN_ARGUMENTS_AFRESH(kiln_batchnorm_args, args);
}

/* The operand's offset at position `index` along these axes, counted in x's order in memory. */
KILN_DEVICE int64_t offset_along(const kiln_batchnorm_axes *axes, int operand, int64_t index) {
    int64_t offset = 0;
    int axis = 0;
    KILN_UNROLL_BY(1)
    for (; axis + 1 < axes->count; axis++) {
        const int64_t rest = index / axes->lengths[axis];
        offset += (index - rest * axes->lengths[axis]) * axes->strides[operand][axis];
        index = rest;
    }
    return offset + index * axes->strides[operand][axis];
}

/* Kernels know a channel by this. A regular walk has at most two kept axes, and puts its place
 * along each in one half, so that an address is two multiplications. */
KILN_DEVICE int64_t channel_key(const kiln_batchnorm_args *args, int64_t number) {
    uint32_t slow = (uint32_t)number;
    const uint32_t fast = (uint32_t)kiln_take_digit(&slow, args->geometry.fast_channels);
    return IS_STRIDED ? number : (int64_t)slow << 32 | fast;
}

/* The channel's element of a parameter, or its first of x. */
KILN_DEVICE char *channel_address(const kiln_batchnorm_args *args, int operand, int64_t channel) {
    char *buffer = (char *)args->buffers[operand];
    const kiln_batchnorm_spacing spacing = args->spacings[operand];
    const uint32_t fast = (uint32_t)channel;
    const uint32_t slow = (uint32_t)(channel >> 32);
    if (IS_STRIDED) {
        return buffer + offset_along(&args->kept, operand, channel) * spacing.fast;
    }
    if (operand == KILN_BN_X) {
        const uint32_t number = slow * args->geometry.fast_channels.value + fast;
        return (char *)((x_element *)buffer + number * args->geometry.channel_strides[operand]);
    }
    return (char *)kiln_step(kiln_step(buffer, fast, spacing.fast), slow, spacing.slow);
}

KILN_DEVICE bool has_operand(const kiln_batchnorm_args *args, int operand) {
    return args->dtypes[operand] != KILN_NO_DTYPE;
}

enum {
    READ_PARAMETERS = 1 << KILN_BN_SCALE | 1 << KILN_BN_BIAS |
                      (LOADS_DY ? 1 << KILN_BN_MEAN | 1 << KILN_BN_INV_STD
                                : 1 << KILN_BN_RUNNING_MEAN | 1 << KILN_BN_RUNNING_VAR)
};

/* Of a channel, or of none if that is negative. */
KILN_DEVICE void prefetch_parameters(const kiln_batchnorm_args *args, int64_t channel) {
    KILN_UNROLL
    for (int operand = KILN_BN_SCALE; operand <= KILN_BN_BIAS; operand++) {
        if (channel >= 0 && (READ_PARAMETERS >> operand & 1) != 0 && has_operand(args, operand)) {
            kiln_prefetch(channel_address(args, operand, channel));
        }
    }
}

/* A number as it was loaded, so that a thread need not wait for it yet. */
typedef KILN_BY_REAL(uint32_t, double) parameter;

KILN_DEVICE parameter read_parameter(const kiln_batchnorm_args *args, int operand,
                                     int64_t channel) {
    const void *address = channel_address(args, operand, channel);
    return KILN_BY_REAL(kiln_read_bits(address, args->dtypes[operand], 0),
                        *(const double *)address);
}

KILN_DEVICE real value_of(const kiln_batchnorm_args *args, int operand, parameter read) {
    (void)args;
    (void)operand;
    return KILN_BY_REAL(kiln_bits_value(read, args->dtypes[operand]), read);
}

KILN_DEVICE void write_parameter(const kiln_batchnorm_args *args, int operand, int64_t channel,
                                 real value) {
    kiln_write_real(channel_address(args, operand, channel),
                    KILN_BY_REAL(args->dtypes[operand], KILN_F64), 0, value);
}

/* Of values that were multiplied by `shrink`. */
KILN_DEVICE real inv_std_of(const kiln_batchnorm_args *args, real variance, real shrink) {
    return 1 / kiln_sqrt(variance + (real)args->epsilon * shrink * shrink);
}

#endif
