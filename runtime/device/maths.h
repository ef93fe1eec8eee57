/* What the catalog's functions need besides <math.h>.
 *
 * The fast forms are for results of 16 bits, whose rounding is 2^-11 at best. Each platform's
 * maths_primitives.h supplies:
 *
 * kiln_fast_exp2(x), kiln_fast_reciprocal(x)   to 2 ulp; numbers below the normal range count as 0
 * kiln_maximumf(a, b), kiln_minimumf(a, b)     NaN if either is */
#ifndef KILN_DEVICE_MATHS_H
#define KILN_DEVICE_MATHS_H

#include "platform/kernel.h"

#include "maths_primitives.h"

KILN_DEVICE double kiln_maximum(double a, double b) {
    return a > b || a != a ? a : b;
}

KILN_DEVICE double kiln_minimum(double a, double b) {
    return a < b || a != a ? a : b;
}

/* The relative error grows with the argument, to 2^-20 where f16 underflows. */
KILN_DEVICE float kiln_fast_exp(float x) {
    return kiln_fast_exp2(1.44269504F * x);
}

KILN_DEVICE float kiln_fast_sigmoid(float x) {
    return kiln_fast_reciprocal(1 + kiln_fast_exp(-x));
}

/* The logarithm of the nearer tail is almost a parabola. This minimax fit gives the tail to 2^-16
 * of itself plus 2^-24, and falls steadily beyond, so that the far tail is 0. */
KILN_DEVICE float kiln_fast_normal_cdf(float x) {
    const float distance = fabsf(x);
    float logarithm = -0.000445858937F;
    logarithm = fmaf(logarithm, distance, 0.00691044856F);
    logarithm = fmaf(logarithm, distance, -0.0514890331F);
    logarithm = fmaf(logarithm, distance, -0.460165764F);
    logarithm = fmaf(logarithm, distance, -1.15085499F);
    const float tail = kiln_fast_exp2(fmaf(logarithm, distance, -1));
    return x < 0 ? tail : 1 - tail;
}

#endif
