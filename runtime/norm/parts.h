/* Merges the parts of a group, wherever they lie. Each aligned set of `lanes` lanes, a power of
 * two, shares one merge and gets its result. The whole wave must call these, with a count of 0
 * where there is nothing to merge. A lane has `batch` parts on their way at once: a constant, up to
 * KILN_NORM_PART_BATCH. */
#ifndef KILN_NORM_PARTS_H
#define KILN_NORM_PARTS_H

#include "device/parts.h"
#include "norm/args.h"

static_assert(sizeof(kiln_moments) == KILN_NORM_PART_BYTES,
              "the host reserves this much for a part");

/* Loads a lane's next parts into the array `own`, all at once. Past the last, the first is
 * repeated. */
#define KILN_LOAD_PARTS(own, parts, first, count, lanes, batch)                                    \
    KILN_UNROLL                                                                                    \
    for (int turn = 0; turn < (batch); turn++) {                                                   \
        (own)[turn] =                                                                              \
            (parts)[(first) + turn * (lanes) < (count) ? (first) + turn * (lanes) : (first)];      \
    }                                                                                              \
    kiln_start_loads()

KILN_DEVICE void kiln_merge_gradient_sums(real sums[2], const kiln_norm_gradient_sums *parts,
                                          int count, int lanes, int batch) {
    kiln_norm_gradient_sums own = {0, 0};
    KILN_UNROLL_BY(1)
    for (int first = kiln_lane() & (lanes - 1); first < count; first += batch * lanes) {
        kiln_norm_gradient_sums loaded[KILN_NORM_PART_BATCH];
        KILN_LOAD_PARTS(loaded, parts, first, count, lanes, batch);
        KILN_UNROLL
        for (int turn = 0; turn < batch; turn++) {
            own.plain += first + turn * lanes < count ? loaded[turn].plain : 0;
            own.weighted += first + turn * lanes < count ? loaded[turn].weighted : 0;
        }
    }
    sums[0] = (real)own.plain;
    sums[1] = (real)own.weighted;
    kiln_wave_sums(sums, 2, lanes);
}

/* What keeps the squares of a merge finite. Only f64 data can need it. */
KILN_DEVICE double kiln_merge_shrink(const kiln_moments *parts, int count, int lanes, int batch) {
    if (sizeof(real) < sizeof(double)) {
        return 1;
    }
    float huge_parts = 0;
    KILN_UNROLL_BY(1)
    for (int first = kiln_lane() & (lanes - 1); first < count; first += batch * lanes) {
        kiln_moments loaded[KILN_NORM_PART_BATCH];
        KILN_LOAD_PARTS(loaded, parts, first, count, lanes, batch);
        KILN_UNROLL
        for (int turn = 0; turn < batch; turn++) {
            huge_parts +=
                fabs(loaded[turn].mean) > 0x1p480 || loaded[turn].deviation > 0x1p480 ? 1.0F : 0.0F;
        }
    }
    return kiln_wave_sum_f32(huge_parts, lanes) > 0 ? KILN_SHRINK : 1;
}

/* A whole group's. The variance is that of x * shrink, and a `real` holds it. */
typedef struct kiln_spread {
    double mean, variance;
    real shrink;
} kiln_spread;

/* `share` is that of one value in the group. The first part must be among the largest. */
KILN_DEVICE kiln_spread kiln_merge_spread(const kiln_moments *parts, int count, double share,
                                          int lanes, int batch) {
    enum { OF_D, OF_SQUARES, WIDTH };
    const double shrink = kiln_merge_shrink(parts, count, lanes, batch);
    const double center = count > 0 ? parts[0].mean * shrink : 0;
    double sums[WIDTH] = {0, 0};
    KILN_UNROLL_BY(1)
    for (int first = kiln_lane() & (lanes - 1); first < count; first += batch * lanes) {
        kiln_moments loaded[KILN_NORM_PART_BATCH];
        KILN_LOAD_PARTS(loaded, parts, first, count, lanes, batch);
        KILN_UNROLL
        for (int turn = 0; turn < batch; turn++) {
            const bool is_there = first + turn * lanes < count;
            const kiln_moments part = loaded[turn];
            const double d = is_there ? part.mean * shrink - center : 0;
            const double deviation = is_there ? part.deviation * shrink : 0;
            sums[OF_D] += part.count * d;
            sums[OF_SQUARES] += part.count * (d * d + deviation * deviation);
        }
    }
    kiln_wave_sums_f64(sums, WIDTH, lanes);
    const double mean_d = sums[OF_D] * share;
    const double variance = sums[OF_SQUARES] * share - mean_d * mean_d;
    const double narrowing = sizeof(real) < sizeof(double) && variance > 0x1p120 ? KILN_SHRINK : 1;
    const kiln_spread merged = {(center + mean_d) * (shrink == 1 ? 1 : 1 / (double)KILN_SHRINK),
                                variance < 0 ? 0 : variance * narrowing * narrowing,
                                (real)(shrink * narrowing)};
    return merged;
}

#endif
