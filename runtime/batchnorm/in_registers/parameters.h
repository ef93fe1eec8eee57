/* A column's parameters. Each direction may read some of them, and write some, which it names by
 * constant sets of bits. They are usually all f32, which has its own short path. */
#ifndef KILN_BATCHNORM_IN_REGISTERS_PARAMETERS_H
#define KILN_BATCHNORM_IN_REGISTERS_PARAMETERS_H

#include "batchnorm/in_registers/seat.h"

typedef struct parameters {
    real of[KILN_BN_BIAS + 1][OWN_CHANNELS];
} parameters;

KILN_DEVICE bool has_bit(uint32_t set, int operand) {
    return (set >> operand & 1) != 0;
}

KILN_DEVICE bool are_all_f32(const held_args *args) {
    return sizeof(x_element) == sizeof(float) || args->narrow == 0;
}

KILN_DEVICE kiln_dtype type_of(uint32_t narrow, int operand) {
    return has_bit(narrow, operand) ? X_DTYPE : KILN_F32;
}

/* Only the thread that will update a parameter reads it. */
KILN_DEVICE uint32_t read_by(const held_args *args, const seat *at) {
    return at->reports ? args->read : args->read & ~args->written;
}

KILN_DEVICE void prefetch_parameters(const held_args *args, const seat *at, uint32_t may_read) {
    if (at->reports && are_all_f32(args)) {
        KILN_UNROLL
        for (int operand = KILN_BN_SCALE; operand <= KILN_BN_BIAS; operand++) {
            if (has_bit(may_read & args->read, operand)) {
                kiln_prefetch((const float *)args->buffers[operand] + at->column * OWN_CHANNELS);
            }
        }
    }
}

KILN_DEVICE parameters read_typed(const held_args *args, const seat *at, uint32_t read,
                                  uint32_t narrow) {
    parameters found = {{{0}}};
    KILN_UNROLL
    for (int operand = KILN_BN_SCALE; operand <= KILN_BN_BIAS; operand++) {
        KILN_UNROLL
        for (int channel = 0; channel < OWN_CHANNELS; channel++) {
            if (has_bit(read, operand)) {
                found.of[operand][channel] =
                    kiln_read_real(args->buffers[operand], type_of(narrow, operand),
                                   (int64_t)at->column * OWN_CHANNELS + channel);
            }
        }
    }
    return found;
}

/* The others are 0. All problems have those that it `must_read`. */
KILN_DEVICE parameters read_parameters(const held_args *args, const seat *at, uint32_t must_read,
                                       uint32_t may_read) {
    const uint32_t read = must_read | (may_read & read_by(args, at));
    return are_all_f32(args) ? read_typed(args, at, read, 0)
                             : read_typed(args, at, read, args->narrow);
}

KILN_DEVICE void write_typed(const held_args *args, const seat *at, const parameters *values,
                             uint32_t written, uint32_t narrow) {
    KILN_UNROLL
    for (int operand = KILN_BN_SCALE; operand <= KILN_BN_BIAS; operand++) {
        KILN_UNROLL
        for (int channel = 0; channel < OWN_CHANNELS; channel++) {
            if (has_bit(written, operand)) {
                kiln_write_real(args->buffers[operand], type_of(narrow, operand),
                                (int64_t)at->column * OWN_CHANNELS + channel,
                                values->of[operand][channel]);
            }
        }
    }
}

KILN_DEVICE void write_parameters(const held_args *args, const seat *at, const parameters *values,
                                  uint32_t may_write) {
    if (are_all_f32(args) && args->written == may_write) {
        write_typed(args, at, values, may_write, 0);
    } else {
        write_typed(args, at, values, may_write & args->written, args->narrow);
    }
}

#endif
