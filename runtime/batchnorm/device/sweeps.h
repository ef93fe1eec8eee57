/* The two sweeps of training through registers. The first starts from a batch that is on its way,
 * and leaves its last one there. The second goes backwards from that, to go on with what the first
 * left in the caches. */
#ifndef KILN_BATCHNORM_DEVICE_SWEEPS_H
#define KILN_BATCHNORM_DEVICE_SWEEPS_H

#include "batchnorm/device/batches.h"

KILN_DEVICE thread_sums sum_steps(const kiln_batchnorm_args *args, const slab_memory *memory,
                                  walk at, batch *held, int begin, int end) {
    const sum_terms terms = fetch_sum_terms(args, memory, at);
    thread_sums sums = no_sums();
    if (begin == 0) {
        sum_cut_step(args, &sums, &terms, at);
    }
    KILN_UNROLL_BY(1)
    for (int first = begin; first < end && first < at.steps; first += DEPTH) {
        KILN_UNROLL
        for (int turn = 0; turn < DEPTH; turn++) {
            if (first + turn < at.steps) {
                add_to_sums(args, &sums, &terms, at, first + turn, held->steps[turn]);
            }
        }
        if (first + DEPTH < at.steps) {
            *held = load_batch(args, at, first + DEPTH, KILN_KEEP);
        }
    }
    return sums;
}

KILN_DEVICE void sweep_sums(const kiln_batchnorm_args *args, slab_memory *memory, walk at,
                            batch *held) {
    enum { STEPS = STRETCH / DEPTH * DEPTH };
    KILN_UNROLL_BY(1)
    for (int begin = 0; begin < args->geometry.steps; begin += STEPS) {
        thread_sums sums = sum_steps(args, memory, at, held, begin, begin + STEPS);
        total_block(args, memory, at, &sums, begin > 0);
    }
}

/* For those who have a slab's totals. One of them `reports` the per-channel outputs. */
KILN_DEVICE void take_totals(const kiln_batchnorm_args *args, slab_memory *memory,
                             channel_inputs inputs, bool reports) {
#ifdef BATCHNORM_HAS_HALVES
    if (!KILN_BN_WRITES_RESULTS(args->part)) {
        export_sums(afresh(args), memory, inputs, reports);
        return;
    }
#endif
    finish_channel(afresh(args), memory, inputs, reports);
}

KILN_DEVICE int last_batch_of(walk at) {
    return (at.steps + DEPTH - 1) / DEPTH * DEPTH - DEPTH;
}

KILN_DEVICE void sweep_results(const kiln_batchnorm_args *args, const slab_memory *memory, walk at,
                               batch held) {
    const result_terms terms = fetch_result_terms(args, memory, at);
    KILN_UNROLL_BY(1)
    for (int first = last_batch_of(at); first >= 0; first -= DEPTH) {
        write_batch(args, &terms, at, first, &held);
        if (first > 0) {
            held = load_batch(args, at, first - DEPTH, KILN_STREAM);
        }
    }
    write_cut_step(args, &terms, at);
}

#endif
