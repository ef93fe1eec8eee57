/* A block adds up the columns of a table in shared memory. 2^bits lanes of one wave share a column,
 * and take its rows in turn. Neighbouring lanes have neighbouring columns, so that they read
 * different banks. */
#ifndef KILN_NORM_FOLDS_H
#define KILN_NORM_FOLDS_H

#include "device/sums.h"

enum { KILN_WAVE_BITS = KILN_WAVE_SIZE == 64 ? 6 : 5 };

typedef struct kiln_fold {
    int bits;
    int waves_first_column, column, first_row;
} kiln_fold;

KILN_DEVICE kiln_fold kiln_open_fold(int bits) {
    const int first = (int)(threadIdx.x / KILN_WAVE_SIZE) << (KILN_WAVE_BITS - bits);
    const kiln_fold fold = {bits, first, first + (kiln_lane() & ((KILN_WAVE_SIZE >> bits) - 1)),
                            kiln_lane() >> (KILN_WAVE_BITS - bits)};
    return fold;
}

/* The column is `width` numbers wide, a constant, and aligned to that. Its rows are `pitch` numbers
 * apart. The whole wave must call it, and each lane gets its column's sums. */
KILN_DEVICE void kiln_fold_column(real *sums, int width, kiln_fold fold, const real *top, int rows,
                                  int pitch) {
    enum { BATCH = 4 };
    const int stride = (int)kiln_hold((uint32_t)pitch << fold.bits);
    const real *next = top + fold.first_row * pitch;
    KILN_UNROLL
    for (int sum = 0; sum < width; sum++) {
        sums[sum] = 0;
    }
    KILN_UNROLL_BY(1)
    for (int left = (rows - fold.first_row + (1 << fold.bits) - 1) >> fold.bits; left > 0;
         left -= BATCH, next += BATCH * stride) {
        real batch[BATCH][KILN_MOST_SUMS] = {{0}};
        KILN_UNROLL
        for (int turn = 0; turn < BATCH; turn++) {
            if (turn < left) {
                kiln_load_reals(batch[turn], next + turn * stride, width);
            }
        }
        KILN_UNROLL
        for (int sum = 0; sum < width; sum++) {
            sums[sum] += (batch[0][sum] + batch[1][sum]) + (batch[2][sum] + batch[3][sum]);
        }
    }
    KILN_UNROLL
    for (int round = 0; round < KILN_WAVE_BITS; round++) {
        if (round >= fold.bits) {
            break;
        }
        KILN_UNROLL
        for (int sum = 0; sum < width; sum++) {
            sums[sum] += KILN_BY_REAL(kiln_shuffle_xor_f32,
                                      kiln_shuffle_xor_f64)(sums[sum], KILN_WAVE_SIZE / 2 >> round);
        }
    }
}

#endif
