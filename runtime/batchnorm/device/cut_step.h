/* Where the data ends inside a vector, a walk leaves that *cut step* out of its thread's steps. It
 * comes after them, and moves one element at a time. Kept apart here, it costs the sweeps nothing.
 */
#ifndef KILN_BATCHNORM_DEVICE_CUT_STEP_H
#define KILN_BATCHNORM_DEVICE_CUT_STEP_H

#include "batchnorm/device/steps.h"

KILN_DEVICE void load_elements(uint32_t *words, const void *address, int bytes, uint32_t elements) {
    KILN_UNROLL
    for (int element = 0; element < VECTOR; element++) {
        uint32_t loaded[2] = {0, 0};
        if (elements >> element & 1) {
            kiln_load(loaded, (const char *)address + element * bytes, bytes, KILN_KEEP);
        }
        words[element * bytes / 4] |= loaded[0] << element * bytes % 4 * 8;
        if (bytes == 8) {
            words[2 * element + 1] = loaded[1];
        }
    }
}

KILN_DEVICE step_data load_cut_step(const kiln_batchnorm_args *args, walk at) {
    const uint32_t elements = own_elements(args, at, at.steps);
    step_data data = {{{0}}, {{0}}, {{0}}};
    load_elements(data.x.words, x_address(args, at, at.steps), sizeof(x_element), elements);
    if (LOADS_DY) {
        load_elements(data.dy.words, address_of(args, KILN_BN_DY, at, at.steps),
                      sizeof(result_element), elements);
    }
    if (has_residual(args)) {
        load_elements(data.residual.words, address_of(args, KILN_BN_RESIDUAL, at, at.steps),
                      sizeof(result_element), elements);
    }
    return data;
}

#ifdef BATCHNORM_HAS_SUMS
KILN_DEVICE void sum_cut_step(const kiln_batchnorm_args *args, thread_sums *sums,
                              const sum_terms *terms, walk at) {
    if (TAKES_UNEVEN && has_cut_step(at)) {
        at.is_at_cut = true;
        add_to_sums(args, sums, terms, at, at.steps, load_cut_step(args, at));
    }
}
#endif

KILN_DEVICE void write_cut_step(const kiln_batchnorm_args *args, const result_terms *terms,
                                walk at) {
    if (TAKES_UNEVEN && has_cut_step(at)) {
        at.is_at_cut = true;
        write_result(args, terms, at, at.steps, load_cut_step(args, at));
    }
}

#endif
