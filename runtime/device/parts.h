/* Sums between blocks. The blocks that share a sum are a *team*, and what one of them has added up
 * is its *part*. Each hands its part in, and whoever needs the whole merges all of them, in an
 * order that depends on the arguments alone. A team meets
 *
 *     in one block       if it is that block;
 *     in a cluster       where each block gets all parts in its shared memory, so that all get the
 *                        same bits and none has to outlive another;
 *     in the workspace   between two kernels, or within one by the counters of device/team.h.
 *
 * These parts are plain sums. norm/parts.h merges moments, where each block has its own center. */
#ifndef KILN_DEVICE_PARTS_H
#define KILN_DEVICE_PARTS_H

#include "device/moments.h"
#include "platform/cluster.h"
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

/* One thread leaves a part of `bytes`, a constant multiple of 8 up to 32, at `where`. */
KILN_DEVICE void kiln_hand_in(kiln_meeting meeting, int turn, void *where, const void *part,
                              int bytes) {
    uint32_t words[8];
    memcpy(words, part, bytes);
    if (meeting.scope != KILN_IN_CLUSTER) {
        KILN_UNROLL
        for (int at = 0; at < bytes; at += 8) {
            if (meeting.scope == KILN_IN_BLOCK) {
                kiln_store_shared((char *)where + at, &words[at / 4], 8);
            } else {
                kiln_store((char *)where + at, &words[at / 4], 8, KILN_KEEP);
            }
        }
        return;
    }
    KILN_UNROLL_BY(2)
    for (int rank = 0; rank < meeting.members; rank++) {
        KILN_UNROLL
        for (int at = 0; at < bytes; at += 8) {
            kiln_send_to_peer((char *)where + at, rank, &words[at / 4], 8,
                              &meeting.inboxes[turn & 1]);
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

/* Plain parts: `count` rows of sums, `pitch` numbers apart. The flags are constants. */
typedef struct kiln_parts {
    const void *first;
    int64_t count, pitch;
    bool is_f64; /* or else f32 */
    bool is_in_shared;
} kiln_parts;

enum { KILN_PARTS_IN_FLIGHT = 9 };                                   /* the greatest `batch` */
enum { KILN_FEW_PARTS = KILN_COPY_BATCH > 2 ? KILN_COPY_BATCH : 2 }; /* and the least that pays */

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

/* Adds `width` neighbours from `column` on, which are aligned to their size, in every `step`th row
 * from `row`. A whole team waits for this, so the loads of `batch` rows are in flight at once. */
KILN_DEVICE void kiln_add_parts(real *sums, int width, kiln_parts parts, int column, int row,
                                int step, int batch) {
    const int size = parts.is_f64 ? 8 : 4;
    const int64_t stride = parts.pitch * step * size;
    const char *address = (const char *)parts.first + (row * parts.pitch + column) * size;
    KILN_UNROLL_BY(1)
    for (int64_t left = parts.count - row; left > 0; left -= (int64_t)batch * step) {
        const int reach = left < INT32_MAX ? (int)left : INT32_MAX;
        uint32_t words[KILN_PARTS_IN_FLIGHT][8] = {{0}};
        KILN_UNROLL
        for (int turn = 0; turn < batch; turn++, address += stride) {
            KILN_UNROLL
            for (int at = 0; at < width * size; at += 16) {
                if (turn * step < reach) {
                    kiln_load(&words[turn][at / 4], address + at, kiln_least(width * size, 16),
                              parts.is_in_shared ? KILN_IN_SHARED : KILN_KEEP);
                }
            }
        }
        KILN_UNROLL
        for (int sum = 0; sum < width; sum++) {
            sums[sum] += kiln_add_batch(words, batch, sum, parts.is_f64);
        }
    }
}

/* Merges parts of `width` sums. Each aligned group of `lanes` lanes shares one merge and gets its
 * result. Unless that is 1 the whole wave must call it, with a count of 0 for nothing to merge. */
KILN_DEVICE void kiln_merge_sums(real *sums, int width, kiln_parts parts, int lanes) {
    KILN_UNROLL
    for (int sum = 0; sum < width; sum++) {
        sums[sum] = 0;
    }
    kiln_add_parts(sums, width, parts, 0, kiln_lane() & (lanes - 1), lanes, 4);
    if (lanes > 1) {
        kiln_wave_sums(sums, width, lanes);
    }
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
        real sums[KILN_MOST_SUMS] = {0};
        kiln_add_parts(sums, mergers.width, parts, column, row, mergers.down, mergers.batch);
        kiln_store_reals(&scratch[threadIdx.x * mergers.width], sums, mergers.width);
    }
    const kiln_table table = {columns, 1, mergers.down, mergers.across * mergers.width, false};
    kiln_block_barrier();
    kiln_add_up(totals, scratch, 1, table, mergers.threads);
    kiln_block_barrier();
}

#endif
