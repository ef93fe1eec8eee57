/* Loads through registers: DEPTH steps together, so that their latencies overlap. */
#ifndef KILN_BATCHNORM_DEVICE_BATCHES_H
#define KILN_BATCHNORM_DEVICE_BATCHES_H

#include "batchnorm/device/cut_step.h"

static_assert(sizeof(slab_memory) <= SHARED_BYTES, "the description understates shared memory");

/* A share is one member's part of one slab. Neighbouring shares are neighbouring slabs. */
KILN_DEVICE int64_t share_count(const kiln_batchnorm_args *args) {
    return args->geometry.slabs * args->geometry.team_size;
}

typedef struct batch {
    step_data steps[DEPTH];
} batch;

KILN_DEVICE step_data load_step(const kiln_batchnorm_args *args, walk at, int step,
                                kiln_reuse reuse) {
    step_data data = {load_x(x_address(args, at, step), reuse), {{0}}, {{0}}};
    if (LOADS_DY) {
        data.dy = load_result(address_of(args, KILN_BN_DY, at, step), reuse);
    }
    if (has_residual(args)) {
        data.residual = load_result(address_of(args, KILN_BN_RESIDUAL, at, step), reuse);
    }
    return data;
}

KILN_DEVICE batch load_batch(const kiln_batchnorm_args *args, walk at, int first,
                             kiln_reuse reuse) {
    batch loaded;
    KILN_UNROLL
    for (int turn = 0; turn < DEPTH; turn++) {
        loaded.steps[turn] =
            load_step(args, at, first + turn < at.steps ? first + turn : first, reuse);
    }
    return loaded;
}

/* For a thread that may have no steps. */
KILN_DEVICE batch start_sweep(const kiln_batchnorm_args *args, walk at, int first,
                              kiln_reuse reuse) {
    batch loaded;
    memset(&loaded, 0, sizeof loaded);
    if (at.steps > 0) {
        loaded = load_batch(args, at, first, reuse);
    }
    return loaded;
}

KILN_DEVICE void write_batch(const kiln_batchnorm_args *args, const result_terms *terms, walk at,
                             int first, const batch *loaded) {
    KILN_UNROLL
    for (int turn = 0; turn < DEPTH; turn++) {
        if (first + turn < at.steps) {
            write_result(args, terms, at, first + turn, loaded->steps[turn]);
        }
    }
}

#endif
