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

/* Brings the first steps into the L2. That stays coherent with the previous kernel's writes, so
 * this need not wait for it. Requests for one sector would queue, so only one thread makes each. */
KILN_DEVICE void prefetch(const kiln_batchnorm_args *args, walk at, int steps) {
    KILN_UNROLL_BY(1)
    for (int step = 0; step < steps && step < at.steps; step++) {
        if (sizeof(x_vector) < 16 && (uintptr_t)x_address(args, at, step) % 32 != 0) {
            continue;
        }
        kiln_prefetch(x_address(args, at, step));
        if (LOADS_DY && !at.reads_only_x) {
            kiln_prefetch(address_of(args, KILN_BN_DY, at, step));
        }
        if (has_residual(args) && !at.reads_only_x) {
            kiln_prefetch(address_of(args, KILN_BN_RESIDUAL, at, step));
        }
    }
}

/* What a block can do before the previous kernel ends. One member `asks` for the parameters. */
KILN_DEVICE void prefetch_share(const kiln_batchnorm_args *args, int64_t slab, walk at, bool asks) {
    prefetch(args, at, args->lead_steps);
    if (asks && args->lead_steps > 0) {
        prefetch_parameters(args, own_channel(args, slab));
    }
}

/* Stores the one 16-bit element that has a bit, if any. */
KILN_DEVICE void store_half(result_element *address, result_vector vector, uint32_t bit) {
    uint32_t half = vector.words[0];
    int element = 0;
    KILN_UNROLL
    for (int word = 1; word < VECTOR / 2; word++) {
        half = bit >> 2 * word != 0 ? vector.words[word] : half;
        element = bit >> 2 * word != 0 ? 2 * word : element;
    }
    const int is_high = (bit & 0xaa) != 0;
    half >>= 16 * is_high;
    if (bit != 0) {
        kiln_store(address + element + is_high, &half, 2, KILN_STREAM);
    }
}

/* The elements are neighbours, so only the first and the last can be half a word. */
KILN_DEVICE void store_elements(result_element *address, result_vector vector, uint32_t elements) {
    enum { TOGETHER = sizeof(result_element) == 2 && VECTOR > 1 ? 2 : 1 };
    const uint32_t starts = TOGETHER == 2 ? elements & elements >> 1 : elements;
    KILN_UNROLL
    for (int element = 0; element < VECTOR; element += TOGETHER) {
        if (starts >> element & 1) {
            kiln_store(address + element, &vector.words[element * sizeof(result_element) / 4],
                       TOGETHER * sizeof(result_element), KILN_STREAM);
        }
    }
    if (TOGETHER == 2) {
        store_half(address, vector, elements & ~(elements << 1) & 0xaa);
        store_half(address, vector, elements & ~(elements >> 1) & 0x55);
    }
}

KILN_DEVICE void store_step(const kiln_batchnorm_args *args, int operand, walk at, int step,
                            const real values[VECTOR]) {
    result_element *address = address_of(args, operand, at, step);
    const uint32_t elements = own_elements(args, at, step);
    const result_vector packed = pack_result(values);
    /* Whole waves branch on this, which costs less. */
    const bool may_be_partial =
        IS_RAGGED || at.is_at_cut || (TAKES_UNEVEN && args->geometry.is_banded);
    if (may_be_partial && elements != ALL_ELEMENTS) {
        store_elements(address, packed, elements);
    } else {
        store_result(address, packed, KILN_STREAM);
    }
}

/* One term, for each channel that the thread's vector touches. */
typedef struct own_term {
    real at[OWN_CHANNELS];
} own_term;

KILN_DEVICE own_term fetch_term(const slab_memory *memory, own_channels channels, int term) {
    own_term fetched;
    if (channels.are_in_line) {
        kiln_load_reals(fetched.at, &memory->terms[term][channels.at[0]], OWN_CHANNELS);
        return fetched;
    }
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
