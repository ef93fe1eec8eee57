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

KILN_DEVICE void *kiln_peer_pointer(const void *shared, uint32_t rank) {
    void *mapped;
    asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(shared), "r"(rank));
    return mapped;
}

#endif
