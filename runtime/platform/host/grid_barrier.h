/* Waits for every block of a cooperative launch. */
#ifndef KILN_PLATFORM_HOST_GRID_BARRIER_H
#define KILN_PLATFORM_HOST_GRID_BARRIER_H

#include "platform/kernel.h"

KILN_DEVICE void kiln_grid_barrier(void) {
    kiln_host_grid_barrier();
}

#endif
