/* The kernel of inference's flat template. */
#ifndef KILN_BATCHNORM_DEVICE_FLAT_H
#define KILN_BATCHNORM_DEVICE_FLAT_H

#include "batchnorm/device/running.h"

enum { BLOCK_ELEMENTS = DEPTH * BLOCK_SIZE * VECTOR };

static_assert(VECTOR * DEPTH <= BLOCK_SIZE, "or a block could touch more runs than it has threads");

/* Runs are counted through all samples. A block touches at most one for each thread, which works
 * its terms out while x is on its way. */
KILN_DEVICE void list_terms(const kiln_batchnorm_args *args, uint32_t first_run,
                            running_terms *table) {
    const uint32_t last = (blockIdx.x + 1) * BLOCK_ELEMENTS - 1;
    uint32_t run = first_run + threadIdx.x;
    if (run <= kiln_divide(last, args->geometry.inner)) {
        const uint32_t channel = (uint32_t)kiln_take_digit(&run, args->geometry.columns);
        table[threadIdx.x] = find_running_terms(args, read_channel(args, channel));
    }
    kiln_block_barrier();
}

/* `place` counts from the start of the table's first run. No run is shorter than a vector, so a
 * vector touches one run or two. */
KILN_DEVICE result_vector normalise(const kiln_batchnorm_args *args, const running_terms *table,
                                    uint32_t place, x_vector x) {
    const kiln_divisor inner = args->geometry.inner;
    const uint32_t run = kiln_divide(place, inner);
    const int in_run = (int)((run + 1) * inner.value - place);
    const running_terms own = table[run];
    const running_terms next = table[run + (in_run < VECTOR)];
    real y[VECTOR];
    KILN_UNROLL
    for (int element = 0; element < VECTOR; element++) {
        const running_terms used = element < in_run ? own : next;
        const kiln_centering centering = {own.centering.shrink, used.centering.center};
        y[element] = kiln_fma(kiln_centered(centering, x_at(x, element)), used.gain, used.bias);
    }
    activate(args->activation, y, VECTOR);
    return pack_result(y);
}

/* For a small problem, whose blocks all start while the previous kernel ends. */
KILN_DEVICE void prefetch_vectors(const kiln_batchnorm_args *args, uint32_t start) {
    KILN_UNROLL
    for (int turn = 0; turn < DEPTH; turn++) {
        const uint32_t first = start + turn * BLOCK_SIZE * VECTOR;
        if (first < (uint32_t)args->geometry.outer) {
            kiln_prefetch((const x_element *)args->buffers[KILN_BN_X] + first);
        }
    }
}

KILN_KERNEL(flat, kiln_batchnorm_args, BLOCK_SIZE, 1024 / BLOCK_SIZE) {
    const x_element *x = (const x_element *)args.buffers[KILN_BN_X];
    result_element *y = (result_element *)args.buffers[KILN_BN_RESULT];
    const uint32_t elements = (uint32_t)args.geometry.outer;
    const uint32_t start = blockIdx.x * BLOCK_ELEMENTS + threadIdx.x * VECTOR;
    x_vector loaded[DEPTH];
    memset(loaded, 0, sizeof loaded);
    if (args.lead_steps > 0) {
        prefetch_vectors(&args, start);
    }
    kiln_await_previous_kernel();
    kiln_admit_next_kernel();
    KILN_UNROLL
    for (int turn = 0; turn < DEPTH; turn++) {
        const uint32_t first = start + turn * BLOCK_SIZE * VECTOR;
        if (first < elements) {
            loaded[turn] = load_x(x + first, KILN_STREAM);
        }
    }
    running_terms *table = (running_terms *)kiln_shared_memory();
    const uint32_t first_run = kiln_divide(blockIdx.x * BLOCK_ELEMENTS, args.geometry.inner);
    list_terms(&args, first_run, table);
    KILN_UNROLL
    for (int turn = 0; turn < DEPTH; turn++) {
        const uint32_t first = start + turn * BLOCK_SIZE * VECTOR;
        if (first < elements) {
            const uint32_t place = first - first_run * args.geometry.inner.value;
            store_result(y + first, normalise(&args, table, place, loaded[turn]), KILN_STREAM);
        }
    }
}

#endif
