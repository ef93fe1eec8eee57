/* A ring of stages in shared memory, which Hopper's copy engine fills and consumers empty. Each
 * stage has two barriers: `full` counts the producer's bytes, and `empty` the waves that have
 * finished reading. Every role keeps its own place in the ring. */
#ifndef KILN_DEVICE_RING_H
#define KILN_DEVICE_RING_H

#include "platform/hopper.h"

enum { KILN_STAGE_BARRIERS_BYTES = 2 * KILN_BARRIER_BYTES };

typedef struct kiln_ring {
    uint32_t barriers, first_stage; /* shared addresses */
    uint32_t stages, stage_bytes;
    uint32_t stage;
    uint32_t parity; /* of the lap */
} kiln_ring;

/* The first shared address that suits a stage, after so many bytes of the block's memory. The
 * shuffle keeps the compiler from working it out again at every step. */
KILN_DEVICE uint32_t kiln_find_stages(uint32_t skipped_bytes) {
    const uint32_t least = kiln_shared_address(kiln_shared_memory()) + skipped_bytes;
    return kiln_shuffle((least + KILN_COPY_ALIGNMENT - 1) & ~(KILN_COPY_ALIGNMENT - 1U), 0);
}

KILN_DEVICE uint32_t kiln_full_barrier(kiln_ring at) {
    return at.barriers + at.stage * KILN_STAGE_BARRIERS_BYTES;
}

KILN_DEVICE uint32_t kiln_empty_barrier(kiln_ring at) {
    return kiln_full_barrier(at) + KILN_BARRIER_BYTES;
}

KILN_DEVICE uint32_t kiln_stage_address(kiln_ring at) {
    return at.first_stage + at.stage * at.stage_bytes;
}

KILN_DEVICE kiln_ring kiln_next_stage(kiln_ring at) {
    if (++at.stage == at.stages) {
        at.stage = 0;
        at.parity ^= 1;
    }
    return at;
}

/* `stages` divides by the ring's length. */
KILN_DEVICE kiln_ring kiln_skip_stages(kiln_ring at, uint32_t count, kiln_divisor stages) {
    const uint32_t laps = kiln_divide(at.stage + count, stages);
    at.stage += count - laps * stages.value;
    at.parity ^= laps & 1;
    return at;
}

/* For all threads, before the barrier that opens the kernel. So many waves read each stage. */
KILN_DEVICE void kiln_create_ring(kiln_ring at, uint32_t waves) {
    at.stage = threadIdx.x;
    if (at.stage < at.stages) {
        kiln_barrier_create(kiln_full_barrier(at), 1);
        kiln_barrier_create(kiln_empty_barrier(at), waves);
        kiln_barriers_publish();
    }
}

/* The producer waits for a stage to be free, and announces what will be copied there. */
KILN_DEVICE void kiln_claim_stage(kiln_ring at, uint32_t bytes) {
    kiln_barrier_await(kiln_empty_barrier(at), at.parity ^ 1);
    kiln_barrier_arrive_expecting(kiln_full_barrier(at), bytes);
}

/* A load to so many bytes into the stage. In a pair, ranks r and r ^ 1 of a cluster each fill half
 * of both blocks' stages. */
KILN_DEVICE kiln_copy kiln_aim_copy(const kiln_tensor_map *map, kiln_ring at, uint32_t offset,
                                    bool is_paired, kiln_l2_policy policy) {
    return (kiln_copy){.map = map,
                       .destination = kiln_stage_address(at) + offset,
                       .barrier = kiln_full_barrier(at),
                       .is_multicast = is_paired,
                       .blocks = (uint16_t)(is_paired ? 3 << (kiln_cluster_rank() & ~1U) : 0),
                       .policy = policy};
}

KILN_DEVICE void kiln_await_stage(kiln_ring at) {
    kiln_barrier_await(kiln_full_barrier(at), at.parity);
}

/* A consumer's wave hands a stage back, by its empty barrier, to each block that fills it. */
KILN_DEVICE void kiln_release_stage(uint32_t barrier, bool is_paired) {
    if (!is_paired) {
        if (kiln_lane() == 0) {
            kiln_barrier_arrive(barrier);
        }
    } else if (kiln_lane() < 2) {
        kiln_barrier_arrive_at_peer(kiln_peer_address(barrier, kiln_cluster_rank() ^ kiln_lane()));
    }
}

/* The empty barriers of up to two stages, or 0: one that only this block fills, and one that a pair
 * may have in common. */
typedef struct kiln_held_stages {
    uint32_t own, common;
} kiln_held_stages;

KILN_DEVICE void kiln_release_stages(kiln_held_stages held, bool is_paired) {
    if (held.common != 0) {
        kiln_release_stage(held.common, is_paired);
    }
    if (held.own != 0) {
        kiln_release_stage(held.own, false);
    }
}

#endif
