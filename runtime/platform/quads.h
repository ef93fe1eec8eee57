/* A matrix product as a step of ordinary threads, in which nothing passes through shared memory.
 *
 * A quad is four lanes that share their pixels. Each holds 4 neighbouring channels of a pixel's 16,
 * in two words as they lie in memory, and gets the sums of the same 4 filters. All quads of a wave
 * multiply by one fragment of weights. On RDNA a quad is two lanes, with 8 channels each.
 *
 * kiln_quad(), kiln_quad_part()   the lane's quad, and which part of the channels it has
 * kiln_quad_channel(index), kiln_quad_filter(index)
 *     Which weight belongs in element `index` of the lane's fragment.
 * kiln_multiply_quads(dtype, weights, a, b, a_sums, b_sums)
 *     Adds the products of two pixels. The whole wave must call it. */
#ifndef KILN_PLATFORM_QUADS_H
#define KILN_PLATFORM_QUADS_H

#include "platform/matrix.h"

enum { KILN_WAVE_QUADS = KILN_WAVE_SIZE / 4 };

KILN_DEVICE void kiln_multiply_as(kiln_dtype dtype, kiln_sums *sums, kiln_fragment left,
                                  kiln_fragment right) {
    if (dtype == KILN_F16) {
        kiln_multiply_f16(sums, left, right);
    } else {
        kiln_multiply_bf16(sums, left, right);
    }
}

#if defined(KILN_MATRIX_MMA)

/* The pixels are the left side. A lane has depths 2p, 2p + 1, 2p + 8 and 2p + 9 of it, and the same
 * columns of the sums, so the weights are permuted to make those its four channels. */
KILN_DEVICE int kiln_quad(void) {
    return kiln_lane() / 4;
}

KILN_DEVICE int kiln_quad_part(void) {
    return kiln_lane() % 4;
}

KILN_DEVICE int kiln_quad_order(int index) {
    return index % 8 / 2 * 4 + index / 8 * 2 + index % 2;
}

KILN_DEVICE int kiln_quad_channel(int index) {
    return kiln_quad_order(kiln_element_depth(KILN_RIGHT, index));
}

KILN_DEVICE int kiln_quad_filter(int index) {
    return kiln_quad_order(kiln_element_place(KILN_RIGHT, index));
}

KILN_DEVICE void kiln_multiply_quads(kiln_dtype dtype, kiln_fragment weights, const uint32_t *a,
                                     const uint32_t *b, float *a_sums, float *b_sums) {
    const kiln_fragment pixels = {{a[0], b[0], a[1], b[1]}};
    kiln_sums sums = {
        {a_sums[0], a_sums[1], b_sums[0], b_sums[1], a_sums[2], a_sums[3], b_sums[2], b_sums[3]}};
    kiln_multiply_as(dtype, &sums, pixels, weights);
    KILN_UNROLL
    for (int index = 0; index < 4; index++) {
        a_sums[index] = sums.values[index / 2 * 4 + index % 2];
        b_sums[index] = sums.values[index / 2 * 4 + index % 2 + 2];
    }
}

#else

/* The pixels are the right side. On CDNA its layout is that of a quad already, and on RDNA the
 * weights are permuted to make it so. */
KILN_DEVICE int kiln_quad(void) {
    return kiln_lane() % 16;
}

KILN_DEVICE int kiln_quad_part(void) {
    return kiln_lane() / 16;
}

KILN_DEVICE int kiln_quad_channel(int index) {
    return kiln_quad_part() * KILN_FRAGMENT_ELEMENTS % 16 + index;
}

#ifdef KILN_MATRIX_WMMA_GFX11
/* A quad's lanes take the rows of the sums in turn, and each needs all of the pixel. */
KILN_DEVICE int kiln_quad_filter(int index) {
    const int row = kiln_element_place(KILN_LEFT, index);
    return row % 2 * 8 + row / 2;
}

KILN_DEVICE kiln_fragment kiln_quad_pixel(const uint32_t *own) {
    kiln_fragment pixel;
    KILN_UNROLL
    for (int word = 0; word < 4; word++) {
        const uint32_t other = kiln_shuffle_xor(own[word], 16);
        pixel.words[word] = kiln_quad_part() == 0 ? own[word] : other;
        pixel.words[word + 4] = kiln_quad_part() == 0 ? other : own[word];
    }
    return pixel;
}
#else
KILN_DEVICE int kiln_quad_filter(int index) {
    return kiln_element_place(KILN_LEFT, index);
}

KILN_DEVICE kiln_fragment kiln_quad_pixel(const uint32_t *own) {
    kiln_fragment pixel;
    memcpy(&pixel, own, sizeof pixel);
    return pixel;
}
#endif

KILN_DEVICE void kiln_multiply_quad(kiln_dtype dtype, kiln_fragment weights, const uint32_t *pixel,
                                    float *own) {
    kiln_sums sums;
    memcpy(&sums, own, sizeof sums);
    kiln_multiply_as(dtype, &sums, weights, kiln_quad_pixel(pixel));
    memcpy(own, &sums, sizeof sums);
}

KILN_DEVICE void kiln_multiply_quads(kiln_dtype dtype, kiln_fragment weights, const uint32_t *a,
                                     const uint32_t *b, float *a_sums, float *b_sums) {
    kiln_multiply_quad(dtype, weights, a, a_sums);
    kiln_multiply_quad(dtype, weights, b, b_sums);
}

#endif

#endif
