/* Hopper's side of device/prefetch_range.h. */
#ifndef KILN_DEVICE_PREFETCH_H
#define KILN_DEVICE_PREFETCH_H

#include "device/prefetch_range.h"
#include "platform/hopper.h"

/* For one thread of each block. The L2 is coherent, so this may come before
 * kiln_await_previous_kernel(). */
KILN_DEVICE void kiln_prefetch_share(const kiln_prefetch_range *range) {
    const uint32_t block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const uint64_t start = (uint64_t)block * range->share;
    if (start < range->bytes) {
        const uint32_t left = range->bytes - (uint32_t)start;
        kiln_prefetch_bytes(range->first + start, left < range->share ? left : range->share);
    }
}

#endif
