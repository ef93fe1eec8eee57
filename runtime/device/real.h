/* `real`, the type that a kernel computes in. It is float, unless KILN_REAL_IS_F64 is defined
 * before the first of these headers is included. */
#ifndef KILN_DEVICE_REAL_H
#define KILN_DEVICE_REAL_H

#include "platform/kernel.h"

#ifdef KILN_REAL_IS_F64
typedef kiln_f64 real;
#define KILN_BY_REAL(for_f32, for_f64) for_f64
#else
typedef kiln_f32 real;
#define KILN_BY_REAL(for_f32, for_f64) for_f32
#endif

KILN_DEVICE real kiln_fma(real a, real b, real c) {
    return KILN_BY_REAL(fmaf, fma)(a, b, c);
}

KILN_DEVICE real kiln_sqrt(real value) {
    return KILN_BY_REAL(sqrtf, sqrt)(value);
}

KILN_DEVICE bool kiln_is_finite(real value) {
    return KILN_BY_REAL(fabsf, fabs)(value) < INFINITY;
}

/* One element of an array whose type is known only at run time, and is no wider than `real`. */
KILN_DEVICE real kiln_read_real(const void *array, kiln_dtype dtype, int64_t index) {
    if (sizeof(real) == sizeof(double) && dtype == KILN_F64) {
        return ((const real *)array)[index];
    }
    return kiln_bits_value(kiln_read_bits(array, dtype, index), dtype);
}

KILN_DEVICE void kiln_write_real(void *array, kiln_dtype dtype, int64_t index, real value) {
    if (sizeof(real) == sizeof(double) && dtype == KILN_F64) {
        ((real *)array)[index] = value;
    } else {
        kiln_write_f32(array, dtype, index, (float)value);
    }
}

#endif
