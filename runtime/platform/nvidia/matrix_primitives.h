/* The matrix fragments of platform/matrix.h on NVIDIA GPUs: ldmatrix and mma.sync. */
#ifndef KILN_PLATFORM_NVIDIA_MATRIX_PRIMITIVES_H
#define KILN_PLATFORM_NVIDIA_MATRIX_PRIMITIVES_H

#define KILN_MATRIX_MMA
#include "platform/matrix_layouts.h"

KILN_DEVICE kiln_fragment kiln_gather_fragment(const void *const *chunks) {
    kiln_fragment fragment;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(fragment.words[0]), "=r"(fragment.words[1]), "=r"(fragment.words[2]),
                   "=r"(fragment.words[3])
                 : "r"(kiln_shared_address(chunks[0]))
                 : "memory");
    return fragment;
}

/* Columns 8 * half to 8 * half + 7. The compiler drops a half whose sums are never read. */
#define KILN_MULTIPLY_HALF(type, half)                                                             \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "                             \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                          \
        : "+f"(sums->values[4 * (half)]), "+f"(sums->values[4 * (half) + 1]),                      \
          "+f"(sums->values[4 * (half) + 2]), "+f"(sums->values[4 * (half) + 3])                   \
        : "r"(left.words[0]), "r"(left.words[1]), "r"(left.words[2]), "r"(left.words[3]),          \
          "r"(right.words[2 * (half)]), "r"(right.words[2 * (half) + 1]))

KILN_DEVICE void kiln_multiply_f16(kiln_sums *sums, kiln_fragment left, kiln_fragment right) {
    KILN_MULTIPLY_HALF("f16", 0);
    KILN_MULTIPLY_HALF("f16", 1);
}

KILN_DEVICE void kiln_multiply_bf16(kiln_sums *sums, kiln_fragment left, kiln_fragment right) {
    KILN_MULTIPLY_HALF("bf16", 0);
    KILN_MULTIPLY_HALF("bf16", 1);
}

KILN_DEVICE kiln_slice kiln_load_slice(kiln_side side, bool is_depth_fast, const uint16_t *first,
                                       int pitch) {
    const void *row = first + kiln_slice_row(side, is_depth_fast, pitch);
    kiln_slice slice;
    if (is_depth_fast) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(slice.words[0]), "=r"(slice.words[1]), "=r"(slice.words[2]),
                       "=r"(slice.words[3])
                     : "r"(kiln_shared_address(row))
                     : "memory");
    } else {
        const kiln_fragment fragment = kiln_gather_fragment(&row);
        memcpy(&slice, &fragment, sizeof slice);
    }
    return slice;
}

/* The matrix cores would truncate. Before Hopper, only ties away from zero are to be had. */
KILN_DEVICE uint32_t kiln_round_to_tf32(uint32_t bits) {
#if __CUDA_ARCH__ >= 900
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
#else
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
#endif
    return bits;
}

KILN_DEVICE void kiln_multiply_tf32(kiln_sums *sums, kiln_slice left, kiln_slice right, int half) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums->values[4 * half]), "+f"(sums->values[4 * half + 1]),
          "+f"(sums->values[4 * half + 2]), "+f"(sums->values[4 * half + 3])
        : "r"(left.words[0]), "r"(left.words[1]), "r"(left.words[2]), "r"(left.words[3]),
          "r"(right.words[2 * half]), "r"(right.words[2 * half + 1]));
}

KILN_DEVICE void kiln_multiply_slices(kiln_dtype dtype, kiln_sums *sums, kiln_slice left,
                                      kiln_slice right) {
    if (dtype == KILN_F32) {
        kiln_multiply_tf32(sums, left, right, 0);
        kiln_multiply_tf32(sums, left, right, 1);
    } else if (dtype == KILN_F16) {
        KILN_MULTIPLY_HALF("f16", 0);
        KILN_MULTIPLY_HALF("f16", 1);
    } else {
        KILN_MULTIPLY_HALF("bf16", 0);
        KILN_MULTIPLY_HALF("bf16", 1);
    }
}

#undef KILN_MULTIPLY_HALF

#endif
