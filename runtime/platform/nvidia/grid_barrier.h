/* Waits for every block of a cooperative launch. It has its own header for its compile time. */
#ifndef KILN_PLATFORM_NVIDIA_GRID_BARRIER_H
#define KILN_PLATFORM_NVIDIA_GRID_BARRIER_H

#include "platform/kernel.h"

#define _CG_LIMIT_INCLUDED_DEPENDENCIES /* leaves out <cuda/atomic>, which takes seconds */
#include <cooperative_groups.h>

KILN_DEVICE uint32_t kiln_grid_arrive(void) {
    return cooperative_groups::this_grid().barrier_arrive();
}

KILN_DEVICE void kiln_grid_await(uint32_t ticket) {
    cooperative_groups::this_grid().barrier_wait((uint32_t &&)ticket);
}

#endif
