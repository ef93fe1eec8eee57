/* kiln_load_or_zero(words, address, bytes, is_wanted): kiln_load, or zeros without a read there.
 * kiln_start_loads(): keeps the loads before it from being put off until they are needed.
 * kiln_end_load(words): after that, keeps one from being moved into the branch that needs it.
 * kiln_has_bit_if(mask, index, condition): for a mask that a loop does not change, and a condition
 *     that it does.
 * kiln_step_on(first, previous, index, bytes): kiln_step(first, index, bytes), where `previous` is
 *     that of the index before. */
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

KILN_DEVICE void kiln_end_load(uint32_t *words) {
    words[0] = kiln_hold(words[0]);
}

/* The tests of the bits wait in scalar registers, which leaves the loop no vector instruction. */
KILN_DEVICE bool kiln_has_bit_if(uint32_t mask, int index, bool condition) {
    return condition & ((mask >> index & 1) != 0);
}

/* Each multiple of `bytes` would take two scalar registers for a whole loop. */
KILN_DEVICE const void *kiln_step_on(const void *first, const void *previous, int index,
                                     uint32_t bytes) {
    return index == 0 ? first : kiln_step(previous, 1, bytes);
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

KILN_DEVICE void kiln_end_load(const uint32_t *words) {
    (void)words;
}

KILN_DEVICE bool kiln_has_bit_if(uint32_t mask, int index, bool condition) {
    return ((condition ? mask : 0) & 1U << index) != 0;
}

KILN_DEVICE const void *kiln_step_on(const void *first, const void *previous, int index,
                                     uint32_t bytes) {
    (void)previous;
    return kiln_step(first, index, bytes);
}
#endif

#endif
