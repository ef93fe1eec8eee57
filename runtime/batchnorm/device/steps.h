/* What a thread does with its vectors, in any direction. It follows a walk. */
#ifndef KILN_BATCHNORM_DEVICE_STEPS_H
#define KILN_BATCHNORM_DEVICE_STEPS_H

#include "batchnorm/device/slab.h"

/* All data but x has the result's type. */
typedef struct step_data {
    x_vector x;
    result_vector dy, residual;
} step_data;

KILN_DEVICE bool has_residual(const kiln_batchnorm_args *args) {
    return TAKES_RESIDUAL && has_operand(args, KILN_BN_RESIDUAL);
}

KILN_DEVICE const x_element *x_address(const kiln_batchnorm_args *args, walk at, int step) {
    return (const x_element *)args->buffers[KILN_BN_X] + offset_at(args, at, KILN_BN_X, step);
}

/* Of a data operand other than x. */
KILN_DEVICE result_element *address_of(const kiln_batchnorm_args *args, int operand, walk at,
                                       int step) {
    return (result_element *)args->buffers[operand] + offset_at(args, at, operand, step);
}

KILN_DEVICE void store_elements(result_element *address, result_vector vector, uint32_t elements) {
    KILN_UNROLL
    for (int element = 0; element < VECTOR; element++) {
        const int byte = element * (int)sizeof(result_element);
        const uint32_t half = vector.words[byte / 4] >> (byte % 4 * 8);
        if (elements >> element & 1) {
            kiln_store(address + element, byte % 4 != 0 ? &half : &vector.words[byte / 4],
                       sizeof(result_element), KILN_STREAM);
        }
    }
}

KILN_DEVICE void store_step(const kiln_batchnorm_args *args, int operand, walk at, int step,
                            const real values[VECTOR]) {
    result_element *address = address_of(args, operand, at, step);
    const uint32_t elements = own_elements(args, at, step);
    if (elements == ALL_ELEMENTS) {
        store_result(address, pack_result(values), KILN_STREAM);
    } else {
        store_elements(address, pack_result(values), elements);
    }
}

/* One term, for each channel that the thread's vector touches. */
typedef struct own_term {
    real at[OWN_CHANNELS];
} own_term;

KILN_DEVICE own_term fetch_term(const slab_memory *memory, own_channels channels, int term) {
    own_term fetched;
    KILN_UNROLL
    for (int element = 0; element < OWN_CHANNELS; element++) {
        fetched.at[element] = memory->terms[term][channels.at[element]];
    }
    return fetched;
}

typedef struct d_terms {
    own_term shrink, center;
} d_terms;

KILN_DEVICE d_terms fetch_d_terms(const slab_memory *memory, own_channels channels) {
    const d_terms terms = {fetch_term(memory, channels, SHRINK),
                           fetch_term(memory, channels, CENTER)};
    return terms;
}

/* A constant shrink saves registers: inference always halves, and f16 never overflows. */
KILN_DEVICE real shrink_at(const d_terms *terms, int element) {
    return SUMS == 0      ? kiln_halving(0).shrink
           : CAN_OVERFLOW ? terms->shrink.at[element % OWN_CHANNELS]
                          : 1;
}

KILN_DEVICE real d_at(const d_terms *terms, step_data data, int element) {
    const kiln_centering centering = {shrink_at(terms, element),
                                      terms->center.at[element % OWN_CHANNELS]};
    return kiln_centered(centering, x_at(data.x, element));
}

/* For sums: 0 but for the slab's own `elements`. */
KILN_DEVICE void center_step(const d_terms *terms, uint32_t elements, step_data data,
                             real d[VECTOR]) {
    KILN_UNROLL
    for (int element = 0; element < VECTOR; element++) {
        d[element] = elements >> element & 1 ? d_at(terms, data, element) : 0;
    }
}

typedef struct y_terms {
    d_terms d;
    own_term gain, offset;
} y_terms;

KILN_DEVICE y_terms fetch_y_terms(const slab_memory *memory, own_channels channels) {
    const y_terms terms = {fetch_d_terms(memory, channels), fetch_term(memory, channels, GAIN),
                           fetch_term(memory, channels, OFFSET)};
    return terms;
}

/* What the activation is given. */
KILN_DEVICE void normalise(const kiln_batchnorm_args *args, const y_terms *terms, step_data data,
                           real y[VECTOR]) {
    KILN_UNROLL
    for (int element = 0; element < VECTOR; element++) {
        const int channel = element % OWN_CHANNELS;
        y[element] = kiln_fma(d_at(&terms->d, data, element), terms->gain.at[channel],
                              terms->offset.at[channel]);
    }
    if (has_residual(args)) {
        KILN_UNROLL
        for (int element = 0; element < VECTOR; element++) {
            y[element] += result_at(data.residual, element);
        }
    }
}

#endif
