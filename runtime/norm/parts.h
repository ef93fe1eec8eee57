/* Device code for the parts of a backward pass, as device/moments.h is for those of a forward one.
 */
#ifndef KILN_NORM_PARTS_H
#define KILN_NORM_PARTS_H

#include "device/moments.h"
#include "norm/args.h"

static_assert(sizeof(kiln_moments) == KILN_NORM_PART_BYTES,
              "the host reserves this much for a part");

/* Like kiln_merge_moments. */
KILN_DEVICE kiln_norm_gradient_sums kiln_merge_gradient_sums(const kiln_norm_gradient_sums *parts,
                                                             int count, int lanes) {
    double sums[2] = {0, 0};
    KILN_UNROLL_BY(2)
    for (int part = kiln_lane() & (lanes - 1); part < count; part += lanes) {
        sums[0] += parts[part].plain;
        sums[1] += parts[part].weighted;
    }
    kiln_wave_sums_f64(sums, 2, lanes);
    const kiln_norm_gradient_sums total = {sums[0], sums[1]};
    return total;
}

#endif
