/* The error of a sum on matrix cores. Kernels cut it into chains, and add those in plain f32. */
#ifndef KILN_REFERENCE_CHAINS_H
#define KILN_REFERENCE_CHAINS_H

#include <kiln/reference/base.h>

enum { KILN_REFERENCE_LONGEST_CHAIN = 8192 };

/* For `count` products whose absolute values add up to at most `magnitude`, which is not 0.
 *
 * Matrix cores truncate where they add, so a chain's errors do not cancel: each step of 8 or 16
 * products loses about one rounding of the running sum, toward zero. Over all chains that sum
 * wanders by about magnitude / sqrt(count) on its way to `sum`. Each product is truncated too,
 * which tells only as far as the products agree in sign.
 *
 * Ordinary rounding then counts for the longer of a chain and the row of chains. */
static inline double kiln_reference_chains_bound(double count, double sum, double magnitude) {
    const double chain = fmin(count, KILN_REFERENCE_LONGEST_CHAIN);
    const double wandering = magnitude / sqrt(count);
    const double agreement = fabs(sum) / magnitude;
    const double truncation = kiln_reference_roundoff(KILN_F32) * chain *
                              (wandering / 4 + fabs(sum) * (0.0625 + agreement / 2));
    const double longest = fmax(chain, count / chain);
    return truncation + kiln_reference_sum_bound(KILN_F32, longest, sum, wandering * sqrt(longest));
}

#endif
