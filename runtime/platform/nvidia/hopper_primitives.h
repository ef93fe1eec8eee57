/* The device vocabulary of platform/hopper.h in PTX. */
#ifndef KILN_PLATFORM_NVIDIA_HOPPER_PRIMITIVES_H
#define KILN_PLATFORM_NVIDIA_HOPPER_PRIMITIVES_H

#include "hopper_matrix.h"

KILN_DEVICE void *kiln_shared_pointer(uint32_t address) {
    return __cvta_shared_to_generic(address);
}

KILN_DEVICE uint32_t kiln_peer_address(uint32_t address, uint32_t rank) {
    uint32_t mapped;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address), "r"(rank));
    return mapped;
}

KILN_DEVICE void kiln_load_peer(float *values, uint32_t peer_address) {
    asm volatile("ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(values[0]), "=f"(values[1]), "=f"(values[2]), "=f"(values[3])
                 : "r"(peer_address)
                 : "memory");
}

KILN_DEVICE bool kiln_is_elected(void) {
    uint32_t is_elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
                 : "=r"(is_elected));
    return is_elected != 0;
}

KILN_DEVICE void kiln_group_barrier(int number, int threads) {
    asm volatile("bar.sync %0, %1;" ::"r"(number), "r"(threads) : "memory");
}

KILN_DEVICE void kiln_group_arrive(int number, int threads) {
    asm volatile("bar.arrive %0, %1;" ::"r"(number), "r"(threads) : "memory");
}

#define KILN_LOWER_REGISTERS(count)                                                                \
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"((int)(count)))
#define KILN_RAISE_REGISTERS(count)                                                                \
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"((int)(count)))

KILN_DEVICE void kiln_barrier_create(uint32_t barrier, uint32_t arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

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

KILN_DEVICE void kiln_prefetch_map(const kiln_tensor_map *map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory");
}

KILN_DEVICE void kiln_prefetch_bytes(const void *address, uint32_t bytes) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(bytes));
}

KILN_DEVICE uint64_t kiln_cache_hint(kiln_l2_policy policy) {
    uint64_t hint;
    if (policy == KILN_L2_STREAM) {
        asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(hint));
    } else {
        asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(hint));
    }
    return hint;
}

#define KILN_COPY_AS(shape, suffix, source, ...)                                                   \
    asm volatile("cp.async.bulk.tensor." shape                                                     \
                 ".shared::cluster.global.mbarrier::complete_tx::bytes" suffix                     \
                 ".L2::cache_hint [%0], " source ", %4;" ::"r"(copy.destination),                  \
                 "l"(copy.map), "r"(copy.barrier), "h"(copy.blocks),                               \
                 "l"(kiln_cache_hint(copy.policy)), __VA_ARGS__                                    \
                 : "memory")
#define KILN_COPY(shape, mode, coordinates, offsets, ...)                                          \
    if (!copy.is_multicast) {                                                                      \
        KILN_COPY_AS(shape, mode, "[%1, " coordinates "], [%2]" offsets, __VA_ARGS__);             \
    } else {                                                                                       \
        KILN_COPY_AS(shape, mode ".multicast::cluster",                                            \
                     "[%1, " coordinates "], [%2]" offsets ", %3", __VA_ARGS__);                   \
    }

KILN_DEVICE void kiln_copy_box(kiln_copy copy, int rank, const int32_t *at) {
    if (rank == 2) {
        KILN_COPY("2d", "", "{%5, %6}", "", "r"(at[0]), "r"(at[1]))
    } else if (rank == 3) {
        KILN_COPY("3d", "", "{%5, %6, %7}", "", "r"(at[0]), "r"(at[1]), "r"(at[2]))
    } else if (rank == 4) {
        KILN_COPY("4d", "", "{%5, %6, %7, %8}", "", "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]))
    } else {
        KILN_COPY("5d", "", "{%5, %6, %7, %8, %9}", "", "r"(at[0]), "r"(at[1]), "r"(at[2]),
                  "r"(at[3]), "r"(at[4]))
    }
}

KILN_DEVICE void kiln_copy_pixels(kiln_copy copy, int spatial_rank, int32_t channel,
                                  const int32_t *at, int32_t image, const uint16_t *offsets) {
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

KILN_DEVICE void kiln_publish_shared(void) {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

#define KILN_LOAD_MATRICES(mode)                                                                   \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" mode ".shared.b16 {%0, %1, %2, %3}, [%4];"        \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])                  \
                 : "r"(address)                                                                    \
                 : "memory")
#define KILN_STORE_MATRICES(mode)                                                                  \
    asm volatile("stmatrix.sync.aligned.m8n8.x4" mode                                              \
                 ".shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),                             \
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])                        \
                 : "memory")

KILN_DEVICE void kiln_load_matrices(uint32_t *words, uint32_t address, bool is_transposed) {
    if (is_transposed) {
        KILN_LOAD_MATRICES(".trans");
    } else {
        KILN_LOAD_MATRICES("");
    }
}

KILN_DEVICE void kiln_store_matrices(uint32_t address, const uint32_t *words, bool is_transposed) {
    if (is_transposed) {
        KILN_STORE_MATRICES(".trans");
    } else {
        KILN_STORE_MATRICES("");
    }
}

#undef KILN_LOAD_MATRICES
#undef KILN_STORE_MATRICES

#endif
