/* A small problem takes little more than one trip to memory. Its kernel makes that trip while the
 * stream's previous one ends, into the L2, which stays coherent with that kernel's writes. */
#ifndef KILN_POOL_PREFETCH_H
#define KILN_POOL_PREFETCH_H

#include "platform/kernel.h"
#include "pool/args.h"

enum { PREFETCH_PITCH = 64 };

KILN_DEVICE void prefetch_input(const void *input, uint32_t bytes) {
    const uint32_t thread = (blockIdx.y * gridDim.x + blockIdx.x) * BLOCK_SIZE + threadIdx.x;
    const uint32_t pieces = (bytes + PREFETCH_PITCH - 1) / PREFETCH_PITCH;
    KILN_UNROLL_BY(1)
    for (uint32_t piece = thread; piece < pieces; piece += gridDim.x * gridDim.y * BLOCK_SIZE) {
        kiln_prefetch((const char *)input + piece * PREFETCH_PITCH);
    }
}

KILN_DEVICE void prefetch_x(const kiln_pool_common *common) {
    prefetch_input(common->buffers[KILN_POOL_X], common->prefetch_bytes[KILN_POOL_X]);
}

KILN_DEVICE void prefetch_gradients(const kiln_pool_common *common) {
    prefetch_input(common->buffers[KILN_POOL_Y], common->prefetch_bytes[KILN_POOL_Y]);
    prefetch_input(common->buffers[KILN_POOL_INDICES], common->prefetch_bytes[KILN_POOL_INDICES]);
}

#endif
