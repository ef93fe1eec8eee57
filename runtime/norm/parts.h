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
    kiln_norm_gradient_sums total = {0, 0};
    KILN_UNROLL_BY(2)
    for (int part = kiln_lane() & (lanes - 1); part < count; part += lanes) {
        total.plain += parts[part].plain;
        total.weighted += parts[part].weighted;
    }
    total.plain = kiln_wave_sum_f64(total.plain, lanes);
    total.weighted = kiln_wave_sum_f64(total.weighted, lanes);
    return total;
}

#endif
