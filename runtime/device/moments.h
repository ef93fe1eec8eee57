/* The mean and the variance of any finite values, from plain sums.
 *
 * Values are summed under a *centering*, as d = x * shrink - center. The sums of d and d * d give
 * the variance without cancellation if the center is near the mean, and without overflow if d is
 * small enough. A guess nearly always does, and the sums themselves show when it did not: the
 * centering is then mended, and the values are summed again. Parts that were summed apart, each in
 * a centering of its own, are merged as moments: see parts.h. */
#ifndef KILN_DEVICE_MOMENTS_H
#define KILN_DEVICE_MOMENTS_H

#include "device/sums.h"

/* Makes the sum of 2^45 squares of the largest numbers finite. Numbers that overflowed without it
 * are so large that the squares of their differences do not vanish with it. */
#define KILN_SHRINK KILN_BY_REAL(0x1p-88F, 0x1p-544)

/* One mend for overflow, one for a far center, and one that makes a constant's center exact. */
enum { KILN_MOST_MENDS = 3 };

typedef struct kiln_centering {
    real shrink; /* 1 or KILN_SHRINK */
    real center;
} kiln_centering;

KILN_DEVICE real kiln_centered(kiln_centering centering, real x) {
    return kiln_fma(x, centering.shrink, -centering.center);
}

/* The centering for results, in which no finite x overflows: d = (x - mean) / 2. */
KILN_DEVICE kiln_centering kiln_halving(real mean) {
    const kiln_centering centering = {(real)0.5, mean * (real)0.5};
    return centering;
}

/* Given the means of d and of d * d, mends a centering that overflowed or whose center was two
 * deviations out, and says whether it did. Sums that hold a NaN or an infinity are mended once, in
 * vain. */
KILN_DEVICE bool kiln_mend_centering(kiln_centering *centering, real mean_d, real mean_square) {
    if (!kiln_is_finite(mean_square)) {
        const kiln_centering shrunk = {KILN_SHRINK, 0};
        const bool is_new = centering->shrink == 1;
        if (is_new) {
            *centering = shrunk;
        }
        return is_new;
    }
    const real center = centering->center + mean_d;
    const bool moves = mean_d * mean_d >= (real)0.8 * mean_square && center != centering->center;
    centering->center = moves ? center : centering->center;
    return moves;
}

KILN_DEVICE real kiln_variance_of(real mean_d, real mean_square) {
    const real variance = kiln_fma(-mean_d, mean_d, mean_square);
    return variance < 0 ? 0 : variance;
}

/* The deviation is the root of the biased variance, which f64 data's own type may not hold. */
typedef struct kiln_moments {
    double count, mean, deviation;
} kiln_moments;

KILN_DEVICE kiln_moments kiln_moments_of(kiln_centering centering, double count, real mean_d,
                                         real mean_square) {
    const double grow = centering.shrink == 1 ? 1 : 1 / (double)KILN_SHRINK;
    const kiln_moments moments = {count, ((double)centering.center + mean_d) * grow,
                                  kiln_sqrt(kiln_variance_of(mean_d, mean_square)) * grow};
    return moments;
}

#endif
