/* The forward kernel of in_registers. Summing again costs no loads here, so the first centering is
 * simply none. */
#ifndef KILN_BATCHNORM_IN_REGISTERS_FORWARD_H
#define KILN_BATCHNORM_IN_REGISTERS_FORWARD_H

#include "batchnorm/in_registers/team.h"
#include "platform/roots.h"

enum {
    AFFINE = 1 << KILN_BN_SCALE | 1 << KILN_BN_BIAS,
    SAVED = 1 << KILN_BN_MEAN | 1 << KILN_BN_INV_STD,
    RUNNING = 1 << KILN_BN_RUNNING_MEAN | 1 << KILN_BN_RUNNING_VAR
};

typedef struct statistics {
    kiln_centering centering;
    real mean_d, mean_square;
} statistics;

/* On turn 0, d is x. */
KILN_DEVICE void take_means(const held_args *args, const seat *at, const held *x, int turn,
                            statistics found[OWN_CHANNELS]) {
    real sums[WIDTH] = {0};
    FOR_EACH_STEP(args, step) {
        real values[VECTOR];
        unpack_step(x, step, values);
        KILN_UNROLL
        for (int element = 0; element < VECTOR; element++) {
            const int channel = element % OWN_CHANNELS;
            const real d = turn > 0 && has_step(at, step)
                               ? kiln_centered(found[channel].centering, values[element])
                               : values[element];
            sums[2 * channel] += d;
            sums[2 * channel + 1] += d * d;
        }
    }
    total_team(args, sums, turn);
    KILN_UNROLL
    for (int channel = 0; channel < OWN_CHANNELS; channel++) {
        found[channel].mean_d = sums[2 * channel] * args->share;
        found[channel].mean_square = sums[2 * channel + 1] * args->share;
    }
}

/* Waves that meet each other have the same columns, so they agree on this. */
KILN_DEVICE bool is_settled(const seat *at, const statistics found[OWN_CHANNELS]) {
    bool mends = false;
    KILN_UNROLL
    for (int channel = 0; channel < OWN_CHANNELS; channel++) {
        kiln_centering centering = found[channel].centering;
        mends |= kiln_mend_centering(&centering, found[channel].mean_d, found[channel].mean_square);
    }
    return !kiln_any_in_wave(mends && at->is_inside);
}

/* Sums that overflow about 0 are first taken about one of the values. So only a channel with a huge
 * spread is shrunk, whose variance can spare the epsilon that is then lost. */
KILN_DEVICE void settle(const held_args *args, const seat *at, const held *x,
                        statistics found[OWN_CHANNELS]) {
    const x_element *first = (const x_element *)first_vector(args, KILN_BN_X, at->column);
    KILN_UNROLL_BY(1)
    for (int turn = 1; turn <= KILN_MOST_MENDS + 1 && !is_settled(at, found); turn++) {
        KILN_UNROLL
        for (int channel = 0; channel < OWN_CHANNELS; channel++) {
            statistics *own = &found[channel];
            if (turn == 1 && !kiln_is_finite(own->mean_square)) {
                x_vector value;
                kiln_load(value.words, first + channel, sizeof *first, KILN_KEEP);
                own->centering.center = x_at(value, 0);
            } else {
                kiln_mend_centering(&own->centering, own->mean_d, own->mean_square);
            }
        }
        take_means(args, at, x, turn, found);
    }
}

KILN_DEVICE real variance_of(statistics found) {
    return kiln_variance_of(found.mean_d, found.mean_square);
}

KILN_DEVICE real inv_std_of_d(const held_args *args, statistics found) {
    const real shrink = found.centering.shrink;
    return kiln_fast_rsqrt(variance_of(found) + args->epsilon * shrink * shrink);
}

KILN_DEVICE void write_y(const held_args *args, const seat *at, const held *x,
                         const statistics found[OWN_CHANNELS], const parameters *inputs) {
    real gain[OWN_CHANNELS];
    real offset[OWN_CHANNELS];
    KILN_UNROLL
    for (int channel = 0; channel < OWN_CHANNELS; channel++) {
        gain[channel] = inputs->of[KILN_BN_SCALE][channel] * inv_std_of_d(args, found[channel]);
        offset[channel] = inputs->of[KILN_BN_BIAS][channel] - gain[channel] * found[channel].mean_d;
    }
    FOR_EACH_STEP(args, step) {
        real y[VECTOR];
        unpack_step(x, step, y);
        KILN_UNROLL
        for (int element = 0; element < VECTOR; element++) {
            const int channel = element % OWN_CHANNELS;
            y[element] = kiln_fma(kiln_centered(found[channel].centering, y[element]),
                                  gain[channel], offset[channel]);
        }
        activate(args->activation, y, VECTOR);
        store_step(at, step, y);
    }
}

KILN_DEVICE void write_statistics(const held_args *args, const seat *at,
                                  const statistics found[OWN_CHANNELS], parameters values) {
    KILN_UNROLL
    for (int channel = 0; channel < OWN_CHANNELS; channel++) {
        const statistics own = found[channel];
        const real grow = own.centering.shrink == 1 ? 1 : 1 / KILN_SHRINK;
        const real mean = (own.centering.center + own.mean_d) * grow;
        real *running_mean = &values.of[KILN_BN_RUNNING_MEAN][channel];
        real *running_var = &values.of[KILN_BN_RUNNING_VAR][channel];
        values.of[KILN_BN_MEAN][channel] = mean;
        values.of[KILN_BN_INV_STD][channel] = inv_std_of_d(args, own) * own.centering.shrink;
        *running_mean = args->retained * *running_mean + mean * args->momentum;
        /* In this order, a variance overflows only if its part of the running one does. */
        *running_var = args->retained * *running_var +
                       variance_of(own) * args->unbias * grow * args->momentum * grow;
    }
    write_parameters(args, at, &values, SAVED | RUNNING);
}

KILN_KERNEL(in_registers, held_args, BLOCK_SIZE, 1) {
    const seat at = take_seat(&args);
    get_ready(&args, &at, AFFINE | RUNNING);

    held x;
    FOR_EACH_STEP(&args, step) {
        load_step(&x, &at, KILN_BN_X, step);
    }
    const parameters inputs = read_parameters(&args, &at, AFFINE, RUNNING);

    statistics found[OWN_CHANNELS];
    KILN_UNROLL
    for (int channel = 0; channel < OWN_CHANNELS; channel++) {
        const kiln_centering none = {1, 0};
        found[channel].centering = none;
    }
    take_means(&args, &at, &x, 0, found);
    if (!is_settled(&at, found)) {
        settle(&args, &at, &x, found);
    }
    write_y(&args, &at, &x, found, &inputs);
    if (at.reports) {
        write_statistics(&args, &at, found, inputs);
    }
}

#endif
