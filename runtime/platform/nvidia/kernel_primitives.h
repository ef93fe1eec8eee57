/* The device vocabulary of platform/kernel.h on NVIDIA GPUs, sm_80 and later. Conversions are PTX
 * because cuda_fp16.h and cuda_bf16.h would double each instance's compile time. */
#ifndef KILN_PLATFORM_NVIDIA_KERNEL_PRIMITIVES_H
#define KILN_PLATFORM_NVIDIA_KERNEL_PRIMITIVES_H

/* Catalogs count blocks for sm_90, where a unit has 2,048 threads. Other chips' code may need a
 * few more registers, and would spill within the same bound. */
#if __CUDA_ARCH__ != 900
#define KILN_WITH_ROOM(blocks) ((blocks) > 2 ? (blocks) * 3 / 4 : (blocks))
#else
#define KILN_WITH_ROOM(blocks) (blocks)
#endif
#if __CUDA_ARCH__ == 860 || __CUDA_ARCH__ == 890 || __CUDA_ARCH__ == 1200
#define KILN_FITTING(threads, blocks) ((threads) * (blocks) > 1536 ? 1536 / (threads) : (blocks))
#else
#define KILN_FITTING(threads, blocks) (blocks)
#endif

#define KILN_KERNEL(name, type, threads, blocks)                                                   \
    static __global__ void __launch_bounds__(threads,                                              \
                                             KILN_FITTING(threads, KILN_WITH_ROOM(blocks)))        \
        name(const __grid_constant__ type args)
#define KILN_ENTRY(name) ((const void *)(name))
#define KILN_RECORD extern "C" const
#define KILN_DEVICE static __device__ __forceinline__ __attribute__((unused))
#define KILN_UNROLL _Pragma("unroll")
#define KILN_UNROLL_BY(count) KILN_PRAGMA(unroll(count))
#define KILN_WAVE_SIZE 32

KILN_DEVICE void *kiln_shared_memory(void) {
    extern __shared__ uint4 kiln_dynamic_shared_memory[];
    return kiln_dynamic_shared_memory;
}

KILN_DEVICE uint32_t kiln_shared_address(const void *address) {
    return (uint32_t)__cvta_generic_to_shared(address);
}

KILN_DEVICE void kiln_block_barrier(void) {
    __syncthreads();
}

KILN_DEVICE void kiln_wave_barrier(void) {
    __syncwarp();
}

KILN_DEVICE uint32_t kiln_hold(uint32_t word) {
    asm volatile("" : "+r"(word));
    return word;
}

KILN_DEVICE uint32_t kiln_shuffle(uint32_t word, int lane) {
    return __shfl_sync(0xffffffffU, word, lane);
}

KILN_DEVICE uint32_t kiln_shuffle_xor(uint32_t word, int distance) {
    return __shfl_xor_sync(0xffffffffU, word, distance);
}

typedef uint2 kiln_words2;
typedef uint4 kiln_words4;

/* Streaming accesses. The toolkit's __ldcs and __stcs come with hundreds like them to parse. */
#define KILN_STREAMING(type, held, suffix, constraint)                                             \
    KILN_DEVICE type kiln_read_once(const type *address) {                                         \
        held value;                                                                                \
        asm volatile("ld.global.cs." suffix " %0, [%1];" : "=" constraint(value) : "l"(address));  \
        return (type)value;                                                                        \
    }                                                                                              \
    KILN_DEVICE void kiln_write_once(type *address, type value) {                                  \
        asm("st.global.cs." suffix " [%0], %1;" ::"l"(address), constraint((held)value)            \
            : "memory");                                                                           \
    }

KILN_STREAMING(uint8_t, uint32_t, "u8", "r")
KILN_STREAMING(uint16_t, uint16_t, "u16", "h")
KILN_STREAMING(uint32_t, uint32_t, "u32", "r")

#undef KILN_STREAMING

KILN_DEVICE uint2 kiln_read_once(const uint2 *address) {
    uint2 value;
    asm volatile("ld.global.cs.v2.u32 {%0,%1}, [%2];"
                 : "=r"(value.x), "=r"(value.y)
                 : "l"(address));
    return value;
}

KILN_DEVICE uint4 kiln_read_once(const uint4 *address) {
    uint4 value;
    asm volatile("ld.global.cs.v4.u32 {%0,%1,%2,%3}, [%4];"
                 : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
                 : "l"(address));
    return value;
}

KILN_DEVICE void kiln_write_once(uint2 *address, uint2 value) {
    asm("st.global.cs.v2.u32 [%0], {%1,%2};" ::"l"(address), "r"(value.x), "r"(value.y) : "memory");
}

KILN_DEVICE void kiln_write_once(uint4 *address, uint4 value) {
    asm("st.global.cs.v4.u32 [%0], {%1,%2,%3,%4};" ::"l"(address), "r"(value.x), "r"(value.y),
        "r"(value.z), "r"(value.w)
        : "memory");
}

#define KILN_READ(type, address, reuse)                                                            \
    ((reuse) == KILN_STREAM ? kiln_read_once((const type *)(address)) : *(const type *)(address))
#define KILN_WRITE(type, address, value, reuse)                                                    \
    ((reuse) == KILN_STREAM ? kiln_write_once((type *)(address), value)                            \
                            : (void)(*(type *)(address) = (value)))
#include "platform/accesses.h"

KILN_DEVICE const void *kiln_step(const void *address, uint32_t count, uint32_t bytes) {
    const void *stepped;
    asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(stepped) : "r"(count), "r"(bytes), "l"(address));
    __builtin_assume(__isGlobal(stepped));
    return stepped;
}

KILN_DEVICE void kiln_prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/* cp.async moves 4, 8 or 16 bytes, and can bypass the L1 only with 16. Its form with a predicate is
 * one instruction, where the form with a source size is five. */
#define KILN_COPY_OR_ZERO(cache, size)                                                             \
    asm volatile("{ .reg .pred outside; setp.eq.u32 outside, %2, 0; "                              \
                 "cp.async." cache ".shared.global [%0], [%1], " #size                             \
                 ", outside; }" ::"r"(kiln_shared_address(shared)),                                \
                 "l"(global), "r"((uint32_t)is_inside)                                             \
                 : "memory")

KILN_DEVICE void kiln_copy_async_or_zero(void *shared, const void *global, int bytes,
                                         bool is_inside) {
    if (bytes == 16) {
        KILN_COPY_OR_ZERO("cg", 16);
    } else if (bytes == 8) {
        KILN_COPY_OR_ZERO("ca", 8);
    } else if (bytes == 4) {
        KILN_COPY_OR_ZERO("ca", 4);
    } else {
        uint32_t word = 0;
        if (is_inside) {
            kiln_load(&word, global, bytes, KILN_KEEP);
        }
        kiln_store_shared(shared, &word, bytes);
    }
}

#undef KILN_COPY_OR_ZERO

/* ptxas 13.0 encodes a copy with a cache hint as an illegal instruction if part of its shared
 * address comes from a uniform register. This limit is above every such address, but differs from
 * lane to lane and is unknown to ptxas, so it can neither drop it nor split the result. */
KILN_DEVICE uint32_t kiln_in_own_register(uint32_t address) {
    uint32_t limit;
    asm("mov.u32 %0, %%lanemask_ge;" : "=r"(limit));
    return umin(address, limit);
}

KILN_DEVICE void kiln_copy_async(void *shared, const void *global, int bytes, kiln_reuse reuse) {
    if (bytes == 16 && reuse == KILN_STREAM) {
        uint64_t policy;
        asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
        const uint32_t destination = kiln_in_own_register(kiln_shared_address(shared));
        asm volatile(
            "cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"(destination),
            "l"(global), "l"(policy)
            : "memory");
    } else {
        kiln_copy_async_or_zero(shared, global, bytes, true);
    }
}

KILN_DEVICE void kiln_commit_copies(void) {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

#define KILN_AWAIT_COPIES(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

KILN_DEVICE void kiln_counter_add(uint32_t *counter) {
    asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}

KILN_DEVICE void kiln_counter_await(const uint32_t *counter, uint32_t value) {
    uint32_t seen;
    do {
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
    } while (seen < value);
}

KILN_DEVICE uint32_t kiln_counter_take(uint32_t *counter) {
    uint32_t old;
    asm volatile("atom.relaxed.gpu.global.add.u32 %0, [%1], 1;" : "=r"(old) : "l"(counter));
    return old;
}

KILN_DEVICE uint32_t kiln_counter_poll(const uint32_t *counter) {
    uint32_t seen;
    asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter));
    return seen;
}

KILN_DEVICE void kiln_await_previous_kernel(void) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

KILN_DEVICE void kiln_admit_next_kernel(void) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

KILN_DEVICE float kiln_f16_value(uint32_t bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((uint16_t)bits));
    return value;
}

KILN_DEVICE uint32_t kiln_f16_pair(float low, float high) {
    uint32_t word;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
}

KILN_DEVICE uint32_t kiln_bf16_pair(float low, float high) {
    uint32_t word;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
}

#endif
