/* Comparisons that treat NaN as IEEE's maximum and minimum do, in plain C. A kernel includes its
 * platform's "ordering.h", which has the chip's own instructions for these where there are any.
 *
 * kiln_max_TYPE(a, b), kiln_min_TYPE(a, b)
 *     NaN if either is. Of two zeros, either. For f16 and bf16, on each half of two words.
 * kiln_exceeds_f16(a, b), kiln_exceeds_bf16(a, b)
 *     Ones in each half where a > b or either is NaN, and zeros in the others.
 */
#ifndef KILN_PLATFORM_PORTABLE_ORDERING_H
#define KILN_PLATFORM_PORTABLE_ORDERING_H

#include "platform/kernel.h"

#define KILN_PORTABLE_ORDERING(type)                                                               \
    KILN_DEVICE kiln_##type kiln_max_##type(kiln_##type a, kiln_##type b) {                        \
        return a >= b || a != a ? a : b;                                                           \
    }                                                                                              \
    KILN_DEVICE kiln_##type kiln_min_##type(kiln_##type a, kiln_##type b) {                        \
        return a <= b || a != a ? a : b;                                                           \
    }

#define KILN_PORTABLE_PAIR_ORDERING(type)                                                          \
    KILN_DEVICE uint32_t kiln_exceeds_##type(uint32_t a, uint32_t b) {                             \
        return (kiln_get_##type(&a, 0) <= kiln_get_##type(&b, 0) ? 0 : 0x0000ffffU) |              \
               (kiln_get_##type(&a, 1) <= kiln_get_##type(&b, 1) ? 0 : 0xffff0000U);               \
    }                                                                                              \
    KILN_DEVICE uint32_t kiln_max_##type(uint32_t a, uint32_t b) {                                 \
        return a ^ ((a ^ b) & kiln_exceeds_##type(b, a) & ~kiln_exceeds_##type(a, a));             \
    }                                                                                              \
    KILN_DEVICE uint32_t kiln_min_##type(uint32_t a, uint32_t b) {                                 \
        return a ^ ((a ^ b) & kiln_exceeds_##type(a, b) & ~kiln_exceeds_##type(a, a));             \
    }

#endif
