/* Samples of over 2^31 elements, and an unfolded matrix of over 2^32, on a GPU. All inputs are
 * ones, so every result is the length of its sum. */
#include "tests/support/check.h"

#include <kiln/conv.h>
#include <kiln/reference/base.h>

enum { CHUNK = 1 << 20 };

static size_t bytes_of(const kiln_tensor *tensor) {
    return (size_t)bench_element_count(tensor) * kiln_dtype_size(tensor->dtype);
}

static void *make_ones(const kiln_tensor *tensor) {
    const size_t bytes = bytes_of(tensor);
    double one = 0;
    char *data = NULL;
    size_t filled = kiln_dtype_size(tensor->dtype);
    kiln_reference_store(&one, tensor->dtype, 0, 1);
    CHECK_OK(kiln_device_allocate((void **)&data, bytes));
    CHECK_OK(kiln_device_copy(data, &one, filled));
    for (; filled < bytes; filled *= 2) {
        CHECK_OK(
            kiln_device_copy(data + filled, data, 2 * filled < bytes ? filled : bytes - filled));
    }
    return data;
}

/* Looks at the start, the middle and the very end. */
static void check_result(const kiln_tensor *tensor, const char *data, double expected) {
    static float chunk[CHUNK];
    const size_t bytes = CHUNK * kiln_dtype_size(tensor->dtype);
    const size_t last = bytes_of(tensor) - bytes;
    const size_t starts[] = {0, last / 8 * 4, last};
    for (int index = 0; index < 3; index++) {
        CHECK_OK(kiln_device_copy(chunk, data + starts[index], bytes));
        int wrong = 0;
        for (int place = 0; place < CHUNK; place++) {
            wrong += kiln_reference_load(chunk, tensor->dtype, place) != expected;
        }
        CHECK_THAT(wrong == 0, "%d values are not %g", wrong, expected);
    }
}

static void check_layer(bool is_gradient, kiln_dtype dtype, kiln_layout layout,
                        const int64_t shape[5], int64_t filters, int64_t side) {
    const int64_t w_lengths[] = {filters, shape[1], side, side, side};
    const int64_t y_lengths[] = {shape[0], filters, shape[2] - side + 1, shape[3] - side + 1,
                                 shape[4] - side + 1};
    kiln_conv_fwd_desc forward = {.size = sizeof forward};
    CHECK_OK(kiln_tensor_packed(&forward.x, dtype, 5, shape, layout));
    CHECK_OK(kiln_tensor_packed(&forward.w, dtype, 5, w_lengths, layout));
    CHECK_OK(kiln_tensor_packed(&forward.y, dtype, 5, y_lengths, layout));
    const kiln_conv_bwd_data_desc gradient = {
        .size = sizeof gradient, .dy = forward.y, .w = forward.w, .dx = forward.x};
    kiln_plan *plan = NULL;
    CHECK_OK(is_gradient ? kiln_conv_bwd_data_plan(&gradient, NULL, &plan)
                         : kiln_conv_fwd_plan(&forward, NULL, &plan));
    const size_t bytes = kiln_plan_workspace_bytes(plan);
    CHECK(bytes <= 256000000);
    void *buffers[] = {make_ones(&forward.x), make_ones(&forward.w), make_ones(&forward.y), NULL};
    CHECK_OK(kiln_device_allocate(&buffers[3], bytes + 1));
    if (is_gradient) {
        const kiln_conv_bwd_data_buffers named = {sizeof named, buffers[2], buffers[1], buffers[0],
                                                  NULL};
        CHECK_OK(kiln_conv_bwd_data_run(plan, &named, buffers[3], bytes, NULL));
        check_result(&forward.x, buffers[0], (double)filters);
    } else {
        const kiln_conv_fwd_buffers named = {sizeof named, buffers[0], buffers[1], buffers[2],
                                             NULL};
        CHECK_OK(kiln_conv_fwd_run(plan, &named, buffers[3], bytes, NULL));
        check_result(&forward.y, buffers[2], (double)(shape[1] * side * side * side));
    }
    for (int index = 0; index < 4; index++) {
        CHECK_OK(kiln_device_free(buffers[index]));
    }
    kiln_plan_destroy(plan);
}

int main(void) {
    kiln_device_info device = {.size = sizeof device};
    if (is_host_platform() || kiln_device_get_info(&device) != KILN_OK ||
        device.memory_bytes < INT64_C(12) << 30) {
        return TEST_SKIPPED;
    }
    for (kiln_layout layout = KILN_CHANNELS_FIRST; layout <= KILN_CHANNELS_LAST; layout++) {
        check_layer(false, KILN_F32, layout, (int64_t[]){1, 32, 512, 512, 256}, 1, 1);
        check_layer(false, KILN_F16, layout, (int64_t[]){1, 256, 19, 146, 258}, 256, 3);
        check_layer(false, KILN_F16, layout, (int64_t[]){70, 32, 100, 100, 100}, 32, 1);
        check_layer(true, KILN_F16, layout, (int64_t[]){70, 32, 100, 100, 100}, 16, 1);
    }
    return test_status();
}
