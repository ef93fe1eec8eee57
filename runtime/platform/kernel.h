/* The device vocabulary: all that a template may use besides C, threadIdx, blockIdx, gridDim,
 * memcpy, memset and the maths listed in amd/hip_language.h. Each platform's kernel_primitives.h
 * supplies what is declared in this comment, and the rest of this file builds on that. Sizes and
 * counts marked constant must be known after inlining.
 *
 * KILN_KERNEL(name, type, threads, blocks) { ... }
 *     A kernel with one argument, `const type args`, run by one-dimensional blocks of `threads`,
 *     with few enough registers that `blocks` of them fit on a compute unit.
 * KILN_ENTRY(name)           the kernel's entry point, for its kiln_kernel record
 * KILN_RECORD                storage class of a constant that host code links to
 * KILN_DEVICE                an inlined device function
 * KILN_UNROLL, KILN_UNROLL_BY(count)
 * KILN_WAVE_SIZE             32 or 64
 *
 * kiln_shared_memory()       the block's dynamic shared memory, aligned to 16 bytes
 * kiln_block_barrier()       waits for the block, and orders its memory accesses
 * kiln_wave_barrier()        the same for the wave
 * kiln_hold(word)            `word`, kept in a register instead of recomputed inside a later loop
 * kiln_shuffle(word, lane)   `word` of that lane; the whole wave must call it
 * kiln_shuffle_xor(word, distance)
 *     The same from lane ^ distance. A constant power of two is much the fastest on AMD.
 *
 * kiln_load(words, address, bytes, reuse), kiln_store(address, words, bytes, reuse)
 *     One access to global memory of a constant 1, 2, 4, 8 or 16 bytes, aligned to its size.
 * kiln_load_shared(words, address, bytes), kiln_store_shared(address, words, bytes)
 * kiln_step(address, count, bytes)
 *     A global address plus a product of two 32-bit numbers: one instruction, which the compiler
 *     would otherwise take apart.
 * kiln_prefetch(address)     starts to bring the address into the L2
 *
 * kiln_copy_async(shared, global, bytes, reuse)
 * kiln_copy_async_or_zero(shared, global, bytes, is_inside)
 *     Start a copy into shared memory, sized like kiln_load. Unless `is_inside`, the second form
 *     writes zeros and does not read.
 * kiln_commit_copies()       closes a group of this thread's copies, possibly an empty one
 * KILN_AWAIT_COPIES(pending) waits until at most this many of the newest groups are incomplete
 *
 * kiln_counter_add(counter), kiln_counter_await(counter, value)
 *     Add one with release order; wait for `value` or more with acquire order. Device scope.
 * kiln_counter_take(counter), kiln_counter_poll(counter)
 *     Add one and return the old value; read the value, in a loop that waits. They order nothing.
 *     A block may wait only for blocks that are known to be running: see device/team.h.
 *
 * kiln_await_previous_kernel(), kiln_admit_next_kernel()
 *     A kernel that is launched early must call the first before it touches global memory. It can
 *     start once every block of the previous kernel has called the second, or has ended.
 *
 * kiln_f16_value(bits), kiln_f16_pair(low, high), kiln_bf16_pair(low, high)
 *     The value of the low 16 bits; two floats rounded to nearest even and packed in a word.
 */
#ifndef KILN_PLATFORM_KERNEL_H
#define KILN_PLATFORM_KERNEL_H

#include "core/divisor.h"
#include "core/instance.h"

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether data will be read again soon, which steers what the caches drop first. KILN_IN_SHARED is
 * for an address in shared memory, and only that. */
typedef enum kiln_reuse { KILN_KEEP, KILN_STREAM, KILN_IN_SHARED } kiln_reuse;

#define KILN_PRAGMA(text) _Pragma(#text)
#define KILN_ALIGNED(bytes) __attribute__((aligned(bytes)))

#include "kernel_primitives.h"

/* Elements as they lie in memory. */
typedef uint16_t kiln_f16;
typedef uint16_t kiln_bf16;
typedef float kiln_f32;
typedef double kiln_f64;
typedef uint8_t kiln_u8;
typedef int32_t kiln_i32;
typedef int64_t kiln_i64;

/* For value < 2^31. */
KILN_DEVICE uint32_t kiln_divide(uint32_t value, kiln_divisor divisor) {
    const uint32_t high = (uint32_t)(((uint64_t)value * divisor.multiplier) >> 32);
    return (high + value) >> divisor.shift;
}

KILN_DEVICE int kiln_lane(void) {
    return (int)(threadIdx.x % KILN_WAVE_SIZE);
}

KILN_DEVICE uint32_t kiln_f32_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

KILN_DEVICE float kiln_f32_value(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* kiln_get_TYPE reads element `index` of packed words. kiln_pack_TYPE rounds `count` values, a
 * constant, into packed words. */

KILN_DEVICE float kiln_get_f16(const uint32_t *words, int index) {
    return kiln_f16_value(words[index / 2] >> (index % 2 * 16));
}

KILN_DEVICE float kiln_get_bf16(const uint32_t *words, int index) {
    const uint32_t word = words[index / 2];
    return kiln_f32_value(index % 2 == 0 ? word << 16 : word & 0xffff0000U);
}

KILN_DEVICE float kiln_get_f32(const uint32_t *words, int index) {
    return kiln_f32_value(words[index]);
}

KILN_DEVICE double kiln_get_f64(const uint32_t *words, int index) {
    const uint64_t bits = words[2 * index] | (uint64_t)words[2 * index + 1] << 32;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

KILN_DEVICE void kiln_pack_f16(uint32_t *words, const float *values, int count) {
    KILN_UNROLL
    for (int index = 0; index < count; index += 2) {
        words[index / 2] = kiln_f16_pair(values[index], index + 1 < count ? values[index + 1] : 0);
    }
}

KILN_DEVICE void kiln_pack_bf16(uint32_t *words, const float *values, int count) {
    KILN_UNROLL
    for (int index = 0; index < count; index += 2) {
        words[index / 2] = kiln_bf16_pair(values[index], index + 1 < count ? values[index + 1] : 0);
    }
}

KILN_DEVICE void kiln_pack_f32(uint32_t *words, const float *values, int count) {
    KILN_UNROLL
    for (int index = 0; index < count; index++) {
        words[index] = kiln_f32_bits(values[index]);
    }
}

KILN_DEVICE void kiln_pack_f64(uint32_t *words, const double *values, int count) {
    KILN_UNROLL
    for (int index = 0; index < count; index++) {
        uint64_t bits;
        memcpy(&bits, &values[index], sizeof bits);
        words[2 * index] = (uint32_t)bits;
        words[2 * index + 1] = (uint32_t)(bits >> 32);
    }
}

/* One element of an array whose type is known only at run time: f16, bf16 or f32. Loading and
 * converting are apart, so that a thread need not wait for the load where it starts it. */
KILN_DEVICE uint32_t kiln_read_bits(const void *array, kiln_dtype dtype, int64_t index) {
    return dtype == KILN_F32 ? ((const uint32_t *)array)[index] : ((const uint16_t *)array)[index];
}

KILN_DEVICE float kiln_bits_value(uint32_t bits, kiln_dtype dtype) {
    if (dtype == KILN_F32) {
        return kiln_f32_value(bits);
    }
    return dtype == KILN_F16 ? kiln_get_f16(&bits, 0) : kiln_get_bf16(&bits, 0);
}

KILN_DEVICE void kiln_write_f32(void *array, kiln_dtype dtype, int64_t index, float value) {
    if (dtype == KILN_F32) {
        ((float *)array)[index] = value;
        return;
    }
    const uint32_t bits = dtype == KILN_F16 ? kiln_f16_pair(value, 0) : kiln_bf16_pair(value, 0);
    ((uint16_t *)array)[index] = (uint16_t)bits;
}

KILN_DEVICE float kiln_shuffle_f32(float value, int lane) {
    return kiln_f32_value(kiln_shuffle(kiln_f32_bits(value), lane));
}

KILN_DEVICE double kiln_shuffle_f64(double value, int lane) {
    uint32_t words[2];
    kiln_pack_f64(words, &value, 1);
    words[0] = kiln_shuffle(words[0], lane);
    words[1] = kiln_shuffle(words[1], lane);
    return kiln_get_f64(words, 0);
}

KILN_DEVICE float kiln_shuffle_xor_f32(float value, int distance) {
    return kiln_f32_value(kiln_shuffle_xor(kiln_f32_bits(value), distance));
}

KILN_DEVICE double kiln_shuffle_xor_f64(double value, int distance) {
    uint32_t words[2];
    kiln_pack_f64(words, &value, 1);
    words[0] = kiln_shuffle_xor(words[0], distance);
    words[1] = kiln_shuffle_xor(words[1], distance);
    return kiln_get_f64(words, 0);
}

/* The sum over each aligned group of `lanes` lanes, a power of two, in every lane of the group. */
KILN_DEVICE float kiln_wave_sum_f32(float value, int lanes) {
    KILN_UNROLL
    for (int distance = KILN_WAVE_SIZE / 2; distance > 0; distance /= 2) {
        if (distance < lanes) {
            value += kiln_shuffle_xor_f32(value, distance);
        }
    }
    return value;
}

KILN_DEVICE double kiln_wave_sum_f64(double value, int lanes) {
    KILN_UNROLL
    for (int distance = KILN_WAVE_SIZE / 2; distance > 0; distance /= 2) {
        if (distance < lanes) {
            value += kiln_shuffle_xor_f64(value, distance);
        }
    }
    return value;
}

#endif
