/* Kernels with the faults that the checks exist to find. They are compiled for controls.py, and
 * never run. */
#include "platform/kernel.h"

enum { THREADS = 256 };

typedef struct arguments {
    uintptr_t data;
    int count;
} arguments;

KILN_DEVICE uint32_t *own_vector(const arguments *args, int step) {
    return (uint32_t *)args->data + 4 * (step * THREADS + threadIdx.x);
}

#define CONTROL(name) extern "C" __global__ void __launch_bounds__(THREADS, 1) name(arguments args)

/* The compiler cannot tell where an integer points. */
CONTROL(flat) {
    *own_vector(&args, 0) = 1;
}

CONTROL(scratch) {
    uint32_t table[256];
    KILN_UNROLL_BY(1)
    for (int index = 0; index < args.count; index++) {
        table[kiln_hold(index)] = index;
    }
    kiln_store(own_vector(&args, 0), &table[threadIdx.x], 4, KILN_KEEP);
}

CONTROL(bare_barrier) {
    const uint32_t word = args.count;
    kiln_store(own_vector(&args, 0), &word, 4, KILN_KEEP);
    kiln_store_shared((uint32_t *)kiln_shared_memory() + threadIdx.x, &word, 4);
#ifdef __GFX12__
    asm volatile("s_barrier_signal -1\n\ts_barrier_wait -1" ::: "memory");
#else
    asm volatile("s_barrier" ::: "memory");
#endif
}

#define VECTOR(type, count) type __attribute__((ext_vector_type(count)))
#if defined(__GFX12__)
enum { HALVES = 8, SUMS = 8 };
#define MULTIPLY(a, sums) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, a, sums)
#elif defined(__GFX11__)
enum { HALVES = 16, SUMS = 8 };
#define MULTIPLY(a, sums) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, a, sums)
#else
enum { HALVES = 4, SUMS = 4 };
#define MULTIPLY(a, sums) __builtin_amdgcn_mfma_f32_16x16x16f16(a, a, sums, 0, 0, 0)
#endif
typedef VECTOR(_Float16, HALVES) fragment;
typedef VECTOR(float, SUMS) accumulator;

/* It gathers its fragments element by element, and awaits each. */
CONTROL(gathered_fragments) {
    const _Float16 *tile = (const _Float16 *)kiln_shared_memory() + threadIdx.x;
    accumulator sums = 0;
    KILN_UNROLL_BY(1)
    for (int step = 0; step < args.count; step++) {
        KILN_UNROLL
        for (int half = 0; half < 2; half++) {
            fragment gathered;
            KILN_UNROLL
            for (int index = 0; index < HALVES; index++) {
                const _Float16 element = tile[kiln_hold(step + (half * HALVES + index) * THREADS)];
                gathered[index] = kiln_f16_value(kiln_hold(__builtin_bit_cast(uint16_t, element)));
            }
            sums = MULTIPLY(gathered, sums);
        }
    }
    const uint32_t bits = kiln_f32_bits(sums[0]);
    kiln_store(own_vector(&args, 0), &bits, 4, KILN_KEEP);
}

/* Its lanes also exchange their sums through the LDS's crossbar. */
CONTROL(one_load_at_a_time) {
    uint32_t sum = 0;
    KILN_UNROLL_BY(1)
    for (int step = 0; step < args.count; step++) {
        uint32_t words[4];
        kiln_load(words, own_vector(&args, step), 16, KILN_KEEP);
        sum += words[0] + words[1] + words[2] + words[3];
    }
    for (int distance = 1; distance < KILN_WAVE_SIZE; distance *= 2) {
        sum += __builtin_amdgcn_ds_bpermute((kiln_lane() ^ distance) * 4, sum);
    }
    kiln_store(own_vector(&args, 0), &sum, 4, KILN_KEEP);
}

/* controls.py launches it with more shared memory than its blocks have room for. */
CONTROL(crowded) {
    (void)args;
}
