/* Sums between blocks. The blocks that share a sum are a *team*, and what one of them has added up
 * is its *part*. Each hands its part in, and whoever needs the whole merges all of them, in an
 * order that depends on the arguments alone. A team meets
 *
 *     in one block       if it is that block;
 *     in a cluster       where each block gets all parts in its shared memory, so that all get the
 *                        same bits and none has to outlive another;
 *     in the workspace   between two kernels, or within one by the counters of device/team.h.
 *
 * A part is plain sums or, where each block has its own center, moments. */
#ifndef KILN_DEVICE_PARTS_H
#define KILN_DEVICE_PARTS_H

#include "device/moments.h"
#include "platform/cluster.h"
#include "platform/masked_load.h"
#include "platform/split_copy.h"

typedef enum kiln_scope { KILN_IN_BLOCK, KILN_IN_CLUSTER, KILN_IN_WORKSPACE } kiln_scope;

/* A team may meet several times, in turns that count from 0. Even and odd turns need a place each
 * for their parts, and a block must pass a barrier between merging and its next turn. */
typedef struct kiln_meeting {
    kiln_scope scope;
    int members;
    kiln_inbox *inboxes; /* two, in shared memory */
} kiln_meeting;

/* The whole team calls this first, best while its loads are on their way. */
KILN_DEVICE void kiln_open_meeting(kiln_meeting meeting) {
    if (meeting.scope == KILN_IN_CLUSTER) {
        if (threadIdx.x < 2) {
            kiln_create_inbox(&meeting.inboxes[threadIdx.x]);
        }
        kiln_cluster_rendezvous();
    }
}

/* Sends a part of `bytes`, a constant multiple of 8, to `where` in every `step`th block of a
 * cluster from `rank` on. Threads that have the same part can so share the work. */
KILN_DEVICE void kiln_send_part(kiln_meeting meeting, int turn, void *where, const void *part,
                                int bytes, int rank, int step) {
    KILN_UNROLL_BY(1)
    for (; rank < meeting.members; rank += step) {
        KILN_UNROLL
        for (int at = 0; at < bytes; at += 8) {
            uint32_t words[2];
            memcpy(words, (const char *)part + at, 8);
            kiln_send_to_peer((char *)where + at, rank, words, 8, &meeting.inboxes[turn & 1]);
        }
    }
}

/* One thread leaves a part of up to 32 bytes at `where`, in any scope. */
KILN_DEVICE void kiln_hand_in(kiln_meeting meeting, int turn, void *where, const void *part,
                              int bytes) {
    uint32_t words[8];
    memcpy(words, part, bytes);
    if (meeting.scope == KILN_IN_CLUSTER) {
        kiln_send_part(meeting, turn, where, words, bytes, 0, 1);
        return;
    }
    KILN_UNROLL
    for (int at = 0; at < bytes; at += 8) {
        if (meeting.scope == KILN_IN_BLOCK) {
            kiln_store_shared((char *)where + at, &words[at / 4], 8);
        } else {
            kiln_store((char *)where + at, &words[at / 4], 8, KILN_KEEP);
        }
    }
}

/* The whole team waits until it can merge. Each member has handed in `bytes` in all. */
KILN_DEVICE void kiln_await_parts(kiln_meeting meeting, int turn, int bytes) {
    if (meeting.scope == KILN_IN_CLUSTER) {
        kiln_await_inbox(&meeting.inboxes[turn & 1], bytes * meeting.members, turn / 2);
    } else if (meeting.scope == KILN_IN_BLOCK) {
        kiln_block_barrier();
    }
}

/* `count` rows, `pitch` numbers apart. */
typedef struct kiln_parts {
    const void *first;
    int64_t count, pitch;
    bool is_f64; /* or else f32; a constant */
    bool is_in_shared;
} kiln_parts;

enum { KILN_PARTS_IN_FLIGHT = 9 };                                   /* the greatest `batch` */
enum { KILN_FEW_PARTS = KILN_COPY_BATCH > 2 ? KILN_COPY_BATCH : 2 }; /* and the least that pays */

/* A lane's way down some columns of the parts, to every `step`th row. */
typedef struct kiln_descent {
    const char *address;
    int64_t left; /* rows, from there to the end */
    int step;
} kiln_descent;

KILN_DEVICE kiln_descent kiln_descend(kiln_parts parts, int column, int row, int step) {
    const int64_t offset = (row * parts.pitch + column) * (parts.is_f64 ? 8 : 4);
    const kiln_descent way = {(const char *)parts.first + offset, parts.count - row, step};
    return way;
}

/* Takes `width` numbers, aligned to the largest access that divides them, from each of the next
 * `batch` rows, and zeros past the last. A whole team waits for this, so all the loads are in
 * flight at once. */
KILN_DEVICE void kiln_load_batch(uint32_t words[][8], int width, kiln_parts parts,
                                 kiln_descent *way, int batch) {
    const int size = parts.is_f64 ? 8 : 4;
    const int access = kiln_least(width * size & -(width * size), 16);
    const int reach = way->left < INT32_MAX ? (int)way->left : INT32_MAX;
    const char *first = way->address;
    KILN_UNROLL
    for (int turn = 0; turn < batch; turn++, way->address += parts.pitch * way->step * size) {
        const bool is_there = turn * way->step < reach;
        memset(words[turn], 0, sizeof words[turn]);
        KILN_UNROLL
        for (int at = 0; at < width * size; at += access) {
            /* On AMD a branch around a load costs more than loading the first row again. */
            if (is_there || KILN_COPIES_WAIT) {
                kiln_load(&words[turn][at / 4], (is_there ? way->address : first) + at, access,
                          parts.is_in_shared ? KILN_IN_SHARED : KILN_KEEP);
            }
        }
    }
    kiln_start_loads();
    KILN_UNROLL
    for (int turn = 1; turn < batch && KILN_COPIES_WAIT; turn++) {
        if (turn * way->step >= reach) {
            memset(words[turn], 0, sizeof words[turn]);
        }
    }
    way->left -= (int64_t)batch * way->step;
}

/* One batch of kiln_add_parts, in the parts' own type, since most chips are slow in double. */
KILN_DEVICE real kiln_add_batch(uint32_t words[][8], int batch, int sum, bool is_f64) {
    float in_f32 = kiln_get_f32(words[0], sum);
    double in_f64 = kiln_get_f64(words[0], sum);
    KILN_UNROLL
    for (int turn = 1; turn < batch; turn++) {
        in_f32 += kiln_get_f32(words[turn], sum);
        in_f64 += kiln_get_f64(words[turn], sum);
    }
    return is_f64 ? (real)in_f64 : (real)in_f32;
}

KILN_DEVICE void kiln_add_parts(real *sums, int width, kiln_parts parts, kiln_descent way,
                                int batch) {
    memset(sums, 0, width * sizeof(real));
    KILN_UNROLL_BY(1)
    while (way.left > 0) {
        uint32_t words[KILN_PARTS_IN_FLIGHT][8] = {{0}};
        kiln_load_batch(words, width, parts, &way, batch);
        KILN_UNROLL
        for (int sum = 0; sum < width; sum++) {
            sums[sum] += kiln_add_batch(words, batch, sum, parts.is_f64);
        }
    }
}

/* Merges parts of `width` sums. Each aligned group of `lanes` lanes shares one merge and gets its
 * result. Unless that is 1 the whole wave must call it, with a count of 0 for nothing to merge. */
KILN_DEVICE void kiln_merge_sums(real *sums, int width, kiln_parts parts, int lanes, int batch) {
    kiln_add_parts(sums, width, parts, kiln_descend(parts, 0, kiln_lane() & (lanes - 1), lanes),
                   batch);
    if (lanes > 1) {
        kiln_wave_sums(sums, width, lanes);
    }
}

/* A whole team's moments. The variance is that of x * shrink, and a `real` holds it. */
typedef struct kiln_spread {
    double mean, variance;
    real shrink;
} kiln_spread;

KILN_DEVICE kiln_spread kiln_merge_shrunk(kiln_parts parts, double share, int lanes, int batch,
                                          double shrink) {
    enum { OF_D, OF_SQUARES, WIDTH };
    const double center = parts.count > 0 ? ((const kiln_moments *)parts.first)->mean * shrink : 0;
    kiln_descent way = kiln_descend(parts, 0, kiln_lane() & (lanes - 1), lanes);
    double sums[WIDTH] = {0, 0};
    KILN_UNROLL_BY(1)
    while (way.left > 0) {
        uint32_t words[KILN_PARTS_IN_FLIGHT][8];
        kiln_load_batch(words, sizeof(kiln_moments) / sizeof(double), parts, &way, batch);
        KILN_UNROLL
        for (int turn = 0; turn < batch; turn++) {
            kiln_moments part;
            memcpy(&part, words[turn], sizeof part);
            const double d = part.mean * shrink - center;
            const double deviation = part.deviation * shrink;
            sums[OF_D] += part.count * d;
            sums[OF_SQUARES] += part.count * d * d + part.count * deviation * deviation;
        }
    }
    kiln_wave_sums_f64(sums, WIDTH, lanes);
    const double mean_d = sums[OF_D] * share;
    const double variance = sums[OF_SQUARES] * share - mean_d * mean_d;
    const kiln_spread merged = {(center + mean_d) * (shrink == 1 ? 1 : 1 / (double)KILN_SHRINK),
                                variance < 0 ? 0 : variance, (real)shrink};
    return merged;
}

/* As kiln_merge_sums, for parts that are kiln_moments, of which the first is among the largest.
 * `share` is that of one value in the whole. Only f64 data can overflow, and be merged again. */
KILN_DEVICE kiln_spread kiln_merge_moments(kiln_parts parts, double share, int lanes, int batch) {
    kiln_spread merged = kiln_merge_shrunk(parts, share, lanes, batch, 1);
    const bool is_huge = !(merged.variance <= KILN_BY_REAL(0x1p120, 0x1p960));
    if (sizeof(real) == sizeof(double) && kiln_any_in_wave(is_huge)) {
        return kiln_merge_shrunk(parts, share, lanes, batch, is_huge ? KILN_SHRINK : 1);
    }
    merged.shrink = is_huge ? KILN_SHRINK : 1;
    merged.variance = merged.variance * merged.shrink * merged.shrink;
    return merged;
}

/* How a block of `threads` shares the merge of long parts. Its first `across * down` threads each
 * take `width` neighbours in every `down`th part. `width` and `batch` are constants. */
typedef struct kiln_mergers {
    int threads, across, down;
    int width, batch;
} kiln_mergers;

/* Merges the parts' first `columns` sums into `totals`. `scratch` is shared memory for `width`
 * numbers of each merger. It ends with a barrier. */
KILN_DEVICE void kiln_merge_rows(real *totals, int columns, kiln_parts parts, kiln_mergers mergers,
                                 real *scratch) {
    const int row = kiln_small_quotient((int)threadIdx.x, mergers.across);
    const int column = ((int)threadIdx.x - row * mergers.across) * mergers.width;
    if (row < mergers.down && column < columns) {
        real sums[KILN_MOST_SUMS];
        kiln_add_parts(sums, mergers.width, parts, kiln_descend(parts, column, row, mergers.down),
                       mergers.batch);
        kiln_store_reals(&scratch[threadIdx.x * mergers.width], sums, mergers.width);
    }
    const kiln_column first = {scratch, mergers.down, mergers.across * mergers.width};
    kiln_block_barrier();
    kiln_fold_table(totals, columns, first, 1, mergers.threads);
    kiln_block_barrier();
}

#endif
