/* A GPU build on a machine without a GPU says so. */
#include "tests/support/check.h"

#include <kiln/kiln.h>
#include <stdlib.h>

int main(void) {
    setenv("CUDA_VISIBLE_DEVICES", "-1", 1);
    setenv("HIP_VISIBLE_DEVICES", "-1", 1);
    if (is_host_platform()) {
        return TEST_SKIPPED;
    }
    const int64_t shape[] = {4, 8};
    kiln_batchnorm_bwd_desc desc = {.size = sizeof desc, .stats = KILN_STATS_RECOMPUTE};
    CHECK_OK(kiln_tensor_packed(&desc.x, KILN_F32, 2, shape, KILN_CHANNELS_FIRST));
    CHECK_OK(kiln_tensor_packed(&desc.scale, KILN_F32, 1, &shape[1], KILN_CHANNELS_FIRST));
    desc.dy = desc.dx = desc.x;
    desc.dscale = desc.dbias = desc.scale;

    kiln_plan *plan = NULL;
    kiln_device_info info = {.size = sizeof info};
    CHECK_FAILS(kiln_batchnorm_bwd_plan(&desc, NULL, &plan), KILN_NO_DEVICE, "no usable");
    CHECK_FAILS(kiln_device_get_info(&info), KILN_NO_DEVICE, "no usable");
    CHECK(plan == NULL);
    return test_status();
}
