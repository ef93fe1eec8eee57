#include "products.h"

#include "chains.h"

/* TF32 has 11 significant bits, and a factor is rounded to the nearest. */
static const double TF32_ROUNDOFF = 0x1p-11;

static bool is_tf32(kiln_dtype dtype, int64_t math) {
    return dtype == KILN_F32 && math == KILN_MATH_TF32;
}

bool kiln_reference_is_whole(panel source, kiln_dtype dtype, int64_t math) {
    const double most = is_tf32(dtype, math) ? 1 / TF32_ROUNDOFF : INFINITY;
    bool is_whole = true;
    for (int index = 0; index < source.depth * source.width; index++) {
        const double value = fabs(source.values[index]);
        is_whole &= (value + 0x1p52 - 0x1p52 == value) & (value <= most);
    }
    return is_whole;
}

kiln_reference_value kiln_reference_judge_sum(const product_sums *sums, double start, double sum,
                                              double magnitude) {
    kiln_reference_value result = {.value = start + sum};
    if (magnitude == 0 || (sums->are_whole && start == rint(start) &&
                           kiln_reference_sum_is_exact(KILN_F32, magnitude + fabs(start)))) {
        return result;
    }
    const bool rounds_factors = is_tf32(sums->dtype, sums->math);
    result.bound = sums->dtype == KILN_F32 && !rounds_factors
                       ? kiln_reference_sum_bound(KILN_F32, sums->count, sum, magnitude)
                       : kiln_reference_chains_bound(sums->count, sum, magnitude);
    result.bound += kiln_reference_sum_bound(KILN_F32, 1, 0, fabs(start));
    if (rounds_factors && !sums->are_whole) {
        result.bound += (2 + TF32_ROUNDOFF) * TF32_ROUNDOFF * magnitude;
    }
    return result;
}
