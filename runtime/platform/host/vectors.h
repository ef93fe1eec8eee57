/* The matrix models work on the compiler's vectors, since they are most of a convolution test's
 * time. Vectors pass by pointer, because their calling convention differs between the clones. */
#ifndef KILN_PLATFORM_HOST_VECTORS_H
#define KILN_PLATFORM_HOST_VECTORS_H

#include <kiln/tensor.h>

#include <stdint.h>
#include <stdlib.h> /* defines __GLIBC__, whose loader picks the clone */

enum { VECTOR_LANES = 8 };

typedef float floats __attribute__((vector_size(VECTOR_LANES * sizeof(float))));
typedef uint32_t uints __attribute__((vector_size(VECTOR_LANES * sizeof(uint32_t))));

#define INLINED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define WITH_WIDE_VECTORS __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define WITH_WIDE_VECTORS
#endif

/* The values of the elements in the top bits of each word, whose other bits are zero. */
INLINED void widen(floats *values, const uints *bits, kiln_dtype type) {
    if (type != KILN_F16) {
        *values = (floats)*bits;
        return;
    }
    const uints size = (uints)((floats)(*bits << 1 >> 4) * 0x1p112F);
    const uints is_special = (uints)((*bits & 0x7c000000) == 0x7c000000);
    *values = (floats)((*bits & 0x80000000) | size | (is_special & 0x7f800000));
}

/* Of eight vectors, in place. Each shuffle is one instruction of AVX. */
INLINED void transpose(uints *rows) {
    uints pairs[VECTOR_LANES];
    uints quads[VECTOR_LANES];
    UNROLLED
    for (int row = 0; row < VECTOR_LANES; row += 2) {
        pairs[row] = __builtin_shufflevector(rows[row], rows[row + 1], 0, 8, 1, 9, 4, 12, 5, 13);
        pairs[row + 1] =
            __builtin_shufflevector(rows[row], rows[row + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    }
    UNROLLED
    for (int index = 0; index < VECTOR_LANES / 2; index++) {
        const uints *from = &pairs[index / 2 * 4 + index % 2];
        quads[2 * index] = __builtin_shufflevector(from[0], from[2], 0, 1, 8, 9, 4, 5, 12, 13);
        quads[2 * index + 1] =
            __builtin_shufflevector(from[0], from[2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
    UNROLLED
    for (int row = 0; row < VECTOR_LANES / 2; row++) {
        rows[row] = __builtin_shufflevector(quads[row], quads[row + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        rows[row + 4] =
            __builtin_shufflevector(quads[row], quads[row + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}

/* Adds to eight rows of eight sums. Each operand has its eight lines at each depth. */
INLINED void add_products(floats *sums, const floats *rows, const floats *columns, int depth) {
    floats totals[VECTOR_LANES]; /* in registers */
    UNROLLED
    for (int row = 0; row < VECTOR_LANES; row++) {
        totals[row] = sums[row];
    }
    for (int at = 0; at < depth; at++) {
        UNROLLED
        for (int row = 0; row < VECTOR_LANES; row++) {
            totals[row] += ((const float *)&rows[at])[row] * columns[at];
        }
    }
    UNROLLED
    for (int row = 0; row < VECTOR_LANES; row++) {
        sums[row] = totals[row];
    }
}

#endif
