/* The device vocabulary that only sm_90 has: transaction barriers, the tensor copy engine, and
 * clusters of blocks. Shared memory is named by its 32-bit address. */
#ifndef KILN_PLATFORM_NVIDIA_HOPPER_H
#define KILN_PLATFORM_NVIDIA_HOPPER_H

#include "hopper_matrix.h"
#include "platform/cluster.h"
#include "platform/hopper_host.h"

/* Roles. The compiler keeps what derives from these two in uniform registers. */

KILN_DEVICE int kiln_warpgroup(void) {
    return (int)kiln_shuffle(threadIdx.x / KILN_WARPGROUP_SIZE, 0);
}

/* True in one lane. The whole wave must call it. */
KILN_DEVICE bool kiln_is_elected(void) {
    uint32_t is_elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
                 : "=r"(is_elected));
    return is_elected != 0;
}

/* Waits for the block's first `threads` threads, a whole number of waves. */
KILN_DEVICE void kiln_leading_threads_barrier(int threads) {
    asm volatile("bar.sync 1, %0;" ::"r"(threads) : "memory");
}

KILN_DEVICE void *kiln_shared_pointer(uint32_t address) {
    return __cvta_shared_to_generic(address);
}

/* The same place in the shared memory of block `rank`. */
KILN_DEVICE uint32_t kiln_peer_address(uint32_t address, uint32_t rank) {
    uint32_t mapped;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address), "r"(rank));
    return mapped;
}

/* Four floats. */
KILN_DEVICE void kiln_load_peer(float *values, uint32_t peer_address) {
    asm volatile("ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(values[0]), "=f"(values[1]), "=f"(values[2]), "=f"(values[3])
                 : "r"(peer_address)
                 : "memory");
}

/* Transaction barriers. A phase ends when all its arrivals and all the bytes that they announced
 * are in, and the next begins at once. */

enum { KILN_BARRIER_BYTES = 8 };

KILN_DEVICE void kiln_barrier_create(uint32_t barrier, uint32_t arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

/* Between creating barriers and the block or cluster barrier that precedes their use. */
KILN_DEVICE void kiln_barriers_publish(void) {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

KILN_DEVICE void kiln_barrier_arrive(uint32_t barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

KILN_DEVICE void kiln_barrier_arrive_at_peer(uint32_t peer_barrier) {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(peer_barrier) : "memory");
}

KILN_DEVICE void kiln_barrier_arrive_expecting(uint32_t barrier, uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

/* Waits for the end of the latest phase of this parity. A new barrier has just ended an odd one. */
KILN_DEVICE void kiln_barrier_await(uint32_t barrier, uint32_t parity) {
    uint32_t has_ended;
    do {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(has_ended)
                     : "r"(barrier), "r"(parity)
                     : "memory");
    } while (has_ended == 0);
}

/* The copy engine. One thread starts a copy, whose bytes count towards a barrier as they land. */

/* A destination's alignment: the period of the widest swizzle. */
enum { KILN_COPY_ALIGNMENT = 1024 };

typedef struct kiln_copy {
    const kiln_tensor_map *map;
    uint32_t destination;
    uint32_t barrier;
    bool is_multicast;
    uint16_t blocks; /* of a multicast, as bits by rank: each gets the data and the count */
} kiln_copy;

/* The L2 drops what the engine has read before it drops anything else. */
KILN_DEVICE uint64_t kiln_streaming_policy(void) {
    uint64_t policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
    return policy;
}

KILN_DEVICE void kiln_prefetch_map(const kiln_tensor_map *map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory");
}

#define KILN_COPY_AS(shape, suffix, source, ...)                                                   \
    asm volatile("cp.async.bulk.tensor." shape                                                     \
                 ".shared::cluster.global.mbarrier::complete_tx::bytes" suffix                     \
                 ".L2::cache_hint [%0], " source ", %4;" ::"r"(copy.destination),                  \
                 "l"(copy.map), "r"(copy.barrier), "h"(copy.blocks), "l"(kiln_streaming_policy()), \
                 __VA_ARGS__                                                                       \
                 : "memory")
#define KILN_COPY(shape, mode, coordinates, offsets, ...)                                          \
    if (!copy.is_multicast) {                                                                      \
        KILN_COPY_AS(shape, mode, "[%1, " coordinates "], [%2]" offsets, __VA_ARGS__);             \
    } else {                                                                                       \
        KILN_COPY_AS(shape, mode ".multicast::cluster",                                            \
                     "[%1, " coordinates "], [%2]" offsets ", %3", __VA_ARGS__);                   \
    }

/* The box whose least corner is `at`. Coordinates are in the map's order, the dense axis first. */
KILN_DEVICE void kiln_copy_box_2d(kiln_copy copy, const int32_t at[2]){
    KILN_COPY("2d", "", "{%5, %6}", "", "r"(at[0]), "r"(at[1]))}

KILN_DEVICE void kiln_copy_box_5d(kiln_copy copy, const int32_t at[5]){
    KILN_COPY("5d", "", "{%5, %6, %7, %8, %9}", "", "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]),
              "r"(at[4]))}

/* The pixels under one tap of consecutive windows. The first window's origin is `at`, and the tap
 * lies `offsets` from the origin; both give the fastest axis first. */
KILN_DEVICE void kiln_copy_pixels(kiln_copy copy, int spatial_rank, int32_t channel,
                                  const int32_t at[3], int32_t image, const uint16_t offsets[3]) {
    if (spatial_rank == 1) {
        KILN_COPY("3d", ".im2col", "{%5, %6, %7}", ", {%8}", "r"(channel), "r"(at[0]), "r"(image),
                  "h"(offsets[0]))
    } else if (spatial_rank == 2) {
        KILN_COPY("4d", ".im2col", "{%5, %6, %7, %8}", ", {%9, %10}", "r"(channel), "r"(at[0]),
                  "r"(at[1]), "r"(image), "h"(offsets[0]), "h"(offsets[1]))
    } else {
        KILN_COPY("5d", ".im2col", "{%5, %6, %7, %8, %9}", ", {%10, %11, %12}", "r"(channel),
                  "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(image), "h"(offsets[0]), "h"(offsets[1]),
                  "h"(offsets[2]))
    }
}

#undef KILN_COPY
#undef KILN_COPY_AS

#endif
