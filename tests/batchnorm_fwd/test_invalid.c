/* What the forward pass refuses, beyond the checks that it shares with the backward. */
#include "tests/support/check.h"

#include <kiln/kiln.h>

enum { SAMPLES = 16, CHANNELS = 8, WORKSPACE_BYTES = 1 << 16 };

typedef struct memory {
    float x[SAMPLES][CHANNELS], scale[CHANNELS], bias[CHANNELS], mean[CHANNELS];
    char workspace[WORKSPACE_BYTES];
    double sums[CHANNELS][KILN_BATCHNORM_FWD_SUMS];
} memory;

static kiln_batchnorm_fwd_desc good_desc(void) {
    const int64_t shape[] = {SAMPLES, CHANNELS};
    kiln_batchnorm_fwd_desc desc = {.size = sizeof desc, .epsilon = 1e-5};
    CHECK_OK(kiln_tensor_packed(&desc.x, KILN_F32, 2, shape, KILN_CHANNELS_FIRST));
    CHECK_OK(kiln_tensor_packed(&desc.scale, KILN_F32, 1, &shape[1], KILN_CHANNELS_FIRST));
    desc.y = desc.x;
    desc.bias = desc.mean = desc.scale;
    return desc;
}

#define CHECK_INVALID(change, words)                                                               \
    do {                                                                                           \
        kiln_batchnorm_fwd_desc desc = good_desc();                                                \
        kiln_plan *plan = NULL;                                                                    \
        change;                                                                                    \
        CHECK_FAILS(kiln_batchnorm_fwd_plan(&desc, NULL, &plan), KILN_INVALID_ARGUMENT, words);    \
    } while (0)

static void test_descriptors(void) {
    CHECK_INVALID(desc.momentum = 1.5, "momentum is 1.5");
    CHECK_INVALID(desc.momentum = NAN, "momentum is nan");
    CHECK_INVALID(desc.activation = (kiln_batchnorm_activation)9, "activation is 9");
    CHECK_INVALID(desc.batch = (kiln_batchnorm_batch)2, "batch is 2");
    CHECK_INVALID(desc.bias.dtype = KILN_NO_DTYPE, "bias.dtype is 0");
    CHECK_INVALID(desc.y.dtype = KILN_F16, "y.dtype is f16; with f32 x");
    CHECK_INVALID(desc.running_var = desc.x, "running_var.rank is 2");
}

static void test_calls(memory *device) {
    kiln_batchnorm_fwd_desc desc = good_desc();
    kiln_batchnorm_fwd_buffers buffers = {.size = sizeof buffers,
                                          .x = device->x,
                                          .y = device->x,
                                          .scale = device->scale,
                                          .bias = device->bias,
                                          .mean = device->mean};
    kiln_plan *local = NULL;
    kiln_plan *across = NULL;
    CHECK_OK(kiln_batchnorm_fwd_plan(&desc, NULL, &local));
    desc.batch = KILN_BATCHNORM_ACROSS_DEVICES;
    CHECK_OK(kiln_batchnorm_fwd_plan(&desc, NULL, &across));

#define WHOLE(plan) kiln_batchnorm_fwd_run(plan, &buffers, device->workspace, WORKSPACE_BYTES, NULL)
#define HALF(plan, half)                                                                           \
    kiln_batchnorm_fwd_run_half(plan, (kiln_batchnorm_half)(half), &buffers, device->workspace,    \
                                WORKSPACE_BYTES, NULL)
    CHECK_FAILS(WHOLE(across), KILN_INVALID_ARGUMENT, "use kiln_batchnorm_fwd_run_half");
    CHECK_FAILS(HALF(local, 1), KILN_INVALID_ARGUMENT, "plan is for a batch on one device");
    CHECK_FAILS(HALF(across, 1), KILN_INVALID_ARGUMENT, "sums is NULL");
    buffers.sums = device->sums[0];
    CHECK_FAILS(HALF(across, 0), KILN_INVALID_ARGUMENT, "half is 0");
    CHECK_OK(HALF(across, 1));
    buffers.running_var = device->mean;
    CHECK_FAILS(WHOLE(local), KILN_INVALID_ARGUMENT, "desc.running_var was not");
    buffers.running_var = NULL;
    buffers.mean = device->bias;
    CHECK_FAILS(WHOLE(local), KILN_INVALID_ARGUMENT, "overlaps bias");
    CHECK_OK(kiln_stream_wait(NULL));
    kiln_plan_destroy(local);
    kiln_plan_destroy(across);
}

int main(void) {
    void *device = NULL;
    CHECK_OK(kiln_device_allocate(&device, sizeof(memory)));
    CHECK_OK(kiln_device_fill(device, 0, sizeof(memory)));
    test_descriptors();
    test_calls(device);
    CHECK_OK(kiln_device_free(device));
    return test_status();
}
