/* The shared memory of the Hopper tests' kernels: an aligned tile, and a barrier after it. */
#ifndef TESTS_PLATFORM_TILE_H
#define TESTS_PLATFORM_TILE_H

#include "kernels.h"
#include "platform/hopper.h"

KILN_DEVICE uint32_t find_tile(void) {
    const uint32_t first = kiln_shared_address(kiln_shared_memory());
    return (first + KILN_COPY_ALIGNMENT - 1) & ~(KILN_COPY_ALIGNMENT - 1U);
}

/* The barrier, ready in the whole cluster for loads of that many bytes. */
KILN_DEVICE uint32_t expect_bytes(uint32_t bytes) {
    const uint32_t barrier = find_tile() + TILE_BYTES;
    if (threadIdx.x == 0) {
        kiln_barrier_create(barrier, 1);
        kiln_barriers_publish();
        kiln_barrier_arrive_expecting(barrier, bytes);
    }
    kiln_cluster_barrier();
    return barrier;
}

#endif
