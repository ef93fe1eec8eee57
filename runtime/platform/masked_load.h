/* kiln_load_or_zero(words, address, bytes, is_wanted): kiln_load, or zeros without a read there.
 * kiln_start_loads(): keeps the loads before it from being put off until they are needed. */
#ifndef KILN_PLATFORM_MASKED_LOAD_H
#define KILN_PLATFORM_MASKED_LOAD_H

#include "platform/kernel.h"

#if defined(__HIP_DEVICE_COMPILE__) && defined(__AMDGCN__)
static __device__ __attribute__((unused)) KILN_ALIGNED(16) uint32_t kiln_zeros[4];

/* A branch around a load would cut the loop into pieces, and make the waits after it full ones. */
KILN_DEVICE void kiln_load_or_zero(uint32_t *words, const void *address, int bytes,
                                   bool is_wanted) {
    uintptr_t zeros = (uintptr_t)kiln_zeros;
    asm("" : "+v"(zeros)); /* or it is copied to vector registers anew in every turn of a loop */
    kiln_load(words, (const void *)(is_wanted ? (uintptr_t)address : zeros), bytes, KILN_KEEP);
}

KILN_DEVICE void kiln_start_loads(void) {
    __builtin_amdgcn_sched_barrier(0);
}
#else
KILN_DEVICE void kiln_load_or_zero(uint32_t *words, const void *address, int bytes,
                                   bool is_wanted) {
    KILN_UNROLL
    for (int word = 0; word < (bytes + 3) / 4; word++) {
        words[word] = 0;
    }
    if (is_wanted) {
        kiln_load(words, address, bytes, KILN_KEEP);
    }
}

KILN_DEVICE void kiln_start_loads(void) {
}
#endif

#endif
