/* The forward pass in parts: as the child of another plan, and across devices, whose moments travel
 * in an all-reduce of plain sums.
 *
 * With n values of mean m on each device, the batch's variance is that within the devices plus that
 * between them, which is sum(n * m^2) less a number nearly as large. So n * m and n * m^2 travel in
 * two pieces each: 26 leading bits, whose sum over the devices is exact, and the rest.
 *
 * The squares of f64 data may overflow. So its sum within joins the low piece, which leaves a place
 * for all squares in the units of KILN_SHRINK. */
#ifndef KILN_BATCHNORM_DEVICE_FORWARD_PARTS_H
#define KILN_BATCHNORM_DEVICE_FORWARD_PARTS_H

#include "batchnorm/device/forward.h"

enum { COUNT, TOTAL_HIGH, TOTAL_LOW, SQUARES_HIGH, SQUARES_LOW, WITHIN, EXCHANGED };
enum { SHRUNK_SQUARES = WITHIN };

static_assert((int)EXCHANGED == (int)KILN_BATCHNORM_FWD_SUMS, "kiln/batchnorm.h states the count");

/* Values travel times this, so that no total overflows. */
#define TRAVEL_SHRINK 0x1p-60

KILN_DEVICE double leading_bits(double value) {
    uint32_t words[2];
    kiln_pack_f64(words, &value, 1);
    words[0] &= ~0U << 27;
    return kiln_get_f64(words, 0);
}

KILN_DEVICE void send_moments(const kiln_batchnorm_args *args, slab_memory *memory, int64_t channel,
                              moments found) {
    const double count = (double)args->geometry.values;
    const double own_mean = (double)*own(memory, CENTER) + found.mean_d;
    const double to_travel = TRAVEL_SHRINK / *own(memory, SHRINK);
    const double mean = own_mean * to_travel;
    const double total_high = leading_bits(count * mean);
    const double total_low = fma(count, mean, -total_high);
    const double squares_high = leading_bits(total_high * mean);
    double *sums = exchanged_sums(args, channel);
    sums[COUNT] = count;
    sums[TOTAL_HIGH] = total_high;
    sums[TOTAL_LOW] = total_low;
    sums[SQUARES_HIGH] = squares_high;
    sums[SQUARES_LOW] = fma(total_high, mean, -squares_high) + total_low * mean;
    sums[WITHIN] = count * (found.variance * to_travel * to_travel);
    if (sizeof(real) == sizeof(double)) {
        const double to_shrunk = KILN_SHRINK / *own(memory, SHRINK);
        const double shrunk_mean = own_mean * to_shrunk;
        sums[SQUARES_LOW] += sums[WITHIN];
        sums[SHRUNK_SQUARES] =
            count * (shrunk_mean * shrunk_mean + found.variance * to_shrunk * to_shrunk);
    }
}

/* For the parts that stop at the sums: the first half, and the children of other plans. */
KILN_DEVICE void export_sums(const kiln_batchnorm_args *args, slab_memory *memory,
                             channel_inputs inputs, bool reports) {
    if (args->part == KILN_BN_ONLY_TOTALS && inputs.channel >= 0) {
        if (reports) {
            write_parameter(args, KILN_BN_TOTAL, inputs.channel, own_total(memory, SUM_D));
        }
        *own(memory, STAGE) = SETTLED;
    }
    moments found;
    if (!find_moments(args, memory, inputs.channel, &found) || !reports) {
        return;
    }
    if (args->part == KILN_BN_FIRST_HALF) {
        send_moments(args, memory, inputs.channel, found);
        return;
    }
    const real grow = own_growth(memory);
    write_parameter(args, KILN_BN_MEAN, inputs.channel,
                    (*own(memory, CENTER) + found.mean_d) * grow);
    write_parameter(args, KILN_BN_VARIANCE, inputs.channel, found.variance * grow * grow);
}

/* The batch's total, less count * mean. */
KILN_DEVICE double remainder_of(const double *sums, double mean) {
    return fma(-sums[COUNT], mean, sums[TOTAL_HIGH]) + sums[TOTAL_LOW];
}

/* The batch's sum of (x - mean)^2, as it travels. */
KILN_DEVICE double spread_of(const double *sums, double mean) {
    const double spread = fma(-mean, sums[TOTAL_HIGH], sums[SQUARES_HIGH]) +
                          fma(-mean, sums[TOTAL_LOW], sums[SQUARES_LOW]) -
                          mean * remainder_of(sums, mean);
    const bool is_noise = spread < 0x1p-74 * sums[SQUARES_HIGH];
    return (is_noise ? 0 : spread) + (sizeof(real) < sizeof(double) ? sums[WITHIN] : 0);
}

/* The same in the units of KILN_SHRINK, where that overflowed. */
KILN_DEVICE double shrunk_spread_of(const double *sums, double mean) {
    const double shrunk_mean = mean * (KILN_SHRINK / TRAVEL_SHRINK);
    const double spread = sums[SHRUNK_SQUARES] - sums[COUNT] * shrunk_mean * shrunk_mean;
    return spread < 0x1p-50 * sums[SHRUNK_SQUARES] ? 0 : spread;
}

KILN_DEVICE void import_sums(const kiln_batchnorm_args *args, slab_memory *memory,
                             channel_inputs inputs) {
    if (inputs.channel < 0) {
        return;
    }
    const double *sums = exchanged_sums(args, inputs.channel);
    const double share = sums[COUNT] > 0 ? 1 / sums[COUNT] : 0;
    const double rough_mean = (sums[TOTAL_HIGH] + sums[TOTAL_LOW]) * share;
    const double mean = rough_mean + remainder_of(sums, rough_mean) * share;
    const double travelled = spread_of(sums, mean) * share;
    const double to_shrunk = KILN_SHRINK / TRAVEL_SHRINK;
    const bool is_lost =
        sizeof(real) == sizeof(double) && !(sums[SQUARES_HIGH] + fabs(travelled) < INFINITY);
    const double shrunk =
        is_lost ? shrunk_spread_of(sums, mean) * share : travelled * to_shrunk * to_shrunk;
    const double whole =
        is_lost ? shrunk / KILN_SHRINK / KILN_SHRINK : travelled / (TRAVEL_SHRINK * TRAVEL_SHRINK);
    const bool is_huge = whole > KILN_BY_REAL(0x1p120, 0x1p1000);
    const double own_mean = is_huge ? mean * to_shrunk : mean / TRAVEL_SHRINK;
    const kiln_centering centering = {is_huge ? KILN_SHRINK : 1, (real)own_mean};
    const moments found = {(real)sums[COUNT], (real)(own_mean - centering.center),
                           (real)(is_huge ? shrunk : whole)};
    set_centering(memory, centering);
    conclude(args, memory, inputs, found, true);
}

#endif
