/* The kernel of inference's flat template. */
#ifndef KILN_BATCHNORM_DEVICE_FLAT_H
#define KILN_BATCHNORM_DEVICE_FLAT_H

#include "batchnorm/device/operands.h"
#include "device/moments.h"

typedef struct terms {
    kiln_centering centering;
    real gain, bias;
} terms;

KILN_DEVICE real read_value(const kiln_batchnorm_args *args, int operand, uint32_t channel) {
    return value_of(args, operand, read_parameter(args, operand, channel));
}

/* Runs are counted through all samples. */
KILN_DEVICE terms terms_of(const kiln_batchnorm_args *args, uint32_t run) {
    const uint32_t channel = (uint32_t)kiln_take_digit(&run, args->geometry.columns);
    const real inv_std = inv_std_of(args, read_value(args, KILN_BN_RUNNING_VAR, channel), 1);
    const kiln_centering half = kiln_halving(read_value(args, KILN_BN_RUNNING_MEAN, channel));
    const terms found = {half, read_value(args, KILN_BN_SCALE, channel) * inv_std / half.shrink,
                         read_value(args, KILN_BN_BIAS, channel)};
    return found;
}

/* No run is shorter than a vector, so a vector touches one run or two. */
KILN_DEVICE result_vector normalise(const kiln_batchnorm_args *args, uint32_t first, x_vector x) {
    const kiln_divisor inner = args->geometry.inner;
    const uint32_t run = kiln_divide(first, inner);
    const int in_run = (int)((run + 1) * inner.value - first);
    const terms own = terms_of(args, run);
    const terms next = in_run < VECTOR ? terms_of(args, run + 1) : own;
    real y[VECTOR];
    KILN_UNROLL
    for (int element = 0; element < VECTOR; element++) {
        const terms used = element < in_run ? own : next;
        y[element] =
            kiln_fma(kiln_centered(used.centering, x_at(x, element)), used.gain, used.bias);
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
    const uint32_t start = (blockIdx.x * DEPTH * BLOCK_SIZE + threadIdx.x) * VECTOR;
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
    KILN_UNROLL
    for (int turn = 0; turn < DEPTH; turn++) {
        const uint32_t first = start + turn * BLOCK_SIZE * VECTOR;
        if (first < elements) {
            store_result(y + first, normalise(&args, first, loaded[turn]), KILN_STREAM);
        }
    }
}

#endif
