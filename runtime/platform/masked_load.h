/* kiln_load_or_zero(words, address, bytes, is_wanted): kiln_load, or zeros without a read there. */
#ifndef KILN_PLATFORM_MASKED_LOAD_H
#define KILN_PLATFORM_MASKED_LOAD_H

#include "platform/kernel.h"

#if defined(__HIP_DEVICE_COMPILE__) && defined(__AMDGCN__)
static __device__ __attribute__((unused)) KILN_ALIGNED(16) uint32_t kiln_zeros[4];

/* A branch around a load would cut the loop into pieces, and make the waits after it full ones. */
KILN_DEVICE void kiln_load_or_zero(uint32_t *words, const void *address, int bytes,
                                   bool is_wanted) {
    const uintptr_t chosen = is_wanted ? (uintptr_t)address : (uintptr_t)kiln_zeros;
    kiln_load(words, (const void *)chosen, bytes, KILN_KEEP);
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
#endif

#endif
