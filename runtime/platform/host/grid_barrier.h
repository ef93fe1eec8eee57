/* Waits for every block of a cooperative launch. */
#ifndef KILN_PLATFORM_HOST_GRID_BARRIER_H
#define KILN_PLATFORM_HOST_GRID_BARRIER_H

#include "platform/kernel.h"

KILN_DEVICE uint32_t kiln_grid_arrive(void) {
    return 0;
}

KILN_DEVICE void kiln_grid_await(uint32_t ticket) {
    (void)ticket;
    kiln_host_grid_barrier();
}

#endif
