/* The mean and the variance, where they come from x: device/moments.h, a channel at a time.
 *
 * A mean near 0 would drown in the roundings of sums about any other center. So unless the center
 * is far out, the forward pass gives it few bits, which keeps a thread's sum of d all but exact,
 * and each thread then *lifts* that sum to one of x. The squares stay about the center. */
#ifndef KILN_BATCHNORM_DEVICE_STATISTICS_H
#define KILN_BATCHNORM_DEVICE_STATISTICS_H

#include "batchnorm/device/totals.h"

/* A channel's STAGE term. Its slab is summed until every channel's is SETTLED. Each mend of its
 * centering counts the stage down from GUESSED. MASKED is for the backward pass. */
enum { SETTLED, MASKED, MENDED, GUESSED = MENDED + KILN_MOST_MENDS };

typedef struct samples {
    x_element at[KILN_BN_SAMPLES];
} samples;

KILN_DEVICE samples read_samples(const kiln_batchnorm_args *args, int64_t channel) {
    samples read = {{0}};
    if (channel >= 0 && args->geometry.values > 0) {
        const char *first = channel_address(args, KILN_BN_X, channel);
        KILN_UNROLL
        for (int sample = 0; sample < KILN_BN_SAMPLES; sample++) {
            read.at[sample] = *(const x_element *)(first + args->sample_bytes[sample]);
        }
    }
    return read;
}

KILN_DEVICE real sample_value(x_element sample) {
    x_vector vector = {{0}};
    memcpy(vector.words, &sample, sizeof sample);
    return x_at(vector, 0);
}

KILN_DEVICE void set_sum_terms(slab_memory *memory, kiln_centering centering, real lift) {
    set_centering(memory, centering);
    if (LIFTS) {
        *own(memory, LIFT) = lift;
    }
}

/* The mean of a few samples is nearly always center enough. Differences from one of them make it
 * exact for a constant channel. */
KILN_DEVICE void guess_centering(slab_memory *memory, int64_t channel, samples read) {
    const real first = sample_value(read.at[0]);
    real differences = 0;
    real least = first;
    real most = first;
    KILN_UNROLL
    for (int sample = 1; sample < KILN_BN_SAMPLES; sample++) {
        const real value = sample_value(read.at[sample]);
        differences += value - first;
        least = KILN_BY_REAL(kiln_minimumf, kiln_minimum)(least, value);
        most = KILN_BY_REAL(kiln_maximumf, kiln_maximum)(most, value);
    }
    const real mean = first + differences / KILN_BN_SAMPLES;
    const real rounder = (most - least) * KILN_BY_REAL(0x1p18F, 0x1p47); /* to 5 bits of that */
    const real coarse = (mean + rounder) - rounder;
    const bool lifts = LIFTS && KILN_BY_REAL(fabsf, fabs)(coarse) < 2 * (most - least);
    const kiln_centering guess = {1, lifts ? coarse : mean};
    set_sum_terms(memory, guess, lifts ? coarse : 0);
    *own(memory, STAGE) = channel >= 0 ? GUESSED : SETTLED;
}

KILN_DEVICE void add_to_moments(thread_sums *sums, int element, real d) {
    sums->at[element % OWN_CHANNELS][SUM_D] += d;
    sums->at[element % OWN_CHANNELS][SUM_D_D] += d * d;
}

/* Of d, and so in shrunk units. */
typedef struct moments {
    real values, mean_d, variance;
} moments;

/* Is false if the channel has nothing left to do, or must be summed again under a mended centering.
 * A small mean comes from sums about 0, and leaves the center there. */
KILN_DEVICE bool find_moments(const kiln_batchnorm_args *args, slab_memory *memory, int64_t channel,
                              moments *found) {
    if (channel < 0 || *own(memory, STAGE) == SETTLED) {
        return false;
    }
    found->values = (real)args->geometry.values;
    const real share = found->values > 0 ? 1 / found->values : 0;
    const real mean_square = own_total(memory, SUM_D_D) * share;
    const real lift = LIFTS ? *own(memory, LIFT) : 0;
    found->mean_d = kiln_fma(-lift, found->values, own_total(memory, SUM_D)) * share;
    found->variance = kiln_variance_of(found->mean_d, mean_square);

    kiln_centering centering = {*own(memory, SHRINK), *own(memory, CENTER)};
    const real base = centering.center - lift;
    const real mean = kiln_fma(own_total(memory, SUM_D), share, base);
    const bool is_small = LIFTS && 16 * mean * mean < found->variance;
    if (*own(memory, STAGE) > MENDED &&
        (kiln_mend_centering(&centering, found->mean_d, mean_square) || (is_small && base != 0))) {
        centering.center = is_small ? 0 : centering.center;
        set_sum_terms(memory, centering, 0);
        *own(memory, STAGE) -= 1;
        return false;
    }
    if (is_small) {
        *own(memory, CENTER) = 0;
        found->mean_d = mean;
    }
    *own(memory, STAGE) = SETTLED;
    return true;
}

/* Sets the terms of y, and returns the inv_std of d. */
KILN_DEVICE real set_y_terms(const kiln_batchnorm_args *args, slab_memory *memory, moments found,
                             parameter scale, parameter bias) {
    const bool has_no_spread = LOADS_DY && found.variance == 0 && args->epsilon == 0;
    const real inv_std = has_no_spread ? 0 : inv_std_of(args, found.variance, *own(memory, SHRINK));
    const real gain = value_of(args, KILN_BN_SCALE, scale) * inv_std;
    *own(memory, GAIN) = gain;
    *own(memory, OFFSET) = value_of(args, KILN_BN_BIAS, bias) - gain * found.mean_d;
    return inv_std;
}

/* For the whole block, once the terms have passed a barrier. */
KILN_DEVICE bool is_settled(const kiln_batchnorm_args *args, const slab_memory *memory) {
    bool goes_on = !IS_ROWS && memory->terms[STAGE][0] != SETTLED;
    if (IS_ROWS) {
        KILN_UNROLL_BY(1)
        for (int channel = kiln_lane(); channel < args->geometry.slab_channels;
             channel += KILN_WAVE_SIZE) {
            goes_on |= memory->terms[STAGE][channel] != SETTLED;
        }
        goes_on = kiln_any_in_wave(goes_on);
    }
    return !goes_on;
}

#endif
