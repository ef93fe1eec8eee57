/* The kernel of per_block. A slab's team is one block, or a cluster. On a small problem all the
 * time is one chain of latencies, so whatever needs no data comes before the wait for the previous
 * kernel, and the loads start before the first barrier. */
#ifndef KILN_BATCHNORM_DEVICE_PER_BLOCK_H
#define KILN_BATCHNORM_DEVICE_PER_BLOCK_H

#include "batchnorm/device/sweeps.h"
#include "device/team.h"

/* A cluster's parts follow this: [turn % 2][member][channel][sum]. */
typedef struct block_memory {
    slab_memory slab;
    kiln_inbox inboxes[2];
} block_memory;

static_assert(sizeof(block_memory) <= SHARED_BYTES, "the description understates shared memory");

KILN_DEVICE kiln_meeting meeting_of(const kiln_batchnorm_args *args, block_memory *memory) {
    const int members = IS_STRIDED ? 1 : args->geometry.team_size;
    const kiln_meeting meeting = {members > 1 ? KILN_IN_CLUSTER : KILN_IN_BLOCK, members,
                                  memory->inboxes};
    return meeting;
}

/* Turns the speakers' totals into the team's. */
KILN_DEVICE void total_cluster(const kiln_batchnorm_args *args, block_memory *memory, int turn) {
    const kiln_meeting meeting = meeting_of(args, memory);
    const int pitch = args->geometry.slab_channels * SUMS;
    real *first = (real *)(memory + 1) + (turn & 1) * meeting.members * pitch + threadIdx.x * SUMS;
    if (speaks_for_channel(args)) {
        kiln_hand_in(meeting, turn, &first[kiln_cluster_rank() * pitch],
                     &memory->slab.totals[threadIdx.x * SUMS], sizeof(real[SUMS]));
    }
    kiln_await_parts(meeting, turn, pitch * (int)sizeof(real));
    if (speaks_for_channel(args)) {
        const kiln_parts parts = {first, meeting.members, pitch, sizeof(real) == sizeof(double),
                                  true};
        real sums[SUMS];
        kiln_merge_sums(sums, SUMS, parts, 1, 4);
        kiln_set_totals(&memory->slab.totals[threadIdx.x * SUMS], sums, SUMS, false);
    }
}

/* Returns the last batch. Single elements are loaded again: each would keep a register. */
KILN_DEVICE batch find_terms(const kiln_batchnorm_args *args, block_memory *memory, int64_t slab,
                             walk at) {
    const channel_inputs inputs = read_inputs(afresh(args), slab);
#ifdef BATCHNORM_HAS_HALVES
    if (args->part == KILN_BN_SECOND_HALF) {
        import_sums(afresh(args), &memory->slab, inputs);
        kiln_block_barrier();
        return start_sweep(args, at, last_batch_of(at), KILN_STREAM);
    }
#endif
    batch held = start_sweep(args, at, 0, KILN_KEEP);
    begin_channel(args, &memory->slab, inputs);
    kiln_block_barrier();
    for (int turn = 0;; turn++) {
        sweep_sums(args, &memory->slab, at, &held);
        if (meeting_of(args, memory).scope == KILN_IN_CLUSTER) {
            total_cluster(args, memory, turn);
        }
        take_totals(args, &memory->slab, inputs, kiln_cluster_rank() == 0);
        kiln_block_barrier();
        if (is_settled(args, &memory->slab)) {
            return VECTOR > 1 ? held : start_sweep(args, at, last_batch_of(at), KILN_STREAM);
        }
        held = start_sweep(args, at, 0, KILN_KEEP);
    }
}

/* Only a grid without clusters has fewer blocks than shares. */
KILN_KERNEL(per_block, kiln_batchnorm_args, BLOCK_SIZE, BLOCKS_PER_UNIT) {
    block_memory *memory = (block_memory *)kiln_shared_memory();
    for (int64_t slab = kiln_slab_of(&args.teams, (int)blockIdx.x); slab < args.geometry.slabs;
         slab += gridDim.x) {
        const walk at = open_walk(afresh(&args), slab, (int)kiln_cluster_rank());
        prefetch_share(afresh(&args), slab, at, kiln_cluster_rank() == 0);
        kiln_open_meeting(meeting_of(&args, memory));
        kiln_await_previous_kernel();
        kiln_admit_next_kernel();
        const batch held = find_terms(&args, memory, slab, at);
        if (KILN_BN_WRITES_RESULTS(args.part)) {
            sweep_results(&args, &memory->slab, at, held);
        }
        if (slab + gridDim.x < args.geometry.slabs) {
            kiln_block_barrier();
        }
    }
}

#endif
