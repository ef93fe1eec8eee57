/* The matrix fragments of platform/matrix.h on the CPU, laid out as on the modelled chip. */
#ifndef KILN_PLATFORM_HOST_MATRIX_PRIMITIVES_H
#define KILN_PLATFORM_HOST_MATRIX_PRIMITIVES_H

#include "platform/host/matrix_model.h"
#include "platform/matrix_layouts.h"

#ifdef KILN_MATRIX_MMA
KILN_DEVICE kiln_fragment kiln_gather_fragment(const void *const *chunks) {
    kiln_fragment fragment;
    kiln_host_load_matrices(fragment.words, chunks[0], true);
    return fragment;
}
#endif

KILN_DEVICE void kiln_multiply_f16(kiln_sums *sums, kiln_fragment left, kiln_fragment right) {
    kiln_host_multiply(KILN_F16, sums->values, left.words, right.words, KILN_FRAGMENT_ELEMENTS / 2);
}

KILN_DEVICE void kiln_multiply_bf16(kiln_sums *sums, kiln_fragment left, kiln_fragment right) {
    kiln_host_multiply(KILN_BF16, sums->values, left.words, right.words,
                       KILN_FRAGMENT_ELEMENTS / 2);
}

KILN_DEVICE void kiln_multiply_slices(kiln_dtype dtype, kiln_sums *sums, kiln_slice left,
                                      kiln_slice right) {
    kiln_host_multiply(dtype, sums->values, left.words, right.words, KILN_SLICE_WORDS);
}

#ifdef KILN_MATRIX_MMA
KILN_DEVICE kiln_slice kiln_load_slice(kiln_side side, bool is_depth_fast, const uint16_t *first,
                                       int pitch) {
    kiln_slice slice;
    kiln_host_load_matrices(slice.words, first + kiln_slice_row(side, is_depth_fast, pitch),
                            !is_depth_fast);
    return slice;
}

KILN_DEVICE uint32_t kiln_round_to_tf32(uint32_t bits) {
    return (bits & 0x7fffffffU) > 0x7f800000U ? 0x7fffffffU : bits + 0x1000U;
}
#else
KILN_DEVICE uint32_t kiln_pair_halves(uint32_t low, uint32_t high, int half) {
    return (low >> 16 * half & 0xffffU) | high >> 16 * half << 16;
}

#define kiln_read_transposed kiln_host_read_transposed
#include "platform/matrix_amd_loads.h"
#endif

#endif
