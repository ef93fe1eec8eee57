/* The backward pass with statistics from x, which the same sweep sums beside dy. */
#ifndef KILN_BATCHNORM_DEVICE_BACKWARD_RECOMPUTE_H
#define KILN_BATCHNORM_DEVICE_BACKWARD_RECOMPUTE_H

#include "batchnorm/device/backward.h"
#include "batchnorm/device/statistics.h"

typedef struct channel_inputs {
    int64_t channel; /* negative: none */
    samples x;
    parameter scale, bias;
} channel_inputs;

KILN_DEVICE channel_inputs read_inputs(const kiln_batchnorm_args *args, int64_t slab) {
    const int64_t channel = own_channel(args, slab);
    channel_inputs inputs = {channel, read_samples(args, channel), 0, 0};
    if (channel >= 0) {
        inputs.scale = read_parameter(args, KILN_BN_SCALE, channel);
        inputs.bias = args->has_activation ? read_parameter(args, KILN_BN_BIAS, channel) : 0;
    }
    return inputs;
}

KILN_DEVICE void begin_channel(const kiln_batchnorm_args *args, slab_memory *memory,
                               channel_inputs inputs) {
    if (speaks_for_channel(args)) {
        guess_centering(memory, inputs.channel, inputs.x);
        *own(memory, GAIN) = 0;
        *own(memory, OFFSET) = 0;
    }
}

KILN_DEVICE void add_to_sums(const kiln_batchnorm_args *args, thread_sums *sums,
                             const sum_terms *terms, walk at, int step, step_data data) {
    real d[VECTOR];
    const uint32_t elements = summed_elements(args, at, step);
    center_step(&terms->d, elements, data, d);
    if (!at.reads_only_x) {
        add_to_gradients(args, sums, terms, elements, data, d);
    }
    KILN_UNROLL
    for (int element = 0; element < VECTOR; element++) {
        add_to_moments(sums, element, d[element]);
    }
}

KILN_DEVICE void finish_channel(const kiln_batchnorm_args *args, slab_memory *memory,
                                channel_inputs inputs, bool reports) {
    const bool knew_y = inputs.channel >= 0 && *own(memory, STAGE) == MASKED;
    moments found;
    if (!find_moments(args, memory, inputs.channel, &found)) {
        return;
    }
    const real inv_std = set_y_terms(args, memory, found, inputs.scale, inputs.bias);

    /* Only now is y known, so the sums of dy behind an activation take one more sweep. */
    if (args->has_activation && !knew_y) {
        *own(memory, STAGE) = MASKED;
        return;
    }
    const real dbias = own_total(memory, SUM_DY);
    const real dscale = (own_total(memory, SUM_DY_D) - found.mean_d * dbias) * inv_std;
    const channel_totals totals = {found.values, dbias, dscale, found.mean_d, inv_std};
    conclude(args, memory, inputs.channel, totals, reports);
}

#endif
