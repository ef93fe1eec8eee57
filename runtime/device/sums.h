/* Sums over a wave, over a block, and down a table in shared memory. Each adds in an order that
 * depends on its arguments alone, so the same input gives the same bits. Where a function takes
 * `width`, a constant, it adds up that many sums side by side. */
#ifndef KILN_DEVICE_SUMS_H
#define KILN_DEVICE_SUMS_H

#include "device/index.h"
#include "device/maths.h"
#include "device/real.h"
#include "platform/vote.h"

enum { KILN_MOST_SUMS = 4 }; /* the greatest `width`, but for a fold's */
enum { KILN_WAVE_BITS = KILN_WAVE_SIZE == 64 ? 6 : 5 };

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

/* In a *fold*, a wave adds up columns. Neighbouring lanes have neighbouring columns, 2^column_bits
 * of them, and the lanes that have the same column take its rows in turn. */
typedef struct kiln_fold {
    int column_bits;
    int waves_first_column, column, first_row;
} kiln_fold;

/* Each wave of the block has columns of its own, and 2^row_bits lanes for each. */
KILN_DEVICE kiln_fold kiln_open_fold(int row_bits) {
    const int bits = KILN_WAVE_BITS - row_bits;
    const int first = (int)(threadIdx.x / KILN_WAVE_SIZE) << bits;
    const kiln_fold fold = {bits, first, first + (kiln_lane() & ((1 << bits) - 1)),
                            kiln_lane() >> bits};
    return fold;
}

/* Replaces `sums` with their column's totals over each aligned group of `lanes` lanes. The whole
 * wave must call it. */
KILN_DEVICE void kiln_fold_lanes(real *sums, int width, int column_bits, int lanes) {
    KILN_UNROLL_BY(1)
    for (int distance = 1 << column_bits; distance < lanes; distance *= 2) {
        KILN_UNROLL
        for (int sum = 0; sum < width; sum++) {
            sums[sum] +=
                KILN_BY_REAL(kiln_shuffle_xor_f32, kiln_shuffle_xor_f64)(sums[sum], distance);
        }
    }
}

/* A column in shared memory, which is aligned to its width. Its rows are `pitch` numbers apart. */
typedef struct kiln_column {
    const real *top;
    int rows, pitch;
} kiln_column;

enum { KILN_WIDEST_FOLD = 16, KILN_FOLD_BATCH = 4 }; /* the greatest `width` and `batch` */

/* Gives each lane its column's sums. The loads of `batch` rows, a constant, are in flight at once.
 * The whole wave must call it. */
KILN_DEVICE void kiln_fold_column(real *sums, int width, int column_bits, kiln_column column,
                                  int batch) {
    const int step = KILN_WAVE_SIZE >> column_bits;
    const int first_row = kiln_lane() >> column_bits;
    /* Batches take the fewest registers with a running address, and single rows without. */
    const int stride = batch > 1 ? (int)kiln_hold((uint32_t)(column.pitch * step)) : 0;
    const real *next = column.top + first_row * column.pitch;
    memset(sums, 0, width * sizeof(real));
    KILN_UNROLL_BY(1)
    for (int row = first_row; row < column.rows; row += batch * step, next += batch * stride) {
        const real *first = batch > 1 ? next : &column.top[row * column.pitch];
        real rows[KILN_FOLD_BATCH][KILN_WIDEST_FOLD];
        KILN_UNROLL
        for (int turn = 0; turn < batch; turn++) {
            memset(rows[turn], 0, width * sizeof(real));
            if (row + turn * step < column.rows) {
                kiln_load_reals(rows[turn], first + turn * stride, width);
            }
        }
        KILN_UNROLL
        for (int sum = 0; sum < width; sum++) {
            real total = rows[0][sum];
            KILN_UNROLL
            for (int turn = 1; turn < batch; turn++) {
                total += rows[turn][sum];
            }
            sums[sum] += total;
        }
    }
    kiln_fold_lanes(sums, width, column_bits, KILN_WAVE_SIZE);
}

/* A block of `threads` adds up `count` columns of single numbers, which start `spacing` apart. As
 * many lanes as can be spared share each, unless the block is only part of a wave. The barriers
 * before and after are the caller's. */
KILN_DEVICE void kiln_fold_table(real *totals, int count, kiln_column first, int spacing,
                                 int threads) {
    const int bits =
        threads < KILN_WAVE_SIZE ? 0 : kiln_spare_lane_bits(count, first.rows, threads);
    const kiln_fold fold = kiln_open_fold(bits);
    KILN_UNROLL_BY(1)
    for (int done = 0; done + fold.waves_first_column < count; done += threads >> bits) {
        const int own = done + fold.column;
        const kiln_column column = {first.top + own * spacing, own < count ? first.rows : 0,
                                    first.pitch};
        real total;
        kiln_fold_column(&total, 1, fold.column_bits, column, KILN_FOLD_BATCH);
        if (fold.first_row == 0 && own < count) {
            totals[own] = total;
        }
    }
}

#endif
