/* An invalid problem gets a message that names the field and its value. */
#include "tests/support/check.h"

#include <kiln/conv.h>

static kiln_conv_bwd_weight_desc valid(void) {
    return (kiln_conv_bwd_weight_desc){
        .size = sizeof(kiln_conv_bwd_weight_desc),
        .x = {KILN_F16, 4, {2, 6, 7, 8}, {336, 56, 8, 1}},
        .dy = {KILN_F16, 4, {2, 4, 5, 6}, {120, 30, 6, 1}},
        .dw = {KILN_F16, 4, {4, 6, 3, 3}, {54, 9, 3, 1}},
        .strides = {1, 1},
    };
}

#define CHECK_REFUSED(field, value, words)                                                         \
    do {                                                                                           \
        kiln_conv_bwd_weight_desc desc = valid();                                                  \
        kiln_plan *plan = NULL;                                                                    \
        desc.field = (value);                                                                      \
        CHECK_FAILS(kiln_conv_bwd_weight_plan(&desc, NULL, &plan), KILN_INVALID_ARGUMENT, words);  \
        CHECK(plan == NULL);                                                                       \
    } while (0)

static void test_windows(void) {
    CHECK_REFUSED(math, 2, "math is 2");
    CHECK_REFUSED(strides[0], -2, "strides[0] is -2");
    CHECK_REFUSED(dilations[0], -1, "dilations[0] is -1");
    CHECK_REFUSED(dilations[0], 4, "with dilation 4 that window does not fit");
    CHECK_REFUSED(dilations[1], INT64_MAX, "dilations[1] is 9223372036854775807");
    CHECK_REFUSED(pads[0], -1, "pads[0] is -1");
    CHECK_REFUSED(pads_end[1], INT64_MAX, "pads_end[1] is 9223372036854775807");
    CHECK_REFUSED(pads_end[1], 1, "dy.lengths[3] is 6, but the convolution's output has 7");
    CHECK_REFUSED(x.lengths[2], 2, "does not fit in x's padded length of 2");
    CHECK_REFUSED(dw.lengths[3], 0, "dw.lengths[3] is 0");
}

static void test_tensors(void) {
    CHECK_REFUSED(groups, 4, "groups is 4, but must divide x's 6 channels");
    CHECK_REFUSED(groups, 3, "dw's 4 filters");
    CHECK_REFUSED(groups, 2, "dw.lengths[1] is 6, but x has 3");
    CHECK_REFUSED(groups, -1, "groups is -1");
    CHECK_REFUSED(accumulate, 2, "accumulate is 2");
    CHECK_REFUSED(dy.lengths[0], 1, "dy.lengths[0] is 1");
    CHECK_REFUSED(x.rank, 2, "x.rank is 2");
    CHECK_REFUSED(dw.rank, 3, "dw.rank is 3");
    CHECK_REFUSED(x.dtype, KILN_F64, "x.dtype is f64");
    CHECK_REFUSED(dy.dtype, KILN_BF16, "dy.dtype is bf16");
    CHECK_REFUSED(dw.dtype, KILN_BF16, "dw.dtype is bf16");
    CHECK_REFUSED(dw.strides[0], 9, "dw overlaps itself");
    CHECK_REFUSED(size, 8, "size");
}

/* Nothing is launched, so the buffers need not be the device's. */
static void test_calls(void) {
    static uint16_t x[672];
    static uint16_t dy[240];
    const kiln_conv_bwd_weight_desc desc = valid();
    kiln_plan_options options = {.size = sizeof options, .split = 65536};
    kiln_plan *plan = NULL;
    CHECK_FAILS(kiln_conv_bwd_weight_plan(&desc, &options, &plan), KILN_UNSUPPORTED, "65536");
    options = (kiln_plan_options){.size = sizeof options, .workspace_limit = KILN_NO_WORKSPACE};
    CHECK_OK(kiln_conv_bwd_weight_plan(&desc, &options, &plan));
    kiln_conv_bwd_weight_buffers buffers = {.size = sizeof buffers, .x = x, .dy = dy};
    CHECK_FAILS(kiln_conv_bwd_weight_run(plan, &buffers, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "dw is NULL");
    buffers.dw = x;
    CHECK_FAILS(kiln_conv_bwd_weight_run(plan, &buffers, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "overlaps x");
    kiln_plan_destroy(plan);
}

static void test_lines(void) {
    const char *line = "conv-bwd-weight --dtype f16 --shape 2,6,7,8";
    check_line_is_invalid("--filters is missing", "%s --window 3,3", line);
    check_line_is_invalid("--window is missing", "%s --filters 4", line);
    check_line_is_invalid("--window has 1 value", "%s --filters 4 --window 3", line);
    check_line_is_invalid("--window has 9", "%s --filters 4 --window 3,9", line);
    check_line_is_invalid("--stride has 0", "%s --filters 4 --window 3,3 --stride 1,0", line);
    check_line_is_invalid("--pad has -1", "%s --filters 4 --window 3,3 --pad -1,0", line);
    check_line_is_invalid("--groups is 4", "%s --filters 4 --window 3,3 --groups 4", line);
    check_line_is_invalid("--shape has 2 values",
                          "conv-bwd-weight --dtype f16 --shape 2,6 --filters 4 --window 1");
}

int main(void) {
    test_windows();
    test_tensors();
    test_calls();
    test_lines();
    return test_status();
}
