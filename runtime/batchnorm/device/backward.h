/* The arithmetic of the backward pass, wherever its statistics come from. With dy taken back
 * through the activation, the gradient is dx = gain * (dy * shrink - drift - slope * d). */
#ifndef KILN_BATCHNORM_DEVICE_BACKWARD_H
#define KILN_BATCHNORM_DEVICE_BACKWARD_H

#include "batchnorm/device/steps.h"
#include "batchnorm/device/totals.h"

enum { SUM_DY, SUM_DY_D };

/* The step's dy, as it is before the activation. */
KILN_DEVICE void unpack_dy(const kiln_batchnorm_args *args, const y_terms *terms, step_data data,
                           real dy[VECTOR]) {
    KILN_UNROLL
    for (int element = 0; element < VECTOR; element++) {
        dy[element] = result_at(data.dy, element);
    }
    if (args->has_activation) {
        real y[VECTOR];
        normalise(args, terms, data, y);
        activate_backward(args->activation, dy, y, VECTOR);
    }
}

typedef y_terms sum_terms;

KILN_DEVICE sum_terms fetch_sum_terms(const kiln_batchnorm_args *args, const slab_memory *memory,
                                      walk at) {
    return fetch_y_terms(memory, find_channels(args, at));
}

KILN_DEVICE void add_to_gradients(const kiln_batchnorm_args *args, thread_sums *sums,
                                  const sum_terms *terms, uint32_t elements, step_data data,
                                  const real d[VECTOR]) {
    real dy[VECTOR];
    unpack_dy(args, terms, data, dy);
    KILN_UNROLL
    for (int element = 0; element < VECTOR; element++) {
        const real gradient = elements >> element & 1 ? dy[element] : 0;
        sums->at[element % OWN_CHANNELS][SUM_DY] += gradient;
        sums->at[element % OWN_CHANNELS][SUM_DY_D] += gradient * d[element];
    }
}

typedef struct channel_totals {
    real values, dbias, dscale;
    real mean_d, inv_std; /* of d */
} channel_totals;

/* Sets the remaining terms of dx, and if `reports` writes dscale and dbias. */
KILN_DEVICE void conclude(const kiln_batchnorm_args *args, slab_memory *memory, int64_t channel,
                          channel_totals totals, bool reports) {
    const real slope = totals.inv_std * totals.dscale / totals.values;
    const real drift = totals.dbias / totals.values - slope * totals.mean_d;
    *own(memory, SLOPE) = slope * *own(memory, SHRINK);
    *own(memory, DRIFT) = drift * *own(memory, SHRINK);
    if (reports) {
        write_parameter(args, KILN_BN_DSCALE, channel, totals.values > 0 ? totals.dscale : 0);
        write_parameter(args, KILN_BN_DBIAS, channel, totals.dbias);
    }
}

typedef struct result_terms {
    y_terms y;
    own_term drift, slope;
} result_terms;

KILN_DEVICE result_terms fetch_result_terms(const kiln_batchnorm_args *args,
                                            const slab_memory *memory, walk at) {
    const own_channels channels = find_channels(args, at);
    const result_terms terms = {fetch_y_terms(memory, channels),
                                fetch_term(memory, channels, DRIFT),
                                fetch_term(memory, channels, SLOPE)};
    return terms;
}

KILN_DEVICE void write_result(const kiln_batchnorm_args *args, const result_terms *terms, walk at,
                              int step, step_data data) {
    real dy[VECTOR];
    real dx[VECTOR];
    unpack_dy(args, &terms->y, data, dy);
    if (TAKES_RESIDUAL && has_operand(args, KILN_BN_DRESIDUAL)) {
        store_step(args, KILN_BN_DRESIDUAL, at, step, dy);
    }
    KILN_UNROLL
    for (int element = 0; element < VECTOR; element++) {
        const int channel = element % OWN_CHANNELS;
        const real d = d_at(&terms->y.d, data, element);
        const real centered_dy =
            kiln_fma(dy[element], shrink_at(&terms->y.d, element), -terms->drift.at[channel]);
        dx[element] = terms->y.gain.at[channel] * (centered_dy - terms->slope.at[channel] * d);
    }
    store_step(args, KILN_BN_RESULT, at, step, dx);
}

#endif
