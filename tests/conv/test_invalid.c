/* The directions share their checks, which the weight gradient's tests go through. In the others, a
 * message must name their own fields. */
#include "tests/support/check.h"

#include <kiln/conv.h>

static const kiln_tensor x = {KILN_F16, 4, {2, 6, 7, 8}, {336, 56, 8, 1}};
static const kiln_tensor y = {KILN_F16, 4, {2, 4, 5, 6}, {120, 30, 6, 1}};
static const kiln_tensor w = {KILN_F16, 4, {4, 6, 3, 3}, {54, 9, 3, 1}};

#define CHECK_REFUSED(direction, source, result, field, value, words)                              \
    do {                                                                                           \
        kiln_conv_##direction##_desc desc = {.size = sizeof desc, source, .w = w, result};         \
        kiln_plan *plan = NULL;                                                                    \
        desc.field = (value);                                                                      \
        CHECK_FAILS(kiln_conv_##direction##_plan(&desc, NULL, &plan), KILN_INVALID_ARGUMENT,       \
                    words);                                                                        \
        CHECK(plan == NULL);                                                                       \
    } while (0)
#define CHECK_FORWARD(...) CHECK_REFUSED(fwd, .x = x, .y = y, __VA_ARGS__)
#define CHECK_GRADIENT(...) CHECK_REFUSED(bwd_data, .dy = y, .dx = x, __VA_ARGS__)

static void test_descriptors(void) {
    CHECK_FORWARD(strides[0], -2, "strides[0] is -2");
    CHECK_FORWARD(pads_end[1], 1, "y.lengths[3] is 6, but the convolution's output has 7");
    CHECK_FORWARD(groups, 2, "w.lengths[1] is 6, but x has 3");
    CHECK_FORWARD(w.dtype, KILN_F32, "w.dtype is f32; it must be x's");
    CHECK_FORWARD(y.dtype, KILN_BF16, "y.dtype is bf16");
    CHECK_FORWARD(y.strides[1], 0, "y overlaps itself");
    CHECK_FORWARD(math, 2, "math is 2");
    CHECK_FORWARD(size, 8, "size");

    CHECK_GRADIENT(dx.lengths[2], 2, "does not fit in dx's padded length of 2");
    CHECK_GRADIENT(strides[1], 2, "dy.lengths[3] is 6, but the convolution's output has 3");
    CHECK_GRADIENT(groups, 4, "groups is 4, but must divide dx's 6 channels");
    CHECK_GRADIENT(dy.dtype, KILN_F64, "dy.dtype is f64");
    CHECK_GRADIENT(dx.rank, 3, "dx.rank is 3, but dy has rank 4");
    CHECK_GRADIENT(dx.strides[1], 0, "dx overlaps itself");
    CHECK_GRADIENT(accumulate, -1, "accumulate is -1");
}

/* Nothing is launched, so the buffers need not be the device's. */
static void test_calls(void) {
    static uint16_t image[672];
    static uint16_t weights[216];
    const kiln_conv_fwd_desc desc = {.size = sizeof desc, .x = x, .w = w, .y = y};
    const kiln_plan_options options = {.size = sizeof options,
                                       .workspace_limit = KILN_NO_WORKSPACE};
    kiln_plan *plan = NULL;
    CHECK_OK(kiln_conv_fwd_plan(&desc, &options, &plan));
    kiln_conv_fwd_buffers buffers = {.size = sizeof buffers, .x = image, .w = weights};
    CHECK_FAILS(kiln_conv_fwd_run(plan, &buffers, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "y is NULL");
    buffers.y = image;
    CHECK_FAILS(kiln_conv_fwd_run(plan, &buffers, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "overlaps x");
    const kiln_conv_bwd_data_buffers other = {.size = sizeof other};
    CHECK_FAILS(kiln_conv_bwd_data_run(plan, &other, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "plan is for conv_fwd");
    kiln_plan_destroy(plan);
}

int main(void) {
    test_descriptors();
    test_calls();
    check_line_is_invalid("--math", "conv-fwd --shape 1,1,4 --filters 1 --window 1 --math fast");
    return test_status();
}
