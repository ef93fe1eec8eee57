/* Sums over a block whose threads keep to their columns. Laid end to end, the threads' vectors are
 * a *tile*: some rows of a matrix, in which each channel has `inner` neighbouring columns. Each
 * element has its own sums, and these become the channels', in a fixed order. */
#ifndef KILN_DEVICE_COLUMNS_H
#define KILN_DEVICE_COLUMNS_H

#include "device/sums.h"

enum { KILN_MOST_VECTOR = 8 };

typedef struct kiln_tile {
    /* Constants. The scratch has room for `at_once` of the `width` sums of every element. */
    int vector, width, at_once;
    int threads;
    int rows, pitch;     /* in elements */
    int channels, inner; /* no more channels than threads */
    int drift; /* row r's first column is element r * drift % vector of its first vector */
    bool adds; /* to what the totals hold */
} kiln_tile;

KILN_DEVICE void kiln_set_totals(real *totals, const real *sums, int width, bool adds) {
    KILN_UNROLL
    for (int sum = 0; sum < width; sum++) {
        totals[sum] = adds ? totals[sum] + sums[sum] : sums[sum];
    }
}

/* Lanes that are `distance` apart have the same columns. Each hands the other half of the `held`
 * elements that it has left, so that all rounds together take one shuffle for each sum. */
KILN_DEVICE void kiln_trade_halves(real sums[][KILN_MOST_SUMS], int width, int held, int distance) {
    const bool is_upper = held > 1 && (kiln_lane() & distance) != 0;
    KILN_UNROLL
    for (int index = 0; index < KILN_MOST_VECTOR / 2 * width; index++) {
        if (index < (held + 1) / 2 * width) {
            const real lower = sums[index / width][index % width];
            const real upper = sums[index / width + held / 2][index % width];
            const real other = KILN_BY_REAL(kiln_shuffle_xor_f32, kiln_shuffle_xor_f64)(
                is_upper ? lower : upper, distance);
            sums[index / width][index % width] = (is_upper ? upper : lower) + other;
        }
    }
}

/* Where each wave holds whole rows, shuffles fold them into one. Scratch is [wave][column][sum]. */
KILN_DEVICE void kiln_add_up_narrow_tile(real *totals, real sums[][KILN_MOST_SUMS], kiln_tile tile,
                                         real *scratch) {
    int column = kiln_lane() * tile.vector & (tile.pitch - 1);
    int held = tile.vector;
    KILN_UNROLL
    for (int distance = KILN_WAVE_SIZE / 2; distance > 0; distance /= 2) {
        const int before = tile.vector * 2 * distance / KILN_WAVE_SIZE;
        if (distance * tile.vector >= tile.pitch) {
            kiln_trade_halves(sums, tile.width, before > 1 ? before : 1, distance);
            column += (kiln_lane() & distance) != 0 ? before / 2 : 0;
            held = before > 1 ? before / 2 : 1;
        }
    }
    column += (int)(threadIdx.x / KILN_WAVE_SIZE) * tile.pitch;
    KILN_UNROLL
    for (int element = 0; element < tile.vector; element++) {
        if (element < held) {
            kiln_store_reals(&scratch[(column + element) * tile.width], sums[element], tile.width);
        }
    }
    kiln_block_barrier();
    if ((int)threadIdx.x < tile.channels) {
        real whole[KILN_MOST_SUMS] = {0};
        KILN_UNROLL_BY(8)
        for (int wave = 0; wave < tile.threads / KILN_WAVE_SIZE; wave++) {
            real part[KILN_MOST_SUMS];
            kiln_load_reals(part, &scratch[(wave * tile.pitch + threadIdx.x) * tile.width],
                            tile.width);
            kiln_set_totals(whole, part, tile.width, true);
        }
        kiln_set_totals(&totals[threadIdx.x * tile.width], whole, tile.width, tile.adds);
    }
    kiln_block_barrier();
}

/* Scratch has a plane in the shape of the tile for each sum. Adds every `step`th of a channel's
 * `count` entries from `first`, a few at a time so that their loads overlap. */
KILN_DEVICE void kiln_add_planes(real *sums, kiln_tile tile, const real *channel, int first,
                                 int count, int step) {
    enum { BATCH = 4 };
    KILN_UNROLL_BY(1)
    for (; first < count; first += BATCH * step) {
        KILN_UNROLL
        for (int turn = 0; turn < BATCH; turn++) {
            const int entry = first + turn * step;
            const int row = tile.inner == 1 ? entry : kiln_small_quotient(entry, tile.inner);
            const int at =
                entry + row * (tile.pitch - tile.inner) + (row * tile.drift & (tile.vector - 1));
            KILN_UNROLL
            for (int sum = 0; sum < tile.at_once; sum++) {
                sums[sum] += entry < count ? channel[sum * tile.threads * tile.vector + at] : 0;
            }
        }
    }
}

/* Adds each plane's rows onto its first, with all threads. */
KILN_DEVICE void kiln_fold_planes(kiln_tile tile, real *scratch) {
    KILN_UNROLL_BY(1)
    for (int column = (int)threadIdx.x; column < tile.channels * tile.inner;
         column += tile.threads) {
        KILN_UNROLL
        for (int sum = 0; sum < tile.at_once; sum++) {
            real *top = &scratch[sum * tile.threads * tile.vector + column];
            real total = 0;
            KILN_UNROLL_BY(4)
            for (int row = 0; row < tile.rows; row++) {
                total += top[row * tile.pitch + (row * tile.drift & (tile.vector - 1))];
            }
            *top = total;
        }
    }
    kiln_block_barrier();
}

/* For the `at_once` sums from number `first` on. As many lanes as can be spared share a channel.
 * If even a wave for each would leave waves idle, the rows are folded first. */
KILN_DEVICE void kiln_add_up_any_tile(real *totals, real sums[][KILN_MOST_SUMS], int first,
                                      kiln_tile tile, real *scratch) {
    KILN_UNROLL
    for (int sum = 0; sum < tile.at_once; sum++) {
        real plane[KILN_MOST_VECTOR];
        KILN_UNROLL
        for (int element = 0; element < tile.vector; element++) {
            plane[element] = sums[element][first + sum];
        }
        kiln_store_reals(&scratch[(sum * tile.threads + threadIdx.x) * tile.vector], plane,
                         tile.vector);
    }
    const bool folds = tile.channels * KILN_WAVE_SIZE < tile.threads &&
                       tile.inner >= KILN_WAVE_SIZE && tile.rows > 1;
    const int entries = tile.inner * (folds ? 1 : tile.rows);
    const int lane_bits = kiln_spare_lane_bits(tile.channels, entries, tile.threads);
    const int channel = (int)threadIdx.x >> lane_bits;
    const int lane = (int)threadIdx.x - (channel << lane_bits);
    kiln_block_barrier();
    if (folds) {
        kiln_fold_planes(tile, scratch);
    }
    real whole[KILN_MOST_SUMS] = {0};
    kiln_add_planes(whole, tile, &scratch[channel * tile.inner], lane,
                    channel < tile.channels ? entries : 0, 1 << lane_bits);
    if (lane_bits > 0) {
        kiln_wave_sums(whole, tile.at_once, 1 << lane_bits);
    }
    if (lane == 0 && channel < tile.channels) {
        kiln_set_totals(&totals[channel * tile.width + first], whole, tile.at_once, tile.adds);
    }
    kiln_block_barrier();
}

KILN_DEVICE bool kiln_is_narrow_tile(kiln_tile tile) {
    return tile.inner == 1 && tile.drift == 0 && (tile.pitch & (tile.pitch - 1)) == 0 &&
           tile.pitch >= tile.vector &&
           tile.pitch * tile.width <= KILN_WAVE_SIZE * tile.vector * tile.at_once &&
           tile.rows * tile.pitch == tile.threads * tile.vector;
}

/* Adds up the threads' `own` sums, [element][sum], into `totals`, [channel][sum]. Elements outside
 * the columns may hold anything. `scratch` is aligned to 16 bytes. It ends with a barrier. */
KILN_DEVICE void kiln_add_up_tile(real *totals, const real *own, kiln_tile tile, real *scratch) {
    real sums[KILN_MOST_VECTOR][KILN_MOST_SUMS] = {{0}};
    KILN_UNROLL
    for (int index = 0; index < tile.vector * tile.width; index++) {
        sums[index / tile.width][index % tile.width] = own[index];
    }
    if (kiln_is_narrow_tile(tile)) {
        kiln_add_up_narrow_tile(totals, sums, tile, scratch);
        return;
    }
    KILN_UNROLL
    for (int first = 0; first < tile.width; first += tile.at_once) {
        kiln_add_up_any_tile(totals, sums, first, tile, scratch);
    }
}

#endif
