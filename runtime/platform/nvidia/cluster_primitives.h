/* The device vocabulary of platform/cluster.h on sm_90. */
#ifndef KILN_PLATFORM_NVIDIA_CLUSTER_PRIMITIVES_H
#define KILN_PLATFORM_NVIDIA_CLUSTER_PRIMITIVES_H

KILN_DEVICE uint32_t kiln_cluster_rank(void) {
    uint32_t rank;
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
    return rank;
}

KILN_DEVICE void kiln_cluster_arrive(void) {
    asm volatile("barrier.cluster.arrive;" ::: "memory");
}

KILN_DEVICE void kiln_cluster_await(void) {
    asm volatile("barrier.cluster.wait;" ::: "memory");
}

KILN_DEVICE void kiln_cluster_rendezvous(void) {
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

KILN_DEVICE void kiln_cluster_barrier_for_loads(void) {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
    asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
    kiln_cluster_rendezvous();
    asm volatile("fence.acquire.sync_restrict::shared::cluster.cluster;" ::: "memory");
#else
    kiln_cluster_arrive();
    kiln_cluster_await();
#endif
}

KILN_DEVICE void *kiln_peer_pointer(const void *shared, uint32_t rank) {
    void *mapped;
    asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(shared), "r"(rank));
    return mapped;
}

KILN_DEVICE void kiln_create_inbox(kiln_inbox *inbox) {
    asm volatile(
        "mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::"r"(
            kiln_shared_address(inbox))
        : "memory");
}

KILN_DEVICE uint32_t kiln_address_in_peer(const void *shared, uint32_t rank) {
    uint32_t mapped;
    asm("mapa.shared::cluster.u32 %0, %1, %2;"
        : "=r"(mapped)
        : "r"(kiln_shared_address(shared)), "r"(rank));
    return mapped;
}

KILN_DEVICE void kiln_send_to_peer(void *shared, uint32_t rank, const uint32_t *words, int bytes,
                                   kiln_inbox *inbox) {
    const uint32_t place = kiln_address_in_peer(shared, rank);
    const uint32_t counter = kiln_address_in_peer(inbox, rank);
    if (bytes == 8) {
        asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 "
                     "[%0], {%1, %2}, [%3];" ::"r"(place),
                     "r"(words[0]), "r"(words[1]), "r"(counter)
                     : "memory");
    } else {
        asm volatile(
            "st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
                place),
            "r"(words[0]), "r"(counter)
            : "memory");
    }
}

KILN_DEVICE void kiln_await_inbox(kiln_inbox *inbox, int bytes, int use) {
    const uint32_t counter = kiln_shared_address(inbox);
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(counter),
                     "r"(bytes)
                     : "memory");
    }
    uint32_t is_full;
    do {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(is_full)
                     : "r"(counter), "r"(use & 1)
                     : "memory");
    } while (is_full == 0);
}

#endif
