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

KILN_DEVICE void kiln_cluster_barrier_for_loads(void) {
    kiln_cluster_rendezvous();
}

KILN_DEVICE void *kiln_peer_pointer(const void *shared, uint32_t rank) {
    return kiln_host_peer_pointer(shared, rank);
}

/* The low word counts bytes, and the high one uses. A count that would hang a GPU, or let it go on
 * too early, is a fault. */
KILN_DEVICE void kiln_create_inbox(kiln_inbox *inbox) {
    *inbox = 0;
}

KILN_DEVICE void kiln_send_to_peer(void *shared, uint32_t rank, const uint32_t *words, int bytes,
                                   kiln_inbox *inbox) {
    kiln_store_shared(kiln_peer_pointer(shared, rank), words, bytes);
    *(kiln_inbox *)kiln_peer_pointer(inbox, rank) += (uint32_t)bytes;
}

KILN_DEVICE void kiln_await_inbox(kiln_inbox *inbox, int bytes, int use) {
    kiln_cluster_rendezvous();
    if (threadIdx.x == 0) {
        if (*inbox != ((uint64_t)use << 32 | (uint32_t)bytes)) {
            kiln_host_fault("an inbox got other than the bytes that it awaits");
        }
        *inbox = (uint64_t)(use + 1) << 32;
    }
}

#endif
