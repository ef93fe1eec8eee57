/* Device code for the parts of a backward pass, as device/moments.h is for those of a forward one.
 */
#ifndef KILN_NORM_PARTS_H
#define KILN_NORM_PARTS_H

#include "device/parts.h"
#include "norm/args.h"

static_assert(sizeof(kiln_moments) == KILN_NORM_PART_BYTES,
              "the host reserves this much for a part");

/* Like kiln_merge_moments, for parts in shared memory. */
KILN_DEVICE kiln_norm_gradient_sums kiln_merge_gradient_sums(const kiln_norm_gradient_sums *parts,
                                                             int count, int lanes) {
    const kiln_parts rows = {parts, count, 2, true, true};
    real sums[2];
    kiln_merge_sums(sums, 2, rows, lanes);
    const kiln_norm_gradient_sums total = {sums[0], sums[1]};
    return total;
}

#endif
