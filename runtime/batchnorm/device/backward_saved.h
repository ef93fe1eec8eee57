/* The backward pass with saved statistics, for which one sweep gives the sums. */
#ifndef KILN_BATCHNORM_DEVICE_BACKWARD_SAVED_H
#define KILN_BATCHNORM_DEVICE_BACKWARD_SAVED_H

#include "batchnorm/device/backward.h"
#include "batchnorm/device/spread.h"

typedef struct channel_inputs {
    int64_t channel; /* negative: none */
    parameter scale, bias, mean, inv_std;
} channel_inputs;

KILN_DEVICE channel_inputs read_inputs(const kiln_batchnorm_args *args, int64_t slab) {
    channel_inputs inputs = {own_channel(args, slab), 0, 0, 0, 0};
    if (inputs.channel >= 0) {
        inputs.mean = read_parameter(args, KILN_BN_MEAN, inputs.channel);
        inputs.inv_std = read_parameter(args, KILN_BN_INV_STD, inputs.channel);
        inputs.scale = read_parameter(args, KILN_BN_SCALE, inputs.channel);
        inputs.bias = args->has_activation ? read_parameter(args, KILN_BN_BIAS, inputs.channel) : 0;
    }
    return inputs;
}

KILN_DEVICE bool is_huge(const kiln_batchnorm_args *args, channel_inputs inputs) {
    return is_huge_spread(value_of(args, KILN_BN_INV_STD, inputs.inv_std));
}

KILN_DEVICE real inv_std_of_d(const kiln_batchnorm_args *args, channel_inputs inputs) {
    return value_of(args, KILN_BN_INV_STD, inputs.inv_std) *
           (is_huge(args, inputs) ? 1 / KILN_SHRINK : 1);
}

KILN_DEVICE void begin_channel(const kiln_batchnorm_args *args, slab_memory *memory,
                               channel_inputs inputs) {
    if (speaks_for_channel(args)) {
        const real shrink = is_huge(args, inputs) ? KILN_SHRINK : 1;
        const kiln_centering centering = {shrink,
                                          value_of(args, KILN_BN_MEAN, inputs.mean) * shrink};
        set_centering(memory, centering);
        *own(memory, GAIN) =
            value_of(args, KILN_BN_SCALE, inputs.scale) * inv_std_of_d(args, inputs);
        *own(memory, OFFSET) = value_of(args, KILN_BN_BIAS, inputs.bias);
    }
}

KILN_DEVICE void add_to_sums(const kiln_batchnorm_args *args, thread_sums *sums,
                             const sum_terms *terms, walk at, int step, step_data data) {
    real d[VECTOR];
    const uint32_t elements = summed_elements(args, at, step);
    center_step(&terms->d, elements, data, d);
    add_to_gradients(args, sums, terms, elements, data, d);
}

KILN_DEVICE void finish_channel(const kiln_batchnorm_args *args, slab_memory *memory,
                                channel_inputs inputs, bool reports) {
    if (inputs.channel >= 0) {
        const real inv_std = inv_std_of_d(args, inputs);
        const channel_totals totals = {(real)args->geometry.values, own_total(memory, SUM_DY),
                                       own_total(memory, SUM_DY_D) * inv_std, 0, inv_std};
        conclude(args, memory, inputs.channel, totals, reports);
    }
}

KILN_DEVICE bool is_settled(const kiln_batchnorm_args *args, const slab_memory *memory) {
    (void)args, (void)memory;
    return true;
}

/* Across devices, each one's share of dbias and dscale travels with its count. */
enum { COUNT, TOTAL_DBIAS, TOTAL_DSCALE, EXCHANGED };

static_assert((int)EXCHANGED == (int)KILN_BATCHNORM_BWD_SUMS, "kiln/batchnorm.h states the count");

KILN_DEVICE void export_sums(const kiln_batchnorm_args *args, slab_memory *memory,
                             channel_inputs inputs, bool reports) {
    if (inputs.channel >= 0 && reports) {
        double *sums = exchanged_sums(args, inputs.channel);
        sums[COUNT] = (double)args->geometry.values;
        sums[TOTAL_DBIAS] = own_total(memory, SUM_DY);
        sums[TOTAL_DSCALE] = (double)own_total(memory, SUM_DY_D) * inv_std_of_d(args, inputs);
    }
    finish_channel(args, memory, inputs, reports);
}

KILN_DEVICE void import_sums(const kiln_batchnorm_args *args, slab_memory *memory,
                             channel_inputs inputs) {
    begin_channel(args, memory, inputs);
    if (inputs.channel >= 0) {
        const double *sums = exchanged_sums(args, inputs.channel);
        const channel_totals totals = {(real)sums[COUNT], (real)sums[TOTAL_DBIAS],
                                       (real)sums[TOTAL_DSCALE], 0, inv_std_of_d(args, inputs)};
        conclude(args, memory, inputs.channel, totals, true);
    }
}

#endif
