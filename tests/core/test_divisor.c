/* Division by multiplication, as kiln_divide() does it in a kernel, is exact below 2^31. */
#include "core/arithmetic.h"
#include "tests/support/check.h"

static bool divides(int64_t value, int64_t by) {
    const kiln_divisor divisor = kiln_make_divisor(by);
    const uint32_t high = (uint32_t)(((uint64_t)value * divisor.multiplier) >> 32);
    return (high + (uint32_t)value) >> divisor.shift == value / by;
}

int main(void) {
    test_random random = {.seed = 1};
    for (int turn = 0; turn < 20000; turn++) {
        const int64_t by =
            turn < 5000 ? turn + 1 : random_between(&random, 1, INT32_MAX >> turn % 24);
        const int64_t last_multiple = INT32_MAX / by * by;
        CHECK_THAT(divides(0, by) && divides(by - 1, by) && divides(by, by) &&
                       divides(last_multiple - 1, by) && divides(last_multiple, by) &&
                       divides(INT32_MAX, by),
                   "by %lld", (long long)by);
    }
    return test_status();
}
