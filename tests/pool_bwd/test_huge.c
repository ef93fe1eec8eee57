/* Over 2^31 elements, all of them real. test_hard_cases.c reaches the same offsets on the host. */
#include "tests/support/check.h"

int main(void) {
    if (is_host_platform()) {
        return TEST_SKIPPED;
    }
    check_line(NULL, "pool-bwd --dtype f16 --layout ndhwc --shape 68,32,100,100,100 --window 5,5,5 "
                     "--stride 5,5,5");
    return test_status();
}
