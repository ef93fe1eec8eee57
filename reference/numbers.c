/* Rounding to each type, and judging an output. */
#include <kiln/reference/base.h>

typedef struct format {
    int precision;      /* significant bits */
    int least_exponent; /* of a normal number */
    double unit;        /* the largest relative error of rounding */
    double tiny;        /* the smallest positive value */
} format;

static const format formats[] = {
    [KILN_F16] = {11, -14, 0x1p-11, 0x1p-24},
    [KILN_BF16] = {8, -126, 0x1p-8, 0x1p-133},
    [KILN_F32] = {24, -126, 0x1p-24, 0x1p-149},
    [KILN_F64] = {53, -1022, 0x1p-53, 0x1p-1074},
    [KILN_I64] = {0}, /* integers are exact */
};

static uint16_t to_16_bits(double value, format type) {
    const int fraction_bits = type.precision - 1;
    const unsigned sign = signbit(value) ? 0x8000 : 0;
    const unsigned infinity = 0x7fffU >> fraction_bits << fraction_bits;
    if (!isfinite(value)) {
        return (uint16_t)(isnan(value) ? 0x7fff : sign | infinity);
    }
    const int exponent =
        value != 0 && ilogb(value) > type.least_exponent ? ilogb(value) : type.least_exponent;
    /* The leading bit, or a carry out of the fraction, lands in the exponent field. */
    const unsigned digits = (unsigned)rint(ldexp(fabs(value), fraction_bits - exponent));
    const unsigned bits = ((unsigned)(exponent - type.least_exponent) << fraction_bits) + digits;
    return (uint16_t)(sign | (bits < infinity ? bits : infinity));
}

void kiln_reference_store(void *data, kiln_dtype dtype, int64_t offset, double value) {
    switch (dtype) {
    case KILN_F16:
    case KILN_BF16:
        ((uint16_t *)data)[offset] = to_16_bits(value, formats[dtype]);
        break;
    case KILN_F32:
        ((float *)data)[offset] = (float)value;
        break;
    case KILN_F64:
        ((double *)data)[offset] = value;
        break;
    case KILN_U8:
        ((uint8_t *)data)[offset] = (uint8_t)(int64_t)value;
        break;
    case KILN_I32:
        ((int32_t *)data)[offset] = (int32_t)value;
        break;
    case KILN_I64:
        ((int64_t *)data)[offset] = (int64_t)value;
        break;
    default:
        break;
    }
}

static double rounded(double value, kiln_dtype dtype) {
    union {
        uint16_t half;
        float single;
        double whole;
    } element;
    if (formats[dtype].precision == 0) {
        return value;
    }
    kiln_reference_store(&element, dtype, 0, value);
    return kiln_reference_load(&element, dtype, 0);
}

double kiln_reference_error_share(kiln_reference_value expected, double got, kiln_dtype dtype) {
    if (got == expected.value || (isnan(got) && isnan(expected.value))) {
        return 0;
    }
    if (isnan(got) || !isfinite(expected.value) || !isfinite(expected.bound)) {
        return INFINITY;
    }
    if (expected.bound == 0 || isinf(got)) {
        const double farthest = expected.value + copysign(expected.bound, got);
        return got == rounded(farthest, dtype) ? 0 : INFINITY;
    }
    const format type = formats[dtype];
    const double rounding = (fabs(expected.value) + expected.bound) * type.unit + type.tiny;
    return fabs(got - expected.value) / (expected.bound + rounding);
}
