/* The matrix fragments of platform/matrix.h on AMD GPUs: MFMA on CDNA, and WMMA from RDNA 3 on. */
#ifndef KILN_PLATFORM_AMD_MATRIX_PRIMITIVES_H
#define KILN_PLATFORM_AMD_MATRIX_PRIMITIVES_H

#if defined(__GFX9__) || !defined(__HIP_DEVICE_COMPILE__)
#define KILN_MATRIX_MFMA
#define KILN_MULTIPLY_F16(...) __builtin_amdgcn_mfma_f32_16x16x16f16(__VA_ARGS__, 0, 0, 0)
#define KILN_MULTIPLY_BF16(...) __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(__VA_ARGS__, 0, 0, 0)
#elif defined(__GFX11__)
#define KILN_MATRIX_WMMA_GFX11
#define KILN_MULTIPLY_F16 __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#define KILN_MULTIPLY_BF16 __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32
#elif defined(__GFX12__)
#define KILN_MATRIX_WMMA_GFX12
#define KILN_MULTIPLY_F16 __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#define KILN_MULTIPLY_BF16 __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12
#endif
#include "platform/matrix_layouts.h"

typedef _Float16 kiln_f16_operand __attribute__((ext_vector_type(KILN_FRAGMENT_ELEMENTS)));
typedef short kiln_bf16_operand __attribute__((ext_vector_type(KILN_FRAGMENT_ELEMENTS)));
typedef float kiln_sums_operand __attribute__((ext_vector_type(KILN_LANE_SUMS)));

#define KILN_MULTIPLY(instruction, operand)                                                        \
    __builtin_bit_cast(kiln_sums, instruction(__builtin_bit_cast(operand, left),                   \
                                              __builtin_bit_cast(operand, right),                  \
                                              __builtin_bit_cast(kiln_sums_operand, *sums)))

KILN_DEVICE void kiln_multiply_f16(kiln_sums *sums, kiln_fragment left, kiln_fragment right) {
    *sums = KILN_MULTIPLY(KILN_MULTIPLY_F16, kiln_f16_operand);
}

KILN_DEVICE void kiln_multiply_bf16(kiln_sums *sums, kiln_fragment left, kiln_fragment right) {
    *sums = KILN_MULTIPLY(KILN_MULTIPLY_BF16, kiln_bf16_operand);
}

#ifdef KILN_MATRIX_MFMA
KILN_DEVICE void kiln_multiply_f32(kiln_sums *sums, float left, float right) {
    const kiln_sums_operand before = __builtin_bit_cast(kiln_sums_operand, *sums);
    *sums = __builtin_bit_cast(kiln_sums,
                               __builtin_amdgcn_mfma_f32_16x16x4f32(left, right, before, 0, 0, 0));
}
#endif

#undef KILN_MULTIPLY
#undef KILN_MULTIPLY_F16
#undef KILN_MULTIPLY_BF16

#endif
