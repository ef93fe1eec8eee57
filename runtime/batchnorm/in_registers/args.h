/* What the kernels of in_registers and their host logic agree on.
 *
 * A *column* is the channels of one vector: a single one where vectors lie along its runs, or a few
 * neighbours in channels-last. A *team* of threads holds all of a column's vectors, and in step s
 * the thread at place p has vector s * team_threads + p. From their lowest bits up, a block's
 * threads count neighbouring columns, then places, and then further columns if a team is only part
 * of a wave. A team goes on through the blocks of a cluster, along y.
 *
 * Every launch finds its arguments cold in the constant cache, so these are few. */
#ifndef KILN_BATCHNORM_IN_REGISTERS_ARGS_H
#define KILN_BATCHNORM_IN_REGISTERS_ARGS_H

#include "batchnorm/args.h"
#include "device/prefetch_range.h"

/* Shared memory starts with a cluster's two inboxes. The parts of a team's waves and then of its
 * blocks follow, for even and for odd turns. */
enum { KILN_BN_INBOXES_BYTES = 16 };

typedef struct kiln_batchnorm_held_args {
    void *buffers[KILN_BN_BIAS + 1];
    /* A bit for each parameter. Narrow ones have x's type, and the others are f32. */
    uint32_t read, written, narrow;
    int32_t activation;
    int32_t column_bits; /* of the columns that lie side by side */
    int32_t group_bits;  /* of those with their places in the block */
    int32_t steps;
    float share;   /* of one value in a mean */
    float epsilon; /* forwards, as are the next three */
    float momentum, retained, unbias;

    int32_t waves, members; /* that a team has in a block, and its blocks */
    uint32_t columns, block_columns;
    uint32_t vectors; /* of a column */
    uint32_t team_threads, block_places;
    /* All data has the same strides. In the runs walk, the second is the gap between two runs. */
    uint32_t column_bytes, run_bytes;
    kiln_divisor run_vectors;
    kiln_prefetch_range prefetches[KILN_BN_DY + 1];
} kiln_batchnorm_held_args;

#endif
