/* Over 2^31 elements, on a GPU. All 70 samples are equal, so each must get the gradient that the
 * reference gives for one alone, and dscale and dbias 70 times its sums. */
#include "bench/generate.h"
#include "tests/support/check.h"

#include <kiln/kiln.h>
#include <kiln/measure.h>
#include <kiln/reference/batchnorm.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 70, CHANNELS = 32, SIDE = 100, ELEMENTS = CHANNELS * SIDE * SIDE * SIDE };

typedef struct sample {
    uint16_t at[ELEMENTS];
} sample;

typedef struct parameters {
    float scale[CHANNELS], mean[CHANNELS], inv_std[CHANNELS], dscale[CHANNELS], dbias[CHANNELS];
} parameters;

static struct {
    sample x, dy, dx;
    parameters small;
    kiln_reference_value dx_expected[ELEMENTS], dscale[CHANNELS], dbias[CHANNELS];
} *host;

static struct {
    sample *x, *dy, *dx;
    parameters *small;
} device;

static kiln_batchnorm_bwd_desc describe(int64_t samples, kiln_layout layout) {
    const int64_t shape[] = {samples, CHANNELS, SIDE, SIDE, SIDE};
    kiln_batchnorm_bwd_desc desc = {.size = sizeof desc};
    CHECK_OK(kiln_tensor_packed(&desc.x, KILN_F16, 5, shape, layout));
    CHECK_OK(kiln_tensor_packed(&desc.scale, KILN_F32, 1, &shape[1], layout));
    desc.dy = desc.dx = desc.x;
    desc.mean = desc.inv_std = desc.dscale = desc.dbias = desc.scale;
    return desc;
}

static kiln_batchnorm_bwd_buffers name_buffers(sample *x, sample *dy, void *dx, parameters *small) {
    return (kiln_batchnorm_bwd_buffers){sizeof(kiln_batchnorm_bwd_buffers),
                                        x,
                                        dy,
                                        small->scale,
                                        small->mean,
                                        small->inv_std,
                                        dx,
                                        small->dscale,
                                        small->dbias};
}

static bool is_multiple(kiln_reference_value one, float got) {
    const kiln_reference_value all = {SAMPLES * one.value, SAMPLES * one.bound};
    return kiln_reference_error_share(all, got, KILN_F32) <= 1;
}

static void check_outputs(const char *instance) {
    CHECK_OK(kiln_device_copy(&host->dx, &device.dx[SAMPLES - 1], sizeof(sample)));
    CHECK_OK(kiln_device_copy(&host->small, device.small, sizeof(parameters)));
    int64_t wrong = 0;
    for (int64_t at = 0; at < ELEMENTS; at++) {
        const double got = kiln_reference_from_f16(host->dx.at[at]);
        wrong += kiln_reference_error_share(host->dx_expected[at], got, KILN_F16) > 1;
    }
    for (int channel = 0; channel < CHANNELS; channel++) {
        wrong += !is_multiple(host->dscale[channel], host->small.dscale[channel]);
        wrong += !is_multiple(host->dbias[channel], host->small.dbias[channel]);
    }
    uint64_t digests[SAMPLES];
    for (int index = 0; index < SAMPLES; index++) {
        CHECK_OK(kiln_measure_digest(&device.dx[index], sizeof(sample), &digests[index]));
        wrong += digests[index] != digests[0];
    }
    CHECK_THAT(wrong == 0, "%s: %lld wrong values or samples", instance, (long long)wrong);
}

/* Returns whether the instance applies. */
static bool check_instance(const char *instance, kiln_layout layout) {
    const kiln_batchnorm_bwd_desc desc = describe(SAMPLES, layout);
    const kiln_batchnorm_bwd_buffers buffers =
        name_buffers(device.x, device.dy, device.dx, device.small);
    const kiln_plan_options options = {.size = sizeof options, .instance = instance};
    kiln_plan *plan = NULL;
    void *workspace = NULL;
    if (kiln_batchnorm_bwd_plan(&desc, &options, &plan) != KILN_OK) {
        return false;
    }
    CHECK_OK(kiln_device_allocate(&workspace, kiln_plan_workspace_bytes(plan)));
    CHECK_OK(kiln_device_fill(device.dx, BENCH_POISON, SAMPLES * sizeof(sample)));
    CHECK_OK(kiln_device_fill(device.small->dscale, BENCH_POISON, 2 * sizeof host->small.dscale));
    CHECK_OK(
        kiln_batchnorm_bwd_run(plan, &buffers, workspace, kiln_plan_workspace_bytes(plan), NULL));
    check_outputs(instance);
    CHECK_OK(kiln_device_free(workspace));
    kiln_plan_destroy(plan);
    return true;
}

static void check_layout(kiln_layout layout) {
    const kiln_batchnorm_bwd_desc one = describe(1, layout);
    kiln_batchnorm_bwd_buffers buffers =
        name_buffers(&host->x, &host->dy, host->dx_expected, &host->small);
    buffers.dscale = host->dscale;
    buffers.dbias = host->dbias;
    CHECK_OK(kiln_reference_batchnorm_bwd(&one, &buffers));

    const kiln_operation *operation = kiln_batchnorm_bwd_operation();
    int applied = 0;
    for (size_t index = 0; index < kiln_instance_count(operation); index++) {
        applied += check_instance(kiln_instance_name(operation, index), layout);
    }
    CHECK(applied >= 2);
}

static void *allocate(size_t bytes) {
    void *memory = NULL;
    if (host == NULL || kiln_device_allocate(&memory, bytes) != KILN_OK) {
        printf("this test needs 14 GB of device memory: %s\n", kiln_last_error());
        exit(TEST_SKIPPED);
    }
    return memory;
}

int main(void) {
    if (is_host_platform()) {
        return TEST_SKIPPED;
    }
    host = malloc(sizeof *host);
    device.x = allocate(SAMPLES * sizeof(sample));
    device.dy = allocate(SAMPLES * sizeof(sample));
    device.dx = allocate(SAMPLES * sizeof(sample));
    device.small = allocate(sizeof(parameters));
    bench_generate(&host->x, KILN_F16, ELEMENTS, BENCH_NORMAL, 1);
    bench_generate(&host->dy, KILN_F16, ELEMENTS, BENCH_NORMAL, 2);
    bench_generate(&host->small, KILN_F32, INT64_C(5) * CHANNELS, BENCH_UNIFORM, 3);
    CHECK_OK(kiln_device_copy(device.small, &host->small, sizeof(parameters)));
    for (int index = 0; index < SAMPLES; index++) {
        CHECK_OK(
            kiln_device_copy(&device.x[index], index > 0 ? device.x : &host->x, sizeof(sample)));
        CHECK_OK(
            kiln_device_copy(&device.dy[index], index > 0 ? device.dy : &host->dy, sizeof(sample)));
    }
    check_layout(KILN_CHANNELS_FIRST);
    check_layout(KILN_CHANNELS_LAST);
    return test_status();
}
