/* From the sums of threads to those of a block, and on to those of a team, in a fixed order. */
#ifndef KILN_BATCHNORM_DEVICE_TOTALS_H
#define KILN_BATCHNORM_DEVICE_TOTALS_H

#include "batchnorm/device/slab.h"
#include "device/sums.h"

/* Equal or coarsely spaced values round the same way at every addition, so a thread's error can
 * grow in proportion to its steps. It hands its sums to the block after a stretch of about this
 * many. The strided walk's way has no limit, so its `own_sum` is double instead. */
enum { STRETCH = IS_STRIDED ? 1 << 30 : 128 };

enum { WAVES = BLOCK_SIZE / KILN_WAVE_SIZE, REALS_IN_VECTOR = 16 / sizeof(real) };

static_assert(sizeof(real) * WAVES * SUMS <= SCRATCH_BYTES, "scratch must hold every wave's sums");

typedef struct thread_sums {
    own_sum at[SUMS][OWN_CHANNELS];
} thread_sums;

KILN_DEVICE thread_sums no_sums(void) {
    thread_sums sums;
    KILN_UNROLL
    for (int index = 0; index < SUMS * OWN_CHANNELS; index++) {
        sums.at[index / OWN_CHANNELS][index % OWN_CHANNELS] = 0;
    }
    return sums;
}

/* Adds scratch's `rows` rows onto the first `kept`, without bank conflicts. */
KILN_DEVICE void fold_rows(real *scratch, int rows, int kept, int columns) {
    KILN_UNROLL_BY(1)
    for (int first = (int)threadIdx.x; first < kept * columns; first += BLOCK_SIZE) {
        real total = 0;
        KILN_UNROLL_BY(4)
        for (int at = first; at < rows * columns; at += kept * columns) {
            total += scratch[at];
        }
        scratch[first] = total;
    }
    kiln_block_barrier();
}

/* Adds up scratch, seen as [rows][count][inner], onto `count` totals. The rows are first folded
 * onto `kept`, or onto one where each total has several columns. */
KILN_DEVICE void add_up_columns(real *scratch, int rows, int kept, int count, int inner,
                                real *totals, bool adds) {
    kept = inner > 1 ? 1 : kiln_least(rows, kept);
    const kiln_table table = {count, inner, inner * kept, inner > 1 ? 1 : count, adds};
    kiln_block_barrier();
    if (rows > kept) {
        fold_rows(scratch, rows, kept, count * inner);
    }
    kiln_add_up(totals, scratch, 1, table, BLOCK_SIZE);
    kiln_block_barrier();
}

/* For slabs whose rows divide a wave: shuffles fold each wave's rows onto its first. */
KILN_DEVICE void total_narrow_rows(const kiln_batchnorm_geometry *geometry, slab_memory *memory,
                                   thread_sums sums, bool adds) {
    const int columns = (int)geometry->columns.value;
    KILN_UNROLL_BY(1)
    for (int distance = KILN_WAVE_SIZE / 2; distance * VECTOR >= columns; distance /= 2) {
        KILN_UNROLL
        for (int index = 0; index < SUMS * OWN_CHANNELS; index++) {
            own_sum *sum = &sums.at[index / OWN_CHANNELS][index % OWN_CHANNELS];
            *sum += KILN_BY_REAL(kiln_shuffle_f32, kiln_shuffle_f64)((real)*sum,
                                                                     kiln_lane() ^ distance);
        }
    }
    if (kiln_lane() * VECTOR < columns) {
        real *row = &memory->scratch[threadIdx.x / KILN_WAVE_SIZE * SUMS * columns];
        KILN_UNROLL
        for (int index = 0; index < SUMS * OWN_CHANNELS; index++) {
            row[index / OWN_CHANNELS * columns + kiln_lane() * VECTOR + index % OWN_CHANNELS] =
                (real)sums.at[index / OWN_CHANNELS][index % OWN_CHANNELS];
        }
    }
    add_up_columns(memory->scratch, WAVES, WAVES, SUMS * geometry->slab_channels,
                   (int)geometry->inner.value, memory->totals, adds);
}

/* Scratch takes each sum in the shape of a tile, and keeps as few rows as give each thread a
 * column. */
KILN_DEVICE void total_any_rows(const kiln_batchnorm_geometry *geometry, slab_memory *memory,
                                const thread_sums *sums, bool adds) {
    const int kept = (int)kiln_divide(BLOCK_SIZE, geometry->columns);
    KILN_UNROLL
    for (int sum = 0; sum < SUMS; sum++) {
        KILN_UNROLL
        for (int element = 0; element < OWN_CHANNELS; element++) {
            memory->scratch[threadIdx.x * VECTOR + element] = (real)sums->at[sum][element];
        }
        add_up_columns(memory->scratch, geometry->tile_rows, kept > 0 ? kept : 1,
                       geometry->slab_channels, (int)geometry->inner.value,
                       &memory->totals[sum * geometry->slab_channels], adds);
    }
}

KILN_DEVICE void total_one_channel(slab_memory *memory, const thread_sums *sums, bool adds) {
    real totals[SUMS];
    KILN_UNROLL
    for (int sum = 0; sum < SUMS; sum++) {
        totals[sum] = (real)sums->at[sum][0];
    }
    kiln_block_sums(totals, SUMS, WAVES, memory->scratch);
    if (threadIdx.x == 0) {
        KILN_UNROLL
        for (int sum = 0; sum < SUMS; sum++) {
            memory->totals[sum] = totals[sum] + (adds ? memory->totals[sum] : 0);
        }
    }
    kiln_block_barrier();
}

/* Makes memory->totals the block's sums, or `adds` them to it. It ends with a barrier. */
KILN_DEVICE void total_block(const kiln_batchnorm_args *args, slab_memory *memory,
                             const thread_sums *sums, bool adds) {
    const int columns = (int)args->geometry.columns.value;
    if (!IS_ROWS) {
        total_one_channel(memory, sums, adds);
    } else if (KILN_BN_IS_NARROW(columns, VECTOR, SUMS, KILN_WAVE_SIZE)) {
        total_narrow_rows(&args->geometry, memory, *sums, adds);
    } else {
        total_any_rows(&args->geometry, memory, sums, adds);
    }
}

/* Each share has a row of partial_pitch numbers in the workspace, and a team's rows lie together.
 */
KILN_DEVICE real *partials_of(const kiln_batchnorm_args *args, int64_t slab) {
    return (real *)args->partials + slab * args->geometry.team_size * args->geometry.partial_pitch;
}

KILN_DEVICE void publish_totals(const kiln_batchnorm_args *args, const slab_memory *memory,
                                real *partials, int member) {
    const int pitch = args->geometry.partial_pitch;
    KILN_UNROLL_BY(1)
    for (int index = (int)threadIdx.x; index < pitch; index += BLOCK_SIZE) {
        const bool is_used = index < SUMS * args->geometry.slab_channels;
        partials[(int64_t)member * pitch + index] = is_used ? memory->totals[index] : 0;
    }
}

/* Adds up every `readers`th of the vectors, in batches whose loads are all in flight at once: a
 * team's blocks all wait for this. */
KILN_DEVICE void read_partials(real *totals, const real *partials, int vectors, int readers) {
    enum { BATCH = IS_ROWS ? 9 : 2 };
    KILN_UNROLL_BY(1)
    for (int first = (int)threadIdx.x; first < vectors; first += BATCH * readers) {
        uint32_t words[BATCH][4] = {{0}};
        KILN_UNROLL
        for (int turn = 0; turn < BATCH; turn++) {
            const int vector = first + turn * readers;
            if (vector < vectors) {
                kiln_load(words[turn], &partials[vector * REALS_IN_VECTOR], 16, KILN_KEEP);
            }
        }
        KILN_UNROLL
        for (int index = 0; index < BATCH * REALS_IN_VECTOR; index++) {
            const int element = index % REALS_IN_VECTOR;
            totals[element] +=
                KILN_BY_REAL(kiln_get_f32, kiln_get_f64)(words[index / REALS_IN_VECTOR], element);
        }
    }
}

/* Replaces memory->totals with the sum of the team's rows. */
KILN_DEVICE void total_team(const kiln_batchnorm_args *args, slab_memory *memory,
                            const real *partials) {
    const kiln_batchnorm_geometry *geometry = &args->geometry;
    const int row_vectors = geometry->partial_pitch / REALS_IN_VECTOR;
    const int rows =
        kiln_least(kiln_least(SCRATCH_BYTES / 16, BLOCK_SIZE) / row_vectors, geometry->team_size);
    if ((int)threadIdx.x < rows * row_vectors) {
        real totals[REALS_IN_VECTOR] = {0};
        read_partials(totals, partials, geometry->team_size * row_vectors, rows * row_vectors);
        KILN_UNROLL
        for (int element = 0; element < REALS_IN_VECTOR; element++) {
            memory->scratch[threadIdx.x * REALS_IN_VECTOR + element] = totals[element];
        }
    }
    const kiln_table table = {SUMS * geometry->slab_channels, 1, rows, geometry->partial_pitch,
                              false};
    kiln_block_barrier();
    kiln_add_up(memory->totals, memory->scratch, 1, table, BLOCK_SIZE);
    kiln_block_barrier();
}

#endif
