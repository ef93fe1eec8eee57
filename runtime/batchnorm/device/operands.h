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

/* For at most two kept axes. */
KILN_DEVICE int64_t offset_in_plane(const kiln_batchnorm_args *args, int operand,
                                    uint32_t channel) {
    const uint32_t fast = (uint32_t)kiln_take_digit(&channel, args->geometry.fast_channels);
    return fast * args->kept.strides[operand][0] + channel * args->kept.strides[operand][1];
}

KILN_DEVICE int64_t channel_offset(const kiln_batchnorm_args *args, int operand, int64_t channel) {
    return IS_STRIDED ? offset_along(&args->kept, operand, channel)
                      : offset_in_plane(args, operand, (uint32_t)channel);
}

KILN_DEVICE bool has_operand(const kiln_batchnorm_args *args, int operand) {
    return args->dtypes[operand] != KILN_NO_DTYPE;
}

/* A number as it was loaded, so that a thread need not wait for it yet. */
typedef KILN_BY_REAL(uint32_t, double) parameter;

KILN_DEVICE parameter read_parameter(const kiln_batchnorm_args *args, int operand,
                                     int64_t channel) {
    const int64_t offset = channel_offset(args, operand, channel);
    return KILN_BY_REAL(kiln_read_bits(args->buffers[operand], args->dtypes[operand], offset),
                        ((const double *)args->buffers[operand])[offset]);
}

KILN_DEVICE real value_of(const kiln_batchnorm_args *args, int operand, parameter read) {
    (void)args;
    (void)operand;
    return KILN_BY_REAL(kiln_bits_value(read, args->dtypes[operand]), read);
}

KILN_DEVICE void write_parameter(const kiln_batchnorm_args *args, int operand, int64_t channel,
                                 real value) {
    kiln_write_real(args->buffers[operand], KILN_BY_REAL(args->dtypes[operand], KILN_F64),
                    channel_offset(args, operand, channel), value);
}

/* Of values that were multiplied by `shrink`. */
KILN_DEVICE real inv_std_of(const kiln_batchnorm_args *args, real variance, real shrink) {
    return 1 / kiln_sqrt(variance + (real)args->epsilon * shrink * shrink);
}

#endif
