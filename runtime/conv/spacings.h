/* How a window with any stride and dilation slides by one register along an axis. Targets that are
 * `targets` apart meet sources that are `sources` apart, and so do taps that are `taps` apart. */
#ifndef KILN_CONV_SPACINGS_H
#define KILN_CONV_SPACINGS_H

#include "conv/args.h"
#include "core/arithmetic.h"

typedef struct kiln_spacings {
    int64_t targets, sources, taps;
} kiln_spacings;

/* The targets are the axis's outputs, or in a data gradient its inputs. */
static inline kiln_spacings kiln_find_spacings(const kiln_conv_axis *axis, bool is_transposed) {
    const int64_t common = kiln_gcd(axis->stride, axis->dilation);
    const int64_t outputs = kiln_max(axis->dilation / common, 1);
    const int64_t inputs = outputs * axis->stride;
    return (kiln_spacings){
        .targets = is_transposed ? inputs : outputs,
        .sources = is_transposed ? outputs : inputs,
        .taps = axis->stride / common,
    };
}

#endif
