/* The reference's rounding and its judgement of outputs. */
#include "tests/support/check.h"

static uint16_t bits_of(kiln_dtype dtype, double value) {
    uint16_t bits = 0;
    kiln_reference_store(&bits, dtype, 0, value);
    return bits;
}

static double value_of(kiln_dtype dtype, unsigned bits) {
    return dtype == KILN_F16 ? kiln_reference_from_f16((uint16_t)bits)
                             : kiln_reference_from_bf16((uint16_t)bits);
}

/* Every finite value survives, and every midpoint goes to the even neighbour. */
static void check_every_value(kiln_dtype dtype, unsigned infinity) {
    int wrong = 0;
    for (unsigned bits = 0; bits + 1 < infinity; bits++) {
        const double midpoint = (value_of(dtype, bits) + value_of(dtype, bits + 1)) / 2;
        wrong += bits_of(dtype, -value_of(dtype, bits)) != (bits | 0x8000);
        wrong += bits_of(dtype, midpoint) != bits + bits % 2;
        wrong += bits_of(dtype, nextafter(midpoint, 0)) != bits;
        wrong += bits_of(dtype, nextafter(midpoint, INFINITY)) != bits + 1;
    }
    CHECK(wrong == 0);
    CHECK(isinf(value_of(dtype, infinity)) && isnan(value_of(dtype, infinity + 1)));
    CHECK(bits_of(dtype, 1e300) == infinity && isnan(value_of(dtype, bits_of(dtype, NAN))));
}

static bool passes(double value, double bound, double got, kiln_dtype dtype) {
    return kiln_reference_error_share((kiln_reference_value){value, bound}, got, dtype) <= 1;
}

int main(void) {
    check_every_value(KILN_F16, 0x7c00);
    check_every_value(KILN_BF16, 0x7f80);
    CHECK(value_of(KILN_F16, 0x3c00) == 1 && value_of(KILN_F16, 1) == 0x1p-24);
    CHECK(bits_of(KILN_F16, 65519) == 0x7bff && bits_of(KILN_F16, 65520) == 0x7c00);

    CHECK(passes(2049, 0, 2048, KILN_F16) && !passes(2049, 0, 2050, KILN_F16));
    CHECK(passes(2049, 1e-3, 2050, KILN_F16) && !passes(2049, 1e-3, 2052, KILN_F16));
    CHECK(!passes(1, 1e30, NAN, KILN_F32) && !passes(NAN, 0, 1, KILN_F32));
    CHECK(passes(NAN, NAN, NAN, KILN_F32) && !passes(1, NAN, 2, KILN_F32));
    CHECK(passes(1e5, 1, INFINITY, KILN_F16) && !passes(6e4, 1, INFINITY, KILN_F16));
    CHECK(!passes(1e5, 1, -INFINITY, KILN_F16) && !passes(5, 0, 4, KILN_I32));
    return test_status();
}
