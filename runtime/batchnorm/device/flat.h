/* The kernel of inference's flat template. */
#ifndef KILN_BATCHNORM_DEVICE_FLAT_H
#define KILN_BATCHNORM_DEVICE_FLAT_H

#include "batchnorm/device/operands.h"
#include "device/moments.h"

typedef struct terms {
    kiln_centering centering;
    real gain, bias;
} terms;

typedef struct run_inputs {
    parameter scale, bias, mean, variance;
} run_inputs;

/* Runs are counted through all samples. */
KILN_DEVICE run_inputs read_run(const kiln_batchnorm_args *args, uint32_t run) {
    const uint32_t channel = (uint32_t)kiln_take_digit(&run, args->geometry.columns);
    const run_inputs inputs = {read_parameter(args, KILN_BN_SCALE, channel),
                               read_parameter(args, KILN_BN_BIAS, channel),
                               read_parameter(args, KILN_BN_RUNNING_MEAN, channel),
                               read_parameter(args, KILN_BN_RUNNING_VAR, channel)};
    return inputs;
}

KILN_DEVICE terms terms_of(const kiln_batchnorm_args *args, run_inputs inputs) {
    const real inv_std = inv_std_of(args, value_of(args, KILN_BN_RUNNING_VAR, inputs.variance), 1);
    const kiln_centering half = kiln_halving(value_of(args, KILN_BN_RUNNING_MEAN, inputs.mean));
    const terms found = {half, value_of(args, KILN_BN_SCALE, inputs.scale) * inv_std / half.shrink,
                         value_of(args, KILN_BN_BIAS, inputs.bias)};
    return found;
}

/* No run is shorter than a vector, so a vector touches one run or two. The parameters of both are
 * loaded before any is used, or each load would wait for the last. */
KILN_DEVICE result_vector normalise(const kiln_batchnorm_args *args, uint32_t first, x_vector x) {
    const kiln_divisor inner = args->geometry.inner;
    const uint32_t run = kiln_divide(first, inner);
    const int in_run = (int)((run + 1) * inner.value - first);
    const run_inputs own_inputs = read_run(args, run);
    const run_inputs next_inputs =
        in_run < VECTOR ? read_run(args, run + 1) : (run_inputs){0, 0, 0, 0};
    const terms own = terms_of(args, own_inputs);
    const terms next = in_run < VECTOR ? terms_of(args, next_inputs) : own;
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
