/* The backward kernel of in_registers, for saved statistics. With dy taken back through the
 * activation, the gradient is dx = gain * (dy * shrink - drift - slope * d). */
#ifndef KILN_BATCHNORM_IN_REGISTERS_BACKWARD_H
#define KILN_BATCHNORM_IN_REGISTERS_BACKWARD_H

#include "batchnorm/device/spread.h"
#include "batchnorm/in_registers/team.h"

enum {
    REQUIRED = 1 << KILN_BN_SCALE | 1 << KILN_BN_MEAN | 1 << KILN_BN_INV_STD,
    FOR_ACTIVATION = 1 << KILN_BN_BIAS,
    GRADIENTS = 1 << KILN_BN_DSCALE | 1 << KILN_BN_DBIAS
};

typedef struct terms {
    kiln_centering centering;
    real inv_std; /* of d */
    real gain, bias;
} terms;

KILN_DEVICE void read_terms(const held_args *args, const seat *at, terms own[OWN_CHANNELS]) {
    const parameters inputs = read_parameters(args, at, REQUIRED, FOR_ACTIVATION);
    KILN_UNROLL
    for (int channel = 0; channel < OWN_CHANNELS; channel++) {
        const real saved = inputs.of[KILN_BN_INV_STD][channel];
        const bool is_huge = is_huge_spread(saved);
        const real shrink = is_huge ? KILN_SHRINK : 1;
        own[channel].centering.shrink = shrink;
        own[channel].centering.center = inputs.of[KILN_BN_MEAN][channel] * shrink;
        own[channel].inv_std = saved * (is_huge ? 1 / KILN_SHRINK : 1);
        own[channel].gain = inputs.of[KILN_BN_SCALE][channel] * own[channel].inv_std;
        own[channel].bias = inputs.of[KILN_BN_BIAS][channel];
    }
}

typedef struct step_values {
    real d[VECTOR], dy[VECTOR];
} step_values;

/* Where the thread has no such step, dy is 0. */
KILN_DEVICE step_values values_at(const held_args *args, const seat *at, const held *x,
                                  const held *dy, const terms own[OWN_CHANNELS], int step,
                                  bool has_activation) {
    step_values values;
    real y[VECTOR];
    unpack_step(x, step, values.d);
    unpack_step(dy, step, values.dy);
    KILN_UNROLL
    for (int element = 0; element < VECTOR; element++) {
        const terms used = own[element % OWN_CHANNELS];
        values.d[element] = kiln_centered(used.centering, values.d[element]);
        y[element] = kiln_fma(values.d[element], used.gain, used.bias);
    }
    if (has_activation && has_step(at, step)) {
        activate_backward(args->activation, values.dy, y, VECTOR);
    }
    return values;
}

/* `has_activation` is a constant. */
KILN_DEVICE void write_gradients(const held_args *args, const seat *at, const held *x,
                                 const held *dy, const terms own[OWN_CHANNELS],
                                 bool has_activation) {
    real sums[WIDTH] = {0};
    FOR_EACH_STEP(args, step) {
        const step_values values = values_at(args, at, x, dy, own, step, has_activation);
        KILN_UNROLL
        for (int element = 0; element < VECTOR; element++) {
            sums[element % OWN_CHANNELS * 2] += values.dy[element];
            sums[element % OWN_CHANNELS * 2 + 1] += values.dy[element] * values.d[element];
        }
    }
    total_team(args, sums, 0);

    parameters gradients;
    real *dscale = gradients.of[KILN_BN_DSCALE];
    real *dbias = gradients.of[KILN_BN_DBIAS];
    real drift[OWN_CHANNELS];
    real slope[OWN_CHANNELS];
    KILN_UNROLL
    for (int channel = 0; channel < OWN_CHANNELS; channel++) {
        const terms used = own[channel];
        dscale[channel] = sums[2 * channel + 1] * used.inv_std;
        dbias[channel] = sums[2 * channel];
        drift[channel] = dbias[channel] * args->share * used.centering.shrink;
        slope[channel] = used.inv_std * dscale[channel] * args->share * used.centering.shrink;
    }
    FOR_EACH_STEP(args, step) {
        const step_values values = values_at(args, at, x, dy, own, step, has_activation);
        real dx[VECTOR];
        KILN_UNROLL
        for (int element = 0; element < VECTOR; element++) {
            const int channel = element % OWN_CHANNELS;
            const real centered_dy =
                kiln_fma(values.dy[element], own[channel].centering.shrink, -drift[channel]);
            dx[element] = own[channel].gain * (centered_dy - slope[channel] * values.d[element]);
        }
        store_step(at, step, dx);
    }
    if (at->reports) {
        write_parameters(args, at, &gradients, GRADIENTS);
    }
}

KILN_KERNEL(in_registers, held_args, BLOCK_SIZE, 1) {
    const seat at = take_seat(&args);
    get_ready(&args, &at, REQUIRED | FOR_ACTIVATION);

    held x;
    held dy;
    FOR_EACH_STEP(&args, step) {
        load_step(&x, &at, KILN_BN_X, step);
        load_step(&dy, &at, KILN_BN_DY, step);
    }
    terms own[OWN_CHANNELS];
    read_terms(&args, &at, own);
    if (has_bit(args.read, KILN_BN_BIAS)) {
        write_gradients(&args, &at, &x, &dy, own, true);
    } else {
        write_gradients(&args, &at, &x, &dy, own, false);
    }
}

#endif
