/* The arithmetic of the forward pass. */
#ifndef KILN_BATCHNORM_DEVICE_FORWARD_H
#define KILN_BATCHNORM_DEVICE_FORWARD_H

#include "batchnorm/device/statistics.h"
#include "batchnorm/device/write_y.h"

typedef struct channel_inputs {
    int64_t channel; /* negative: none */
    samples x;
    parameter scale, bias, running_mean, running_var;
} channel_inputs;

KILN_DEVICE parameter read_optional(const kiln_batchnorm_args *args, int operand, int64_t channel) {
    return channel >= 0 && has_operand(args, operand) ? read_parameter(args, operand, channel) : 0;
}

/* Plain totals are taken about 0, so that whole numbers add up exactly. */
KILN_DEVICE channel_inputs read_inputs(const kiln_batchnorm_args *args, int64_t slab) {
    channel_inputs inputs;
    inputs.channel = own_channel(args, slab);
    inputs.x = read_samples(args, args->part == KILN_BN_ONLY_TOTALS ? -1 : inputs.channel);
    inputs.scale = read_optional(args, KILN_BN_SCALE, inputs.channel);
    inputs.bias = read_optional(args, KILN_BN_BIAS, inputs.channel);
    inputs.running_mean = read_optional(args, KILN_BN_RUNNING_MEAN, inputs.channel);
    inputs.running_var = read_optional(args, KILN_BN_RUNNING_VAR, inputs.channel);
    return inputs;
}

KILN_DEVICE void begin_channel(const kiln_batchnorm_args *args, slab_memory *memory,
                               channel_inputs inputs) {
    if (speaks_for_channel(args)) {
        guess_centering(memory, inputs.channel, inputs.x);
    }
}

typedef d_terms sum_terms;

KILN_DEVICE sum_terms fetch_sum_terms(const kiln_batchnorm_args *args, const slab_memory *memory,
                                      walk at) {
    return fetch_d_terms(memory, find_channels(args, at));
}

KILN_DEVICE void add_to_sums(const kiln_batchnorm_args *args, thread_sums *sums,
                             const sum_terms *terms, walk at, int step, step_data data) {
    real d[VECTOR];
    const uint32_t elements = summed_elements(args, at, step);
    center_step(terms, elements, data, d);
    count_step(sums, at, elements);
    KILN_UNROLL
    for (int element = 0; element < VECTOR; element++) {
        add_to_moments(sums, element, d[element]);
    }
}

KILN_DEVICE void write_optional(const kiln_batchnorm_args *args, int operand, int64_t channel,
                                real value) {
    if (has_operand(args, operand)) {
        write_parameter(args, operand, channel, value);
    }
}

/* `added` has the momentum in it. A momentum of 1 replaces even a NaN. */
KILN_DEVICE void update_running(const kiln_batchnorm_args *args, int operand, int64_t channel,
                                parameter old, real added) {
    const real kept = args->momentum < 1 ? value_of(args, operand, old) : 0;
    write_optional(args, operand, channel, (real)(1 - args->momentum) * kept + added);
}

/* What undoes the channel's shrink. */
KILN_DEVICE real own_growth(slab_memory *memory) {
    return *own(memory, SHRINK) == 1 ? 1 : 1 / KILN_SHRINK;
}

/* Sets the terms of y, and if `reports` writes the statistics. */
KILN_DEVICE void conclude(const kiln_batchnorm_args *args, slab_memory *memory,
                          channel_inputs inputs, moments found, bool reports) {
    const real inv_std = set_y_terms(args, memory, found, inputs.scale, inputs.bias);
    if (!reports) {
        return;
    }
    const real grow = own_growth(memory);
    const real mean = (*own(memory, CENTER) + found.mean_d) * grow;
    write_optional(args, KILN_BN_MEAN, inputs.channel, mean);
    write_optional(args, KILN_BN_INV_STD, inputs.channel, inv_std * *own(memory, SHRINK));
    if (found.values > 0 && args->momentum > 0) {
        const real momentum = (real)args->momentum;
        const real unbiased =
            found.variance + (found.values > 1 ? found.variance / (found.values - 1) : 0);
        update_running(args, KILN_BN_RUNNING_MEAN, inputs.channel, inputs.running_mean,
                       mean * momentum);
        /* In this order, a variance overflows only if its part of the running one does. */
        update_running(args, KILN_BN_RUNNING_VAR, inputs.channel, inputs.running_var,
                       unbiased * grow * momentum * grow);
    }
}

KILN_DEVICE void finish_channel(const kiln_batchnorm_args *args, slab_memory *memory,
                                channel_inputs inputs, bool reports) {
    moments found;
    if (find_moments(args, memory, inputs.channel, &found)) {
        conclude(args, memory, inputs, found, reports);
    }
}

#endif
