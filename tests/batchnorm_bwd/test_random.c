/* Seeded random shapes, axes, types, strides and offsets, on every applicable instance. */
#include "tests/support/batchnorm.h"

int main(void) {
    static const char *const variants[] = {"", "--stats recompute", "", "--across-devices", NULL};
    check_random_problems("batchnorm-bwd", 120, variants);

    /* Slices of wider buffers, which the fast walks take. */
    check_line(NULL, "batchnorm-bwd --shape 40,24 --strides x=32,1 --strides dx=48,1");
    check_line(NULL, "batchnorm-bwd --shape 5,3,40 --strides dy=48,256,1");
    check_line(NULL, "batchnorm-bwd --shape 900,16 --workspace-limit 0 --strides dscale=-2");
    return test_status();
}
