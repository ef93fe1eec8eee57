/* Integer helpers for host logic. */
#ifndef KILN_CORE_ARITHMETIC_H
#define KILN_CORE_ARITHMETIC_H

#include "core/divisor.h"

#include <stdint.h>

static inline int64_t kiln_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t kiln_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t kiln_clamp(int64_t value, int64_t low, int64_t high) {
    return kiln_max(low, kiln_min(value, high));
}

static inline int64_t kiln_abs(int64_t value) {
    return value < 0 ? -value : value;
}

static inline int64_t kiln_ceil_div(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline int64_t kiln_round_up(int64_t value, int64_t multiple) {
    return kiln_ceil_div(value, multiple) * multiple;
}

static inline int64_t kiln_gcd(int64_t a, int64_t b) {
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* For 1 <= value < 2^31. */
static inline kiln_divisor kiln_make_divisor(int64_t value) {
    const uint32_t shift = value > 1 ? 64 - (uint32_t)__builtin_clzll((uint64_t)value - 1) : 0;
    const uint64_t excess = (UINT64_C(1) << shift) - (uint64_t)value;
    const kiln_divisor divisor = {
        .value = (uint32_t)value,
        .multiplier = (uint32_t)((excess << 32) / (uint64_t)value + 1),
        .shift = shift,
    };
    return divisor;
}

#endif
