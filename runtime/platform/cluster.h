/* Clusters: blocks that run at the same time and reach each other's shared memory. Only sm_90 has
 * them (see kiln_platform_most_cluster_blocks). Elsewhere, and in a launch without them, a block is
 * a cluster of its own, so one kernel serves both cases.
 *
 * kiln_cluster_rank()        this block's place in its cluster, with x fastest
 * kiln_cluster_barrier()     waits for every thread of the cluster, and orders their accesses
 * kiln_cluster_arrive(), kiln_cluster_await()
 *     Its halves; work can go on between them. A thread calls them in turn.
 * kiln_cluster_barrier_for_loads()
 *     The same, for blocks that go on to read what the others wrote to their own shared memory. It
 *     orders nothing else, and so does not wait for global memory.
 * kiln_cluster_rendezvous()  only waits, and so does not stall on stores that are on their way
 *
 * kiln_store_to_peer(shared, rank, words, bytes)
 *     Like kiln_store_shared, at the place in block `rank` that `shared` is in this one. That block
 *     must have started and not have ended: pass one of the barriers above before the first access
 *     to another block, and one after the last.
 *
 * An inbox is a word of shared memory that counts the bytes sent to its block. It takes the place
 * of the barrier after the stores, which would also wait for global memory and empty the L1.
 *
 * kiln_create_inbox(inbox)   for one thread, before one of the barriers above
 * kiln_send_to_peer(shared, rank, words, bytes, inbox)
 *     Like kiln_store_to_peer, of 4 or 8 bytes, which that block's inbox counts.
 * kiln_await_inbox(inbox, bytes, use)
 *     The whole cluster calls it, and waits for all that is sent in the inbox's use number `use`.
 *     Nothing may be sent for the next use until the block that it is for has returned from this.
 */
#ifndef KILN_PLATFORM_CLUSTER_H
#define KILN_PLATFORM_CLUSTER_H

#include "platform/kernel.h"

typedef uint64_t kiln_inbox;

#if defined(KILN_HOST_SM_90) || (defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900)
#include "cluster_primitives.h"
#else
KILN_DEVICE uint32_t kiln_cluster_rank(void) {
    return 0;
}

KILN_DEVICE void kiln_cluster_arrive(void) {
}

KILN_DEVICE void kiln_cluster_await(void) {
    kiln_block_barrier();
}

KILN_DEVICE void kiln_cluster_rendezvous(void) {
    kiln_block_barrier();
}

KILN_DEVICE void kiln_cluster_barrier_for_loads(void) {
    kiln_block_barrier();
}

KILN_DEVICE void *kiln_peer_pointer(const void *shared, uint32_t rank) {
    (void)rank;
    return (void *)shared;
}

KILN_DEVICE void kiln_create_inbox(kiln_inbox *inbox) {
    *inbox = 0;
}

KILN_DEVICE void kiln_send_to_peer(void *shared, uint32_t rank, const uint32_t *words, int bytes,
                                   const kiln_inbox *inbox) {
    (void)rank, (void)inbox;
    kiln_store_shared(shared, words, bytes);
}

KILN_DEVICE void kiln_await_inbox(const kiln_inbox *inbox, int bytes, int use) {
    (void)inbox, (void)bytes, (void)use;
    kiln_block_barrier();
}
#endif

KILN_DEVICE void kiln_cluster_barrier(void) {
    kiln_cluster_arrive();
    kiln_cluster_await();
}

KILN_DEVICE void kiln_store_to_peer(void *shared, uint32_t rank, const uint32_t *words, int bytes) {
    kiln_store_shared(kiln_peer_pointer(shared, rank), words, bytes);
}

#endif
