/* The device vocabulary of platform/kernel.h on AMD GPUs. It is written on the compiler's builtins,
 * which stay the same across releases of the HIP headers. */
#ifndef KILN_PLATFORM_AMD_KERNEL_PRIMITIVES_H
#define KILN_PLATFORM_AMD_KERNEL_PRIMITIVES_H

#include "hip_language.h"

#if defined(__GFX9__) || !defined(__HIP_DEVICE_COMPILE__)
#define KILN_WAVE_SIZE 64
#else
#define KILN_WAVE_SIZE 32
#endif

/* HIP's second launch bound counts waves on each of a compute unit's four SIMDs. */
#define KILN_KERNEL(name, type, threads, blocks)                                                   \
    static __global__ void __launch_bounds__(                                                      \
        threads, ((threads) * (blocks) + 4 * KILN_WAVE_SIZE - 1) / (4 * KILN_WAVE_SIZE))           \
        name(const type args)
#define KILN_ENTRY(name) ((const void *)(name))

/* The device pass would emit an external constant too, with its pointers to host objects. */
#ifdef __HIP_DEVICE_COMPILE__
#define KILN_RECORD static __attribute__((unused)) const
#else
#define KILN_RECORD extern "C" const
#endif

#define KILN_DEVICE static __device__ inline __attribute__((always_inline, unused))
#define KILN_UNROLL _Pragma("unroll")
#define KILN_UNROLL_BY(count) KILN_PRAGMA(unroll count)

typedef uint32_t kiln_words2 __attribute__((ext_vector_type(2)));
typedef uint32_t kiln_words4 __attribute__((ext_vector_type(4)));

KILN_DEVICE void *kiln_shared_memory(void) {
    extern __shared__ kiln_words4 kiln_dynamic_shared_memory[];
    return kiln_dynamic_shared_memory;
}

/* The waits of a release to the block. The fence implies them, but clang drops them where only a
 * loop's back edge brings a pending write; explicit ones stay. On CDNA a block's global accesses
 * pass through one cache in order, and need none. */
KILN_DEVICE void kiln_finish_accesses(void) {
#if defined(__GFX12__)
    asm volatile("s_wait_storecnt_dscnt 0");
#elif defined(__GFX10__) || defined(__GFX11__)
    asm volatile("s_waitcnt lgkmcnt(0)\n\ts_waitcnt_vscnt null, 0");
#else
    __builtin_amdgcn_s_waitcnt(0xc07f); /* lgkmcnt(0), and the other counters at their limits */
#endif
}

KILN_DEVICE void kiln_block_barrier(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    kiln_finish_accesses();
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

KILN_DEVICE void kiln_wave_barrier(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

KILN_DEVICE uint32_t kiln_hold(uint32_t word) {
    asm volatile("" : "+v"(word));
    return word;
}

#include "lanes.h"

/* Where the compiler cannot trace a pointer to an argument, as when it was an integer, it would use
 * a flat access, which counts as one to the LDS too and so makes every wait a full one. */
#define KILN_GLOBAL(type, address) ((__attribute__((address_space(1))) type *)(address))
#define KILN_READ(type, address, reuse)                                                            \
    ((reuse) == KILN_IN_SHARED ? *(const type *)(address)                                          \
     : (reuse) == KILN_STREAM  ? __builtin_nontemporal_load(KILN_GLOBAL(const type, address))      \
                               : (type)(*KILN_GLOBAL(const type, address)))
#define KILN_WRITE(type, address, value, reuse)                                                    \
    ((reuse) == KILN_IN_SHARED ? (void)(*(type *)(address) = (value))                              \
     : (reuse) == KILN_STREAM  ? __builtin_nontemporal_store(value, KILN_GLOBAL(type, address))    \
                               : (void)(*KILN_GLOBAL(type, address) = (value)))
#include "platform/accesses.h"

KILN_DEVICE const void *kiln_step(const void *address, uint32_t count, uint32_t bytes) {
    return (const char *)address + (uint64_t)count * bytes;
}

/* These chips have no prefetch for vector data. */
KILN_DEVICE void kiln_prefetch(const void *address) {
    (void)address;
}

/* A stream's kernels never overlap here. */
#define kiln_await_previous_kernel() ((void)0)
#define kiln_admit_next_kernel() ((void)0)

/* Copies go through registers. The compiler tracks them, so groups need no code. */
KILN_DEVICE void kiln_copy_async(void *shared, const void *global, int bytes, kiln_reuse reuse) {
    uint32_t words[4];
    kiln_load(words, global, bytes, reuse);
    kiln_store_shared(shared, words, bytes);
}

KILN_DEVICE void kiln_copy_async_or_zero(void *shared, const void *global, int bytes,
                                         bool is_inside) {
    uint32_t words[4] = {0, 0, 0, 0};
    if (is_inside) {
        kiln_load(words, global, bytes, KILN_KEEP);
    }
    kiln_store_shared(shared, words, bytes);
}

KILN_DEVICE void kiln_commit_copies(void) {
}

#define KILN_AWAIT_COPIES(pending) ((void)0)

KILN_DEVICE void kiln_counter_add(uint32_t *counter) {
    __hip_atomic_fetch_add(counter, 1U, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

KILN_DEVICE void kiln_counter_await(const uint32_t *counter, uint32_t value) {
    while (__hip_atomic_load(counter, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT) < value) {
        __builtin_amdgcn_s_sleep(1);
    }
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
}

KILN_DEVICE uint32_t kiln_counter_take(uint32_t *counter) {
    return __hip_atomic_fetch_add(counter, 1U, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

KILN_DEVICE uint32_t kiln_counter_poll(const uint32_t *counter) {
    return __hip_atomic_load(counter, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

KILN_DEVICE float kiln_f16_value(uint32_t bits) {
    return (float)__builtin_bit_cast(_Float16, (uint16_t)bits);
}

#ifdef __gfx950__
typedef float kiln_floats2 __attribute__((ext_vector_type(2)));

KILN_DEVICE uint32_t kiln_f16_pair(float low, float high) {
    typedef _Float16 halves __attribute__((ext_vector_type(2)));
    const kiln_floats2 pair = {low, high};
    return __builtin_bit_cast(uint32_t, __builtin_convertvector(pair, halves));
}

KILN_DEVICE uint32_t kiln_bf16_pair(float low, float high) {
    typedef __bf16 halves __attribute__((ext_vector_type(2)));
    const kiln_floats2 pair = {low, high};
    return __builtin_bit_cast(uint32_t, __builtin_convertvector(pair, halves));
}
#else
KILN_DEVICE uint32_t kiln_f16_pair(float low, float high) {
    return __builtin_bit_cast(uint16_t, (_Float16)low) |
           (uint32_t)__builtin_bit_cast(uint16_t, (_Float16)high) << 16;
}

KILN_DEVICE uint32_t kiln_bf16_bits(float value) {
    const uint32_t bits = __builtin_bit_cast(uint32_t, value);
    return value != value ? 0x7fffU : (bits + 0x7fffU + (bits >> 16 & 1)) >> 16;
}

KILN_DEVICE uint32_t kiln_bf16_pair(float low, float high) {
    return kiln_bf16_bits(low) | kiln_bf16_bits(high) << 16;
}
#endif

#endif
