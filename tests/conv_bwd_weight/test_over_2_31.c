/* x and dy of 3.7 billion elements each, on a GPU. dy is zero but for the last sample, so that
 * sample's reference is the whole problem's. Then a dw of over 2^32 elements. */
#include "bench/generate.h"
#include "tests/support/check.h"

#include <kiln/reference/conv.h>
#include <stdio.h>

enum { BATCH = 240, CHANNELS = 1024, HEIGHT = 162, WIDTH = 92 };
enum { SAMPLE = CHANNELS * HEIGHT * WIDTH, WEIGHTS = CHANNELS * CHANNELS * 9 };

static const size_t SAMPLE_BYTES = SAMPLE * sizeof(uint16_t);

/* Instances that expect to take over this many times the best one's time are left out. */
static const double SLOWEST = 2.5;

static kiln_conv_bwd_weight_desc describe(int64_t batch) {
    kiln_conv_bwd_weight_desc desc = {
        .size = sizeof desc, .strides = {1, 1}, .pads = {1, 1}, .pads_end = {1, 1}};
    const int64_t image[] = {batch, CHANNELS, HEIGHT, WIDTH};
    const int64_t weights[] = {CHANNELS, CHANNELS, 3, 3};
    CHECK_OK(kiln_tensor_packed(&desc.x, KILN_F16, 4, image, KILN_CHANNELS_LAST));
    CHECK_OK(kiln_tensor_packed(&desc.dw, KILN_F16, 4, weights, KILN_CHANNELS_LAST));
    desc.dy = desc.x;
    return desc;
}

/* All bytes are `filling` but the last sample's, which are made in `last`. */
static void *make_input(uint8_t filling, uint16_t *last) {
    void *tensor = NULL;
    bench_generate(last, KILN_F16, SAMPLE, BENCH_INTEGERS, filling);
    if (CHECK_OK(kiln_device_allocate(&tensor, BATCH * SAMPLE_BYTES))) {
        CHECK_OK(kiln_device_fill(tensor, filling, BATCH * SAMPLE_BYTES));
        CHECK_OK(kiln_device_copy((char *)tensor + (BATCH - 1) * SAMPLE_BYTES, last, SAMPLE_BYTES));
    }
    return tensor;
}

static kiln_plan_info make_plan(const char *instance, kiln_plan **plan) {
    const kiln_conv_bwd_weight_desc desc = describe(BATCH);
    const kiln_plan_options options = {.size = sizeof options, .instance = instance};
    kiln_plan_info info = {.size = sizeof info, .estimated_microseconds = INFINITY};
    if (kiln_conv_bwd_weight_plan(&desc, &options, plan) == KILN_OK) {
        CHECK_OK(kiln_plan_get_info(*plan, &info));
    }
    return info;
}

static void check_plan(const kiln_plan *plan, kiln_plan_info info,
                       const kiln_conv_bwd_weight_buffers *buffers, const uint16_t *expected) {
    static uint16_t got[WEIGHTS];
    void *workspace = NULL;
    CHECK_OK(kiln_device_allocate(&workspace, info.workspace_bytes + 1));
    CHECK_OK(kiln_device_fill(buffers->dw, BENCH_POISON, sizeof got));
    CHECK_OK(kiln_conv_bwd_weight_run(plan, buffers, workspace, info.workspace_bytes, NULL));
    CHECK_OK(kiln_device_copy(got, buffers->dw, sizeof got));
    CHECK_OK(kiln_device_free(workspace));
    int wrong = 0;
    for (int index = 0; index < WEIGHTS; index++) {
        wrong += kiln_reference_from_f16(got[index]) != kiln_reference_from_f16(expected[index]);
    }
    CHECK_THAT(wrong == 0, "%s has %d wrong elements", info.instance, wrong);
    printf("ran %s\n", info.instance);
}

static void check_instances(const kiln_conv_bwd_weight_buffers *buffers, const uint16_t *expected) {
    const kiln_operation *operation = kiln_conv_bwd_weight_operation();
    kiln_plan *plan = NULL;
    const double best = make_plan(NULL, &plan).estimated_microseconds;
    CHECK(plan != NULL);
    kiln_plan_destroy(plan);
    for (size_t index = 0; index < kiln_instance_count(operation); index++) {
        const kiln_plan_info info = make_plan(kiln_instance_name(operation, index), &plan);
        if (plan != NULL && info.estimated_microseconds <= SLOWEST * best) {
            check_plan(plan, info, buffers, expected);
        }
        kiln_plan_destroy(plan);
    }
}

/* One position, at which x and dy are one buffer. */
static void check_huge_dw(void) {
    enum { SIDE = 65540 };
    static uint16_t row[SIDE];
    kiln_conv_bwd_weight_desc desc = {.size = sizeof desc, .strides = {1}};
    const int64_t pixel[] = {1, SIDE, 1};
    const int64_t weights[] = {SIDE, SIDE, 1};
    CHECK_OK(kiln_tensor_packed(&desc.x, KILN_F16, 3, pixel, KILN_CHANNELS_LAST));
    CHECK_OK(kiln_tensor_packed(&desc.dw, KILN_F16, 3, weights, KILN_CHANNELS_LAST));
    desc.dy = desc.x;
    for (int index = 0; index < SIDE; index++) {
        kiln_reference_store(row, KILN_F16, index, 1.5);
    }
    void *input = NULL;
    void *dw = NULL;
    kiln_plan *plan = NULL;
    CHECK_OK(kiln_device_allocate(&input, sizeof row));
    CHECK_OK(kiln_device_allocate(&dw, SIDE * sizeof row));
    CHECK_OK(kiln_device_copy(input, row, sizeof row));
    CHECK_OK(kiln_device_fill(dw, BENCH_POISON, SIDE * sizeof row));
    CHECK_OK(kiln_conv_bwd_weight_plan(&desc, NULL, &plan));
    const kiln_conv_bwd_weight_buffers buffers = {sizeof buffers, input, input, dw, NULL};
    CHECK_OK(kiln_conv_bwd_weight_run(plan, &buffers, NULL, 0, NULL));
    for (int filter = SIDE - 1; filter >= 0; filter -= SIDE / 8) {
        CHECK_OK(kiln_device_copy(row, (char *)dw + filter * sizeof row, sizeof row));
        int wrong = 0;
        for (int index = 0; index < SIDE; index++) {
            wrong += kiln_reference_from_f16(row[index]) != 1.5 * 1.5;
        }
        CHECK_THAT(wrong == 0, "filter %d has %d wrong elements", filter, wrong);
    }
    kiln_plan_destroy(plan);
    CHECK_OK(kiln_device_free(dw));
    CHECK_OK(kiln_device_free(input));
}

int main(void) {
    static uint16_t x[SAMPLE];
    static uint16_t dy[SAMPLE];
    static uint16_t expected[WEIGHTS];
    static kiln_reference_value sums[WEIGHTS];
    kiln_device_info device = {.size = sizeof device};
    if (is_host_platform() || kiln_device_get_info(&device) != KILN_OK ||
        device.memory_bytes < (int64_t)(2.2 * BATCH * (double)SAMPLE_BYTES)) {
        return TEST_SKIPPED;
    }
    void *device_x = make_input(0x3c, x);
    void *device_dy = make_input(0, dy);
    kiln_conv_bwd_weight_buffers buffers = {sizeof buffers, x, dy, sums, NULL};
    const kiln_conv_bwd_weight_desc one_sample = describe(1);
    CHECK_OK(kiln_reference_conv_bwd_weight(&one_sample, &buffers));
    for (int index = 0; index < WEIGHTS; index++) {
        kiln_reference_store(expected, KILN_F16, index, sums[index].value);
    }
    buffers.x = device_x;
    buffers.dy = device_dy;
    CHECK_OK(kiln_device_allocate(&buffers.dw, sizeof expected));
    check_instances(&buffers, expected);
    CHECK_OK(kiln_device_free(buffers.dw));
    CHECK_OK(kiln_device_free(device_x));
    CHECK_OK(kiln_device_free(device_dy));
    check_huge_dw();
    return test_status();
}
