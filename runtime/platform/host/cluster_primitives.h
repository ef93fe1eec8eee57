/* The device vocabulary of platform/cluster.h on the CPU. */
#ifndef KILN_PLATFORM_HOST_CLUSTER_PRIMITIVES_H
#define KILN_PLATFORM_HOST_CLUSTER_PRIMITIVES_H

KILN_DEVICE uint32_t kiln_cluster_rank(void) {
    return kiln_host_position->cluster_rank;
}

KILN_DEVICE void kiln_cluster_arrive(void) {
    kiln_host_cluster_arrive();
}

KILN_DEVICE void kiln_cluster_await(void) {
    kiln_host_cluster_await();
}

KILN_DEVICE void kiln_cluster_rendezvous(void) {
    kiln_host_cluster_arrive();
    kiln_host_cluster_await();
}

KILN_DEVICE void *kiln_peer_pointer(const void *shared, uint32_t rank) {
    return kiln_host_peer_pointer(shared, rank);
}

#endif
