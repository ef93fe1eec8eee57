/* How a slab's sums go through the reductions of runtime/device/: from threads to a block, and on
 * to a team. */
#ifndef KILN_BATCHNORM_DEVICE_TOTALS_H
#define KILN_BATCHNORM_DEVICE_TOTALS_H

#include "batchnorm/device/steps.h"
#include "device/columns.h"
#include "device/parts.h"

/* Equal or coarsely spaced values round the same way at every addition, so a thread's error can
 * grow in proportion to its steps. It hands its sums to the block after a stretch of about this
 * many. The strided walk's way has no limit, so its `own_sum` is double instead. */
enum { STRETCH = IS_STRIDED ? 1 << 30 : 128 };

enum { WAVES = BLOCK_SIZE / KILN_WAVE_SIZE, REALS_IN_VECTOR = 16 / sizeof(real) };

static_assert(sizeof(real) * WAVES * SUMS <= SCRATCH_BYTES, "scratch must hold every wave's sums");

/* The last two sums, where they are x's moments. Only the forward pass reports the mean. */
enum { SUM_D = SUMS - 2, SUM_D_D, LIFTS = !LOADS_DY };

typedef struct thread_sums {
    own_sum at[OWN_CHANNELS][SUMS];
    int count;             /* of the values in each sum, */
    uint32_t cut_channels; /* and a bit for each channel that has one more */
} thread_sums;

KILN_DEVICE thread_sums no_sums(void) {
    thread_sums sums;
    KILN_UNROLL
    for (int index = 0; index < SUMS * OWN_CHANNELS; index++) {
        sums.at[index / SUMS][index % SUMS] = 0;
    }
    sums.count = 0;
    sums.cut_channels = 0;
    return sums;
}

KILN_DEVICE void count_step(thread_sums *sums, walk at, uint32_t elements) {
    if (IS_ROWS && at.is_at_cut) {
        sums->cut_channels = elements;
    } else {
        sums->count += IS_ROWS ? 1 : count_elements(elements);
    }
}

KILN_DEVICE void lift_sums(thread_sums *sums, own_term lift) {
    KILN_UNROLL
    for (int channel = 0; channel < OWN_CHANNELS; channel++) {
        const int count = sums->count + (int)(sums->cut_channels >> channel & 1);
        sums->at[channel][SUM_D] += (own_sum)count * lift.at[channel];
    }
}

KILN_DEVICE void total_rows(const kiln_batchnorm_geometry *geometry, slab_memory *memory,
                            const real *sums, bool adds) {
    const kiln_tile tile = {VECTOR,
                            SUMS,
                            PLANES,
                            BLOCK_SIZE,
                            geometry->tile_rows,
                            (int)geometry->pitch.value,
                            geometry->slab_channels,
                            (int)geometry->inner.value,
                            TAKES_UNEVEN ? geometry->drift : 0,
                            adds};
    kiln_add_up_tile(memory->totals, sums, tile, memory->scratch);
}

/* Makes memory->totals the block's sums, or `adds` them to it. It ends with a barrier. */
KILN_DEVICE void total_block(const kiln_batchnorm_args *args, slab_memory *memory, walk at,
                             thread_sums *own, bool adds) {
    if (LIFTS) {
        lift_sums(own, fetch_term(memory, find_channels(args, at), LIFT));
    }
    real sums[OWN_CHANNELS * SUMS];
    KILN_UNROLL
    for (int index = 0; index < OWN_CHANNELS * SUMS; index++) {
        sums[index] = (real)own->at[index / SUMS][index % SUMS];
    }
    if (IS_ROWS) {
        total_rows(&args->geometry, memory, sums, adds);
        return;
    }
    kiln_block_sums(sums, SUMS, WAVES, memory->scratch);
    if (threadIdx.x == 0) {
        kiln_set_totals(memory->totals, sums, SUMS, adds);
    }
    kiln_block_barrier();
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

/* Replaces memory->totals with the sum of the team's rows. */
KILN_DEVICE void total_team(const kiln_batchnorm_args *args, slab_memory *memory,
                            const real *partials) {
    const kiln_batchnorm_geometry *geometry = &args->geometry;
    const kiln_parts parts = {partials, geometry->team_size, geometry->partial_pitch,
                              sizeof(real) == sizeof(double), false};
    const int across = geometry->partial_pitch / REALS_IN_VECTOR;
    const int room = kiln_small_quotient(kiln_least(SCRATCH_BYTES / 16, BLOCK_SIZE), across);
    const kiln_mergers mergers = {BLOCK_SIZE, across, kiln_least(room, geometry->team_size),
                                  REALS_IN_VECTOR, IS_ROWS ? KILN_PARTS_IN_FLIGHT : KILN_FEW_PARTS};
    kiln_merge_rows(memory->totals, SUMS * geometry->slab_channels, parts, mergers,
                    memory->scratch);
}

#endif
