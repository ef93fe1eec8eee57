/* What the reference operations have in common.
 *
 * They take a descriptor for which Kiln made a plan, and host memory. Inputs have the descriptor's
 * types. Each output is an array of kiln_reference_value, addressed with that output's strides. */
#ifndef KILN_REFERENCE_BASE_H
#define KILN_REFERENCE_BASE_H

#include <kiln/tensor.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

typedef struct kiln_reference_value {
    double value;
    /* How far a correct kernel may be from `value` before it rounds to the output's type. With 0
     * the arithmetic is exact in any order, and the output must be `value` rounded. */
    double bound;
} kiln_reference_value;

/* The error of `got` as a share of what is allowed: a correct output gives at most 1. */
KILN_API double kiln_reference_error_share(kiln_reference_value expected, double got,
                                           kiln_dtype dtype);

/* Rounds once, to nearest even. */
KILN_API void kiln_reference_store(void *data, kiln_dtype dtype, int64_t offset, double value);

/* Calls `work` for every item below `count`, on all cores and in any order. */
KILN_API void kiln_reference_parallel(int64_t count, void (*work)(void *context, int64_t item),
                                      void *context);

/* The largest relative error of one operation in the type that kernels use to compute on `dtype`.
 */
static inline double kiln_reference_roundoff(kiln_dtype dtype) {
    return dtype == KILN_F64 ? 0x1p-53 : 0x1p-24;
}

/* The bound for a sum of `count` products whose absolute values add up to `magnitude`. Rounding
 * errors fall either way, so they grow as the root of the count times the running sum. Where terms
 * cancel, that is about `magnitude`; where they do not, it is the second part. */
static inline double kiln_reference_sum_bound(kiln_dtype dtype, double count, double sum,
                                              double magnitude) {
    return kiln_reference_roundoff(dtype) * (8 * magnitude + sqrt(count) * fabs(sum));
}

/* Whether whole numbers whose absolute values add up to `magnitude` have an exact sum in any order.
 */
static inline bool kiln_reference_sum_is_exact(kiln_dtype dtype, double magnitude) {
    return magnitude * kiln_reference_roundoff(dtype) <= 1;
}

static inline double kiln_reference_from_f16(uint16_t bits) {
    const uint64_t magnitude = bits & 0x7fffU;
    const uint64_t exponent = magnitude >= 0x7c00 ? 0x7e0 : 1023 - 15;
    const uint64_t wide = (uint64_t)(bits >> 15) << 63 | ((magnitude << 42) + (exponent << 52));
    double value;
    memcpy(&value, &wide, sizeof value);
    return magnitude >= 0x400 ? value : copysign((double)magnitude * 0x1p-24, value);
}

static inline double kiln_reference_from_bf16(uint16_t bits) {
    const uint32_t wide = (uint32_t)bits << 16;
    float value;
    memcpy(&value, &wide, sizeof value);
    return value;
}

static inline double kiln_reference_load(const void *data, kiln_dtype dtype, int64_t offset) {
    switch (dtype) {
    case KILN_F16:
        return kiln_reference_from_f16(((const uint16_t *)data)[offset]);
    case KILN_BF16:
        return kiln_reference_from_bf16(((const uint16_t *)data)[offset]);
    case KILN_F32:
        return ((const float *)data)[offset];
    case KILN_F64:
        return ((const double *)data)[offset];
    case KILN_U8:
        return ((const uint8_t *)data)[offset];
    case KILN_I32:
        return ((const int32_t *)data)[offset];
    case KILN_I64:
        return (double)((const int64_t *)data)[offset];
    default:
        return NAN;
    }
}

#endif
