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
#ifdef __gfx950__
#define KILN_MATRIX_CDNA4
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

KILN_DEVICE uint32_t kiln_pair_halves(uint32_t low, uint32_t high, int half) {
    return __builtin_amdgcn_perm(high, low, half == 0 ? 0x05040100 : 0x07060302);
}

#ifdef KILN_MATRIX_CDNA4
KILN_DEVICE void kiln_read_transposed(uint32_t *words, const uint16_t *address) {
    typedef __attribute__((address_space(3))) kiln_bf16_operand *shared;
    const kiln_bf16_operand read = __builtin_amdgcn_ds_read_tr16_b64_v4i16((shared)address);
    __builtin_memcpy(words, &read, sizeof read);
}
#endif
#include "platform/matrix_amd_loads.h"

#ifdef KILN_MATRIX_MFMA
KILN_DEVICE void kiln_multiply_f32_slices(kiln_sums *sums, kiln_slice left, kiln_slice right) {
    kiln_sums_operand total = __builtin_bit_cast(kiln_sums_operand, *sums);
    KILN_UNROLL
    for (int word = 0; word < KILN_SLICE_WORDS; word++) {
        total = __builtin_amdgcn_mfma_f32_16x16x4f32(__builtin_bit_cast(float, left.words[word]),
                                                     __builtin_bit_cast(float, right.words[word]),
                                                     total, 0, 0, 0);
    }
    *sums = __builtin_bit_cast(kiln_sums, total);
}
#endif

#ifdef KILN_MATRIX_CDNA4
KILN_DEVICE void kiln_multiply_16_bit_slices(kiln_dtype dtype, kiln_sums *sums, kiln_slice left,
                                             kiln_slice right) {
    typedef _Float16 f16_slice __attribute__((ext_vector_type(8)));
    typedef __bf16 bf16_slice __attribute__((ext_vector_type(8)));
#define KILN_DEEP_F16(...) __builtin_amdgcn_mfma_f32_16x16x32_f16(__VA_ARGS__, 0, 0, 0)
#define KILN_DEEP_BF16(...) __builtin_amdgcn_mfma_f32_16x16x32_bf16(__VA_ARGS__, 0, 0, 0)
    *sums = dtype == KILN_F16 ? KILN_MULTIPLY(KILN_DEEP_F16, f16_slice)
                              : KILN_MULTIPLY(KILN_DEEP_BF16, bf16_slice);
#undef KILN_DEEP_F16
#undef KILN_DEEP_BF16
}
#else
KILN_DEVICE void kiln_multiply_16_bit_slices(kiln_dtype dtype, kiln_sums *sums, kiln_slice left,
                                             kiln_slice right) {
    KILN_UNROLL
    for (int word = 0; word < KILN_SLICE_WORDS; word += KILN_FRAGMENT_ELEMENTS / 2) {
        kiln_fragment parts[2];
        __builtin_memcpy(&parts[0], &left.words[word], sizeof(kiln_fragment));
        __builtin_memcpy(&parts[1], &right.words[word], sizeof(kiln_fragment));
        if (dtype == KILN_F16) {
            kiln_multiply_f16(sums, parts[0], parts[1]);
        } else {
            kiln_multiply_bf16(sums, parts[0], parts[1]);
        }
    }
}
#endif

KILN_DEVICE void kiln_multiply_slices(kiln_dtype dtype, kiln_sums *sums, kiln_slice left,
                                      kiln_slice right) {
#ifdef KILN_MATRIX_MFMA
    if (dtype == KILN_F32) {
        kiln_multiply_f32_slices(sums, left, right);
        return;
    }
#endif
    kiln_multiply_16_bit_slices(dtype, sums, left, right);
}

#undef KILN_MULTIPLY
#undef KILN_MULTIPLY_F16
#undef KILN_MULTIPLY_BF16

#endif
