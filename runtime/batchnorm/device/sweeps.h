/* The two sweeps of training through registers, for multi_pass and per_block. */
#ifndef KILN_BATCHNORM_DEVICE_SWEEPS_H
#define KILN_BATCHNORM_DEVICE_SWEEPS_H

#include "batchnorm/device/batches.h"

KILN_DEVICE thread_sums sum_steps(const kiln_batchnorm_args *args, const sum_terms *terms, walk at,
                                  int begin, int end) {
    thread_sums sums = no_sums();
    KILN_UNROLL_BY(1)
    for (int first = begin; first < end && first < at.steps; first += DEPTH) {
        const batch loaded = load_batch(args, at, first, KILN_KEEP);
        KILN_UNROLL
        for (int turn = 0; turn < DEPTH; turn++) {
            if (first + turn < at.steps) {
                add_to_sums(args, &sums, terms, at, first + turn, loaded.steps[turn]);
            }
        }
    }
    return sums;
}

KILN_DEVICE void sweep_sums(const kiln_batchnorm_args *args, slab_memory *memory, walk at) {
    enum { STEPS = STRETCH / DEPTH * DEPTH };
    KILN_UNROLL_BY(1)
    for (int begin = 0; begin < args->geometry.steps; begin += STEPS) {
        const sum_terms terms = fetch_sum_terms(args, memory);
        const thread_sums sums = sum_steps(args, &terms, at, begin, begin + STEPS);
        total_block(args, memory, &sums, begin > 0);
    }
}

/* For the one block that has a slab's totals. */
KILN_DEVICE void take_totals(const kiln_batchnorm_args *args, slab_memory *memory,
                             channel_inputs inputs) {
#ifdef BATCHNORM_HAS_HALVES
    if (!KILN_BN_WRITES_RESULTS(args->part)) {
        export_sums(afresh(args), memory, inputs);
        return;
    }
#endif
    finish_channel(afresh(args), memory, inputs, true);
}

/* Goes backwards, to begin with what the first sweep left in the L2. */
KILN_DEVICE void sweep_results(const kiln_batchnorm_args *args, const slab_memory *memory,
                               walk at) {
    const result_terms terms = fetch_result_terms(args, memory);
    KILN_UNROLL_BY(1)
    for (int first = (at.steps + DEPTH - 1) / DEPTH * DEPTH - DEPTH; first >= 0; first -= DEPTH) {
        const batch loaded = load_batch(args, at, first, KILN_STREAM);
        write_batch(args, &terms, at, first, &loaded);
    }
}

#endif
