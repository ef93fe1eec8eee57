/* kiln_shared_add(address, word), kiln_shared_max(address, word)
 *     Change an unsigned word of shared memory indivisibly. Whole numbers give the same result in
 *     any order, so these keep a kernel's bits the same on every run. */
#ifndef KILN_PLATFORM_SHARED_ATOMICS_H
#define KILN_PLATFORM_SHARED_ATOMICS_H

#include "platform/kernel.h"

#if defined(__CUDA_ARCH__)
KILN_DEVICE void kiln_shared_add(uint32_t *address, uint32_t word) {
    atomicAdd(address, word);
}

KILN_DEVICE void kiln_shared_max(uint32_t *address, uint32_t word) {
    atomicMax(address, word);
}
#elif defined(__HIP_DEVICE_COMPILE__)
KILN_DEVICE void kiln_shared_add(uint32_t *address, uint32_t word) {
    __hip_atomic_fetch_add(address, word, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
}

KILN_DEVICE void kiln_shared_max(uint32_t *address, uint32_t word) {
    __hip_atomic_fetch_max(address, word, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
}
#else
/* The host runs a block's threads in turn. */
KILN_DEVICE void kiln_shared_add(uint32_t *address, uint32_t word) {
    uint32_t old;
    kiln_load_shared(&old, address, sizeof old);
    *address = old + word;
}

KILN_DEVICE void kiln_shared_max(uint32_t *address, uint32_t word) {
    uint32_t old;
    kiln_load_shared(&old, address, sizeof old);
    *address = old > word ? old : word;
}
#endif

#endif
