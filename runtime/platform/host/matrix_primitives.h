/* The matrix fragments of platform/matrix.h on the CPU, laid out as on the modelled chip. */
#ifndef KILN_PLATFORM_HOST_MATRIX_PRIMITIVES_H
#define KILN_PLATFORM_HOST_MATRIX_PRIMITIVES_H

#include "platform/host/matrix_model.h"
#include "platform/matrix_layouts.h"

#ifdef KILN_MATRIX_MMA
KILN_DEVICE kiln_fragment kiln_gather_fragment(const void *const *chunks) {
    kiln_fragment fragment;
    kiln_host_load_transposed(fragment.words, chunks[0]);
    return fragment;
}
#endif

KILN_DEVICE void kiln_multiply_f16(kiln_sums *sums, kiln_fragment left, kiln_fragment right) {
    kiln_host_multiply(KILN_F16, sums->values, left.words, right.words);
}

KILN_DEVICE void kiln_multiply_bf16(kiln_sums *sums, kiln_fragment left, kiln_fragment right) {
    kiln_host_multiply(KILN_BF16, sums->values, left.words, right.words);
}

#ifdef KILN_MATRIX_MFMA
KILN_DEVICE void kiln_multiply_f32(kiln_sums *sums, float left, float right) {
    kiln_host_multiply_f32(sums->values, left, right);
}
#endif

#endif
