/* For blocks that stream equal shares from start to end. The memory serves some units faster than
 * others, which then finish early and leave too few to keep it busy. Holding each block to its
 * share of the bandwidth lets all end together. Results do not depend on it, and only sm_90 does
 * it.
 *
 * kiln_start_pace()                  the time, in nanoseconds that wrap
 * kiln_keep_pace(start, nanoseconds) waits until so many have passed, if that is positive */
#ifndef KILN_PLATFORM_PACE_H
#define KILN_PLATFORM_PACE_H

#include "platform/kernel.h"

KILN_DEVICE uint32_t kiln_start_pace(void) {
    uint32_t now = 0;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 900
    asm volatile("mov.u32 %0, %%globaltimer_lo;" : "=r"(now)::"memory");
#endif
    return now;
}

KILN_DEVICE void kiln_keep_pace(uint32_t start, int nanoseconds) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 900
    while (nanoseconds > 0 && kiln_start_pace() - start < (uint32_t)nanoseconds) {
        asm volatile("nanosleep.u32 32;");
    }
#endif
    (void)start, (void)nanoseconds;
}

#endif
