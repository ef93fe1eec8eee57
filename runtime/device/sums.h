/* Sums over a wave and over a block. Each adds in an order that depends on its arguments alone, so
 * the same input gives the same bits. Where a function takes `width`, a constant, it adds up that
 * many sums side by side. */
#ifndef KILN_DEVICE_SUMS_H
#define KILN_DEVICE_SUMS_H

#include "device/index.h"
#include "device/maths.h"
#include "device/real.h"
#include "platform/vote.h"

enum { KILN_MOST_SUMS = 4 }; /* the greatest `width` */

/* `count` numbers in shared memory, a constant power of two, in accesses of up to 16 bytes. Their
 * address is aligned to one. */
KILN_DEVICE void kiln_load_reals(real *values, const real *shared, int count) {
    const int bytes = count * sizeof(real) < 16 ? count * (int)sizeof(real) : 16;
    KILN_UNROLL
    for (int first = 0; first < count; first += 16 / (int)sizeof(real)) {
        uint32_t words[4];
        kiln_load_shared(words, shared + first, bytes);
        memcpy(values + first, words, bytes);
    }
}

KILN_DEVICE void kiln_store_reals(real *shared, const real *values, int count) {
    const int bytes = count * sizeof(real) < 16 ? count * (int)sizeof(real) : 16;
    KILN_UNROLL
    for (int first = 0; first < count; first += 16 / (int)sizeof(real)) {
        uint32_t words[4];
        memcpy(words, values + first, bytes);
        kiln_store_shared(shared + first, words, bytes);
    }
}

/* Replaces `sums` with their totals over each aligned group of `lanes` lanes, a power of two. The
 * whole wave must call it. */
KILN_DEVICE void kiln_wave_sums(real *sums, int width, int lanes) {
    KILN_UNROLL
    for (int distance = KILN_WAVE_SIZE / 2; distance > 0; distance /= 2) {
        KILN_UNROLL
        for (int sum = 0; sum < width; sum++) {
            /* A shuffle that goes unused costs less than a branch around it. */
            const real other =
                KILN_BY_REAL(kiln_shuffle_xor_f32, kiln_shuffle_xor_f64)(sums[sum], distance);
            sums[sum] = distance < lanes ? sums[sum] + other : sums[sum];
        }
    }
}

/* Replaces `sums` with their totals over `waves` waves, among which this one is number `wave`.
 * `scratch` is their shared memory for `waves * width` numbers. The whole block must call it. There
 * is one barrier, so two calls in a row need a scratch each. */
KILN_DEVICE void kiln_sums_of_waves(real *sums, int width, int wave, int waves, real *scratch) {
    kiln_wave_sums(sums, width, KILN_WAVE_SIZE);
    KILN_UNROLL
    for (int sum = 0; sum < width; sum++) {
        if (kiln_lane() == 0) {
            scratch[wave * width + sum] = sums[sum];
        }
        sums[sum] = 0;
    }
    kiln_block_barrier();
    KILN_UNROLL_BY(2)
    for (int other = 0; other < waves; other++) {
        KILN_UNROLL
        for (int sum = 0; sum < width; sum++) {
            sums[sum] += scratch[other * width + sum];
        }
    }
}

/* The same over the whole block. */
KILN_DEVICE void kiln_block_sums(real *sums, int width, int waves, real *scratch) {
    kiln_sums_of_waves(sums, width, (int)(threadIdx.x / KILN_WAVE_SIZE), waves, scratch);
}

/* kiln_wave_sums in double, whatever `real` is. */
KILN_DEVICE void kiln_wave_sums_f64(double *sums, int width, int lanes) {
    KILN_UNROLL
    for (int distance = KILN_WAVE_SIZE / 2; distance > 0; distance /= 2) {
        if (distance < lanes) {
            KILN_UNROLL
            for (int sum = 0; sum < width; sum++) {
                sums[sum] += kiln_shuffle_xor_f64(sums[sum], distance);
            }
        }
    }
}

/* Rounded down, for a value from 1 to 2^24. */
KILN_DEVICE int kiln_log2(int value) {
    return (int)(kiln_f32_bits((float)value) >> 23) - 127;
}

/* Rounded down, for a dividend from 0 to 2^16 and a positive divisor. */
KILN_DEVICE int kiln_small_quotient(int dividend, int divisor) {
    return (int)(((float)dividend + 0.5F) * kiln_fast_reciprocal((float)divisor));
}

/* How many lanes can share each of `count` jobs of `entries` steps, as a power of two. */
KILN_DEVICE int kiln_spare_lane_bits(int count, int entries, int threads) {
    const int useful = kiln_log2(2 * kiln_least(entries > 1 ? entries : 1, KILN_WAVE_SIZE) - 1);
    const int spare = kiln_log2(threads) - kiln_log2(count > 1 ? 2 * count - 1 : 1);
    return spare > 0 ? kiln_least(spare, useful) : 0;
}

/* Entry e of total t is at t * pitch + e * entry_pitch, counted in units of `width` numbers. */
typedef struct kiln_table {
    int totals, pitch;
    int entries, entry_pitch;
    bool adds; /* to what the totals hold */
} kiln_table;

/* Adds every `step`th entry from `first`, a few at a time so that their loads overlap. */
KILN_DEVICE void kiln_add_entries(real *sums, const real *values, int width, int first, int entries,
                                  int step, int pitch) {
    enum { BATCH = 4 };
    KILN_UNROLL_BY(1)
    for (; first < entries; first += BATCH * step) {
        real batch[BATCH][KILN_MOST_SUMS] = {{0}};
        KILN_UNROLL
        for (int turn = 0; turn < BATCH; turn++) {
            const int entry = first + turn * step;
            KILN_UNROLL
            for (int sum = 0; sum < width; sum++) {
                batch[turn][sum] = entry < entries ? values[entry * pitch * width + sum] : 0;
            }
        }
        KILN_UNROLL
        for (int sum = 0; sum < width; sum++) {
            sums[sum] += (batch[0][sum] + batch[1][sum]) + (batch[2][sum] + batch[3][sum]);
        }
    }
}

/* A block of `threads` adds up a table into `totals`, [total][width]. As many lanes as can be
 * spared share each total. The barriers before and after are the caller's. */
KILN_DEVICE void kiln_add_up(real *totals, const real *values, int width, kiln_table table,
                             int threads) {
    const int lane_bits = kiln_spare_lane_bits(table.totals, table.entries, threads);
    const int lanes = 1 << lane_bits;
    const int lane = (int)threadIdx.x & (lanes - 1);
    const int waves_first = ((int)threadIdx.x - kiln_lane()) >> lane_bits;
    KILN_UNROLL_BY(1)
    for (int first = 0; first + waves_first < table.totals; first += threads >> lane_bits) {
        const int total = first + (int)(threadIdx.x >> lane_bits);
        const int entries = total < table.totals ? table.entries : 0;
        real sums[KILN_MOST_SUMS] = {0};
        kiln_add_entries(sums, &values[total * table.pitch * width], width, lane, entries, lanes,
                         table.entry_pitch);
        if (lanes > 1) {
            kiln_wave_sums(sums, width, lanes);
        }
        if (lane == 0 && total < table.totals) {
            KILN_UNROLL
            for (int sum = 0; sum < width; sum++) {
                real *place = &totals[total * width + sum];
                *place = table.adds ? *place + sums[sum] : sums[sum];
            }
        }
    }
}

#endif
