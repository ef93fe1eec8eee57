/* The two sweeps of training through shared memory, for on_chip.
 *
 * Each thread has a ring of slots that only it touches, so the data needs no barrier. Both sweeps
 * visit the slots in order, in laps; every visit takes the slot's step, starts a copy that refills
 * it, and commits one group. The group to await is therefore always one lap back.
 *
 * The first sweep ends with its last lap still in the ring, and the second takes the laps
 * backwards: from the ring, then from the L2, and from memory only what fits in neither. Its last
 * lap refills the ring for the next share. */
#ifndef KILN_BATCHNORM_DEVICE_RING_H
#define KILN_BATCHNORM_DEVICE_RING_H

#include "batchnorm/device/cut_step.h"

enum { TILE = BLOCK_SIZE * VECTOR };

/* A slot holds a tile of x, then of dy if there is one, then of the residual if it has room. */
typedef struct shared_memory {
    unsigned char slots[DEPTH][STEP_BYTES];
    slab_memory slab;
    int mailbox;
} shared_memory;

static_assert(sizeof(shared_memory) <= SHARED_BYTES, "the description understates shared memory");

KILN_DEVICE x_element *x_in(shared_memory *shared, int slot) {
    return (x_element *)shared->slots[slot] + threadIdx.x * VECTOR;
}

KILN_DEVICE result_element *operand_in(shared_memory *shared, int slot, int operand) {
    result_element *after_x = (result_element *)&shared->slots[slot][TILE * sizeof(x_element)];
    return after_x + (operand == KILN_BN_RESIDUAL && LOADS_DY ? TILE : 0) + threadIdx.x * VECTOR;
}

/* Laps are named by their first step. The first lap is the partial one, so its name may be
 * negative. */
typedef struct ring {
    int slots;
    int first_lap, last_lap;
} ring;

KILN_DEVICE ring make_ring(int steps) {
    const int slots = kiln_least(steps, DEPTH);
    const ring made = {slots, -((slots - steps % slots) % slots), steps - slots};
    return made;
}

KILN_DEVICE bool has_step(walk at, int step) {
    return (unsigned)step < (unsigned)at.steps;
}

KILN_DEVICE step_data data_in(const kiln_batchnorm_args *args, shared_memory *shared, int slot) {
    step_data data = {load_shared_x(x_in(shared, slot)), {{0}}, {{0}}};
    if (LOADS_DY) {
        data.dy = load_shared_result(operand_in(shared, slot, KILN_BN_DY));
    }
    if (has_residual(args)) {
        data.residual = load_shared_result(operand_in(shared, slot, KILN_BN_RESIDUAL));
    }
    return data;
}

KILN_DEVICE void refill(const kiln_batchnorm_args *args, shared_memory *shared, int slot, walk at,
                        int step, bool is_last_read) {
    const kiln_reuse reuse = is_last_read ? KILN_STREAM : KILN_KEEP;
    if (has_step(at, step)) {
        copy_async_x(x_in(shared, slot), x_address(args, at, step), reuse);
        if (LOADS_DY && !at.reads_only_x) {
            copy_async_result(operand_in(shared, slot, KILN_BN_DY),
                              address_of(args, KILN_BN_DY, at, step), reuse);
        }
        if (has_residual(args) && !at.reads_only_x) {
            copy_async_result(operand_in(shared, slot, KILN_BN_RESIDUAL),
                              address_of(args, KILN_BN_RESIDUAL, at, step), reuse);
        }
    }
    kiln_commit_copies();
}

KILN_DEVICE void start_first_lap(const kiln_batchnorm_args *args, shared_memory *shared, ring laps,
                                 walk at) {
    KILN_UNROLL_BY(1)
    for (int slot = 0; slot < laps.slots; slot++) {
        refill(args, shared, slot, at, laps.first_lap + slot, laps.first_lap == laps.last_lap);
    }
}

KILN_DEVICE void sum_lap(const kiln_batchnorm_args *args, shared_memory *shared, ring laps, int lap,
                         const sum_terms *terms, walk at, thread_sums *sums) {
    KILN_UNROLL_BY(1)
    for (int slot = 0; slot < DEPTH; slot++) {
        KILN_AWAIT_COPIES(DEPTH - 1);
        if (has_step(at, lap + slot)) {
            add_to_sums(args, sums, terms, at, lap + slot, data_in(args, shared, slot));
        }
        refill(args, shared, slot, at, lap + DEPTH + slot, lap + DEPTH == laps.last_lap);
    }
}

/* The last lap refills nothing. Empty groups make a short ring as long as a full one, since the
 * count to await must be a constant. */
KILN_DEVICE void sum_last_lap(const kiln_batchnorm_args *args, shared_memory *shared, ring laps,
                              const sum_terms *terms, walk at, thread_sums *sums) {
    KILN_UNROLL_BY(1)
    for (int slot = laps.slots; slot < DEPTH; slot++) {
        kiln_commit_copies();
    }
    KILN_UNROLL_BY(2)
    for (int slot = 0; slot < at.steps - laps.last_lap; slot++) {
        KILN_AWAIT_COPIES(DEPTH - 1);
        kiln_commit_copies();
        add_to_sums(args, sums, terms, at, laps.last_lap + slot, data_in(args, shared, slot));
    }
    KILN_AWAIT_COPIES(0);
}

/* The share's first lap must have been started. */
KILN_DEVICE void sweep_sums(const kiln_batchnorm_args *args, shared_memory *shared, ring laps,
                            walk at) {
    enum { STEPS = (STRETCH + DEPTH / 2) / DEPTH * DEPTH };
    KILN_UNROLL_BY(1)
    for (int begin = laps.first_lap; begin <= laps.last_lap; begin += STEPS) {
        const sum_terms terms = fetch_sum_terms(args, &shared->slab, at);
        thread_sums sums = no_sums();
        if (begin == laps.first_lap) {
            sum_cut_step(args, &sums, &terms, at);
        }
        for (int lap = begin; lap < begin + STEPS && lap < laps.last_lap; lap += DEPTH) {
            sum_lap(args, shared, laps, lap, &terms, at, &sums);
        }
        if (laps.last_lap < begin + STEPS) {
            sum_last_lap(args, shared, laps, &terms, at, &sums);
        }
        total_block(args, &shared->slab, at, &sums, begin != laps.first_lap);
    }
}

/* A short ring has one lap, which has landed, so the full ring's count holds nothing up. */
KILN_DEVICE void apply_slot(const kiln_batchnorm_args *args, shared_memory *shared, int slot,
                            const result_terms *terms, walk at, int step) {
    KILN_AWAIT_COPIES(DEPTH - 1);
    if (has_step(at, step)) {
        write_result(args, terms, at, step, data_in(args, shared, slot));
    }
}

/* The share's last lap must have landed. Starts lap `next_lap` of the share at `next`. */
KILN_DEVICE void sweep_results(const kiln_batchnorm_args *args, shared_memory *shared, ring laps,
                               walk at, walk next, int next_lap) {
    const result_terms terms = fetch_result_terms(args, &shared->slab, at);
    write_cut_step(args, &terms, at);
    for (int lap = laps.last_lap; lap > laps.first_lap; lap -= DEPTH) {
        KILN_UNROLL_BY(1)
        for (int slot = 0; slot < DEPTH; slot++) {
            apply_slot(args, shared, slot, &terms, at, lap + slot);
            refill(args, shared, slot, at, lap - DEPTH + slot, true);
        }
    }
    KILN_UNROLL_BY(1)
    for (int slot = 0; slot < laps.slots; slot++) {
        apply_slot(args, shared, slot, &terms, at, laps.first_lap + slot);
        refill(args, shared, slot, next, next_lap + slot, next_lap == laps.last_lap);
    }
}

#endif
