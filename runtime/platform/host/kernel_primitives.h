/* The device vocabulary of platform/kernel.h on the CPU, where kernels compile as plain C. It is
 * as strict as a GPU may be: a misaligned access is a fault, shared memory starts as NaN, and an
 * asynchronous copy lands only when it is awaited. KILN_WAVE_SIZE comes from the build. */
#ifndef KILN_PLATFORM_HOST_KERNEL_PRIMITIVES_H
#define KILN_PLATFORM_HOST_KERNEL_PRIMITIVES_H

#include "platform/host/simulator.h"

#include <math.h>
#include <string.h>

/* For a build that only plans, and so need not compile the kernels' bodies. */
#ifndef KILN_HOST_EMPTY_KERNELS
#define KILN_HOST_EMPTY_KERNELS 0
#endif

#define KILN_KERNEL(name, type, threads, blocks)                                                   \
    static void name(const type args);                                                             \
    static void name##_entry(const void *kiln_untyped) {                                           \
        if (KILN_HOST_EMPTY_KERNELS) {                                                             \
            kiln_host_fault("this build has no kernels");                                          \
        }                                                                                          \
        name(*(const type *)kiln_untyped);                                                         \
    }                                                                                              \
    static void name(const type args)
#define KILN_ENTRY(name) ((const void *)name##_entry)
#define KILN_RECORD const
#define KILN_DEVICE static inline __attribute__((unused))
#define KILN_UNROLL
#define KILN_UNROLL_BY(count)

#define threadIdx (kiln_host_position->thread)
#define blockIdx (kiln_host_position->block)
#define gridDim (kiln_host_position->grid)

KILN_DEVICE void *kiln_shared_memory(void) {
    return kiln_host_position->shared_memory;
}

KILN_DEVICE void kiln_block_barrier(void) {
    kiln_host_block_barrier();
}

KILN_DEVICE void kiln_wave_barrier(void) {
    (void)kiln_host_wave_gather(NULL, 0);
}

KILN_DEVICE uint32_t kiln_hold(uint32_t word) {
    return word;
}

KILN_DEVICE uint32_t kiln_shuffle(uint32_t word, int lane) {
    return kiln_host_wave_gather(&word, 1)[lane % KILN_WAVE_SIZE].words[0];
}

KILN_DEVICE uint32_t kiln_shuffle_xor(uint32_t word, int distance) {
    return kiln_shuffle(word, (int)(threadIdx.x % KILN_WAVE_SIZE) ^ distance);
}

KILN_DEVICE void kiln_host_check_alignment(const void *address, int bytes) {
    if ((uintptr_t)address % (uintptr_t)bytes != 0) {
        kiln_host_fault("a misaligned access");
    }
}

/* AMD's global accesses cannot reach shared memory. */
KILN_DEVICE void kiln_host_check_access(const void *address, int bytes, kiln_reuse reuse) {
    const uintptr_t offset = (uintptr_t)address - (uintptr_t)kiln_host_position->shared_memory;
    if (reuse != KILN_IN_SHARED && offset < kiln_host_position->shared_bytes) {
        kiln_host_fault("a global access to shared memory");
    }
    kiln_host_check_alignment(address, bytes);
}

typedef struct kiln_words2 {
    uint32_t x, y;
} kiln_words2;

typedef struct kiln_words4 {
    uint32_t x, y, z, w;
} kiln_words4;

#define KILN_READ(type, address, reuse)                                                            \
    (kiln_host_check_access(address, sizeof(type), reuse), *(const type *)(address))
#define KILN_WRITE(type, address, value, reuse)                                                    \
    (kiln_host_check_access(address, sizeof(type), reuse), *(type *)(address) = (value))
#include "platform/accesses.h"

KILN_DEVICE const void *kiln_step(const void *address, uint32_t count, uint32_t bytes) {
    return (const char *)address + (uint64_t)count * bytes;
}

/* Reads the address, so that a sanitizer sees a prefetch that strays. */
KILN_DEVICE void kiln_prefetch(const void *address) {
    (void)*(const volatile char *)address;
}

/* A stream's kernels never overlap here. */
#define kiln_await_previous_kernel() ((void)0)
#define kiln_admit_next_kernel() ((void)0)

KILN_DEVICE void kiln_copy_async_or_zero(void *shared, const void *global, int bytes,
                                         bool is_inside) {
    uint32_t words[4] = {0, 0, 0, 0};
    if (is_inside) {
        kiln_load(words, global, bytes, KILN_KEEP);
    }
    kiln_host_check_alignment(shared, bytes);
    kiln_host_start_copy(shared, words, bytes);
}

KILN_DEVICE void kiln_copy_async(void *shared, const void *global, int bytes, kiln_reuse reuse) {
    (void)reuse;
    kiln_copy_async_or_zero(shared, global, bytes, true);
}

KILN_DEVICE void kiln_commit_copies(void) {
    kiln_host_commit_copies();
}

#define KILN_AWAIT_COPIES(pending) kiln_host_await_copies(pending)

KILN_DEVICE void kiln_counter_add(uint32_t *counter) {
    *counter += 1;
}

KILN_DEVICE void kiln_counter_await(const uint32_t *counter, uint32_t value) {
    while (*(const volatile uint32_t *)counter < value) {
        kiln_host_pause();
    }
}

KILN_DEVICE uint32_t kiln_counter_take(uint32_t *counter) {
    return (*counter)++;
}

KILN_DEVICE uint32_t kiln_counter_poll(const uint32_t *counter) {
    kiln_host_pause();
    return *(const volatile uint32_t *)counter;
}

KILN_DEVICE float kiln_f16_value(uint32_t bits) {
    return kiln_host_f16_value((uint16_t)bits);
}

KILN_DEVICE uint32_t kiln_f16_pair(float low, float high) {
    return kiln_host_f16_bits(low) | (uint32_t)kiln_host_f16_bits(high) << 16;
}

KILN_DEVICE uint32_t kiln_bf16_pair(float low, float high) {
    return kiln_host_bf16_bits(low) | (uint32_t)kiln_host_bf16_bits(high) << 16;
}

#endif
