/* Over 2^31 elements, on a GPU. All 70 samples are equal, so each must get the y or dx that the
 * reference gives for one alone, and dscale and dbias 70 times its sums. */
#include "bench/generate.h"
#include "tests/support/check.h"

#include <kiln/kiln.h>
#include <kiln/measure.h>
#include <kiln/reference/batchnorm.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 70, CHANNELS = 32, SIDE = 100, ELEMENTS = CHANNELS * SIDE * SIDE * SIDE };
enum { WORKSPACE_BYTES = 1 << 24 };

typedef struct sample {
    uint16_t at[ELEMENTS];
} sample;

/* inv_std also serves as inference's running variance. */
typedef struct parameters {
    float scale[CHANNELS], bias[CHANNELS], mean[CHANNELS], inv_std[CHANNELS];
    float dscale[CHANNELS], dbias[CHANNELS];
} parameters;

static struct {
    sample x, dy, result;
    parameters small;
    kiln_reference_value expected[ELEMENTS], dscale[CHANNELS], dbias[CHANNELS];
} *host;

typedef struct operands {
    kiln_tensor data, parameter;
    sample *x, *dy;
    parameters *small;
    void *result, *dscale, *dbias;
} operands;

static operands device;
static void *workspace;

/* Runs the instance that `options` names if it applies, or with NULL the reference. */
typedef kiln_status direction(const operands *on, const kiln_plan_options *options,
                              kiln_plan **plan);

static kiln_status forward(const operands *on, const kiln_plan_options *options, kiln_plan **plan) {
    const kiln_batchnorm_fwd_desc desc = {.size = sizeof desc,
                                          .x = on->data,
                                          .y = on->data,
                                          .scale = on->parameter,
                                          .bias = on->parameter};
    const kiln_batchnorm_fwd_buffers buffers = {.size = sizeof buffers,
                                                .x = on->x,
                                                .y = on->result,
                                                .scale = on->small->scale,
                                                .bias = on->small->bias};
    if (options == NULL) {
        return kiln_reference_batchnorm_fwd(&desc, &buffers);
    }
    const kiln_status status = kiln_batchnorm_fwd_plan(&desc, options, plan);
    return status != KILN_OK
               ? status
               : kiln_batchnorm_fwd_run(*plan, &buffers, workspace, WORKSPACE_BYTES, NULL);
}

static kiln_status infer(const operands *on, const kiln_plan_options *options, kiln_plan **plan) {
    const kiln_batchnorm_infer_desc desc = {.size = sizeof desc,
                                            .x = on->data,
                                            .y = on->data,
                                            .scale = on->parameter,
                                            .bias = on->parameter,
                                            .running_mean = on->parameter,
                                            .running_var = on->parameter,
                                            .epsilon = 2};
    const kiln_batchnorm_infer_buffers buffers = {.size = sizeof buffers,
                                                  .x = on->x,
                                                  .y = on->result,
                                                  .scale = on->small->scale,
                                                  .bias = on->small->bias,
                                                  .running_mean = on->small->mean,
                                                  .running_var = on->small->inv_std};
    if (options == NULL) {
        return kiln_reference_batchnorm_infer(&desc, &buffers);
    }
    const kiln_status status = kiln_batchnorm_infer_plan(&desc, options, plan);
    return status != KILN_OK ? status : kiln_batchnorm_infer_run(*plan, &buffers, NULL, 0, NULL);
}

static kiln_status backward(const operands *on, const kiln_plan_options *options,
                            kiln_plan **plan) {
    kiln_batchnorm_bwd_desc desc = {.size = sizeof desc};
    desc.x = desc.dy = desc.dx = on->data;
    desc.scale = desc.mean = desc.inv_std = desc.dscale = desc.dbias = on->parameter;
    const kiln_batchnorm_bwd_buffers buffers = {.size = sizeof buffers,
                                                .x = on->x,
                                                .dy = on->dy,
                                                .scale = on->small->scale,
                                                .mean = on->small->mean,
                                                .inv_std = on->small->inv_std,
                                                .dx = on->result,
                                                .dscale = on->dscale,
                                                .dbias = on->dbias};
    if (options == NULL) {
        return kiln_reference_batchnorm_bwd(&desc, &buffers);
    }
    const kiln_status status = kiln_batchnorm_bwd_plan(&desc, options, plan);
    return status != KILN_OK
               ? status
               : kiln_batchnorm_bwd_run(*plan, &buffers, workspace, WORKSPACE_BYTES, NULL);
}

static bool is_multiple(kiln_reference_value one, float got) {
    const kiln_reference_value all = {SAMPLES * one.value, SAMPLES * one.bound};
    return kiln_reference_error_share(all, got, KILN_F32) <= 1;
}

static void check_outputs(const char *instance, bool has_sums) {
    const sample *results = device.result;
    CHECK_OK(kiln_device_copy(&host->result, &results[SAMPLES - 1], sizeof(sample)));
    CHECK_OK(kiln_device_copy(&host->small, device.small, sizeof(parameters)));
    int64_t wrong = 0;
    for (int64_t at = 0; at < ELEMENTS; at++) {
        const double got = kiln_reference_from_f16(host->result.at[at]);
        wrong += kiln_reference_error_share(host->expected[at], got, KILN_F16) > 1;
    }
    for (int channel = 0; channel < CHANNELS && has_sums; channel++) {
        wrong += !is_multiple(host->dscale[channel], host->small.dscale[channel]);
        wrong += !is_multiple(host->dbias[channel], host->small.dbias[channel]);
    }
    uint64_t digests[SAMPLES];
    for (int index = 0; index < SAMPLES; index++) {
        CHECK_OK(kiln_measure_digest(&results[index], sizeof(sample), &digests[index]));
        wrong += digests[index] != digests[0];
    }
    CHECK_THAT(wrong == 0, "%s: %lld wrong values or samples", instance, (long long)wrong);
}

static void check_direction(direction *call, const kiln_operation *operation, kiln_layout layout) {
    const int64_t shape[] = {SAMPLES, CHANNELS, SIDE, SIDE, SIDE};
    CHECK_OK(kiln_tensor_packed(&device.data, KILN_F16, 5, shape, layout));
    CHECK_OK(kiln_tensor_packed(&device.parameter, KILN_F32, 1, &shape[1], layout));
    operands one = {device.data,  device.parameter, &host->x,     &host->dy,
                    &host->small, host->expected,   host->dscale, host->dbias};
    one.data.lengths[0] = 1;
    CHECK_OK(call(&one, NULL, NULL));

    int applied = 0;
    for (size_t index = 0; index < kiln_instance_count(operation); index++) {
        const kiln_plan_options options = {.size = sizeof options,
                                           .instance = kiln_instance_name(operation, index)};
        kiln_plan *plan = NULL;
        CHECK_OK(kiln_device_fill(device.result, BENCH_POISON, SAMPLES * sizeof(sample)));
        CHECK_OK(kiln_device_fill(device.dscale, BENCH_POISON, 2 * sizeof host->small.dscale));
        const kiln_status status = call(&device, &options, &plan);
        if (status != KILN_UNSUPPORTED) {
            CHECK_OK(status);
            check_outputs(options.instance, call == backward);
            applied++;
        }
        kiln_plan_destroy(plan);
    }
    CHECK(applied >= 2 || kiln_instance_count(operation) == 0);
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
    workspace = allocate(WORKSPACE_BYTES);
    device.x = allocate(SAMPLES * sizeof(sample));
    device.dy = allocate(SAMPLES * sizeof(sample));
    device.result = allocate(SAMPLES * sizeof(sample));
    device.small = allocate(sizeof(parameters));
    device.dscale = device.small->dscale;
    device.dbias = device.small->dbias;
    bench_generate(&host->x, KILN_F16, ELEMENTS, BENCH_NORMAL, 1);
    bench_generate(&host->dy, KILN_F16, ELEMENTS, BENCH_NORMAL, 2);
    bench_generate(&host->small, KILN_F32, INT64_C(6) * CHANNELS, BENCH_UNIFORM, 3);
    CHECK_OK(kiln_device_copy(device.small, &host->small, sizeof(parameters)));
    for (int index = 0; index < SAMPLES; index++) {
        CHECK_OK(
            kiln_device_copy(&device.x[index], index > 0 ? device.x : &host->x, sizeof(sample)));
        CHECK_OK(
            kiln_device_copy(&device.dy[index], index > 0 ? device.dy : &host->dy, sizeof(sample)));
    }
    for (int layout = KILN_CHANNELS_FIRST; layout <= KILN_CHANNELS_LAST; layout++) {
        check_direction(forward, kiln_batchnorm_fwd_operation(), (kiln_layout)layout);
        check_direction(infer, kiln_batchnorm_infer_operation(), (kiln_layout)layout);
        check_direction(backward, kiln_batchnorm_bwd_operation(), (kiln_layout)layout);
    }
    return test_status();
}
