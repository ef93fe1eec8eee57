/* Waits for every block of a cooperative launch. */
#ifndef KILN_PLATFORM_AMD_GRID_BARRIER_H
#define KILN_PLATFORM_AMD_GRID_BARRIER_H

#include "platform/kernel.h"

extern "C" __device__ __attribute__((convergent)) void __ockl_grid_sync(void);

KILN_DEVICE uint32_t kiln_grid_arrive(void) {
    return 0;
}

KILN_DEVICE void kiln_grid_await(uint32_t ticket) {
    (void)ticket;
    __ockl_grid_sync();
}

#endif
