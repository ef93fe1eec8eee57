/* Wrong problems and calls are refused, with the field at fault. */
#include "tests/support/check.h"

#include <kiln/pool.h>

static void test_lines(void) {
    static const char *const cases[][2] = {
        {"x.lengths[2] is only 4", "--shape 1,1,4 --window 5"},
        {"x.lengths[3] is only 4", "--shape 1,1,9,4 --window 3,3 --dilation 2,2"},
        {"window 0 on axis 2 holds no element", "--shape 1,1,4 --window 2 --pad 2"},
        {"window 4 on axis 2 holds no element", "--shape 1,1,4 --window 2 --pad-end 2"},
        {"window 2 on axis 2 holds no element", "--shape 1,1,2 --window 2 --dilation 3 --pad 3"},
        {"holds no element", "--shape 1,1,0 --window 2 --pad 1"},
        {"mode avg has no indices", "--shape 1,1,4 --window 2 --mode avg --indices plane"},
        {"mode avg cannot ignore NaN", "--shape 1,1,4 --window 2 --mode avg --nan ignore"},
        {"mode max has no divisor", "--shape 1,1,4 --window 2 --exclude-pad"},
        {"y.dtype is f16", "--shape 1,1,4 --window 2 --type y=f16"},
        {"y.dtype is bf16", "--dtype f16 --shape 1,1,4 --window 2 --type y=bf16"},
        {"x.dtype is i32", "--dtype i32 --shape 1,1,4 --window 2"},
        {"indices.dtype is f32", "--shape 1,1,4 --window 2 --indices plane --type indices=f32"},
        {"indices.dtype is u8", "--shape 1,1,4 --window 2 --indices plane --type indices=u8"},
        {"the 257 cells of a window",
         "--shape 1,1,300 --window 257 --indices window --type indices=u8"},
        {"the 2147549184 cells of a plane", "--shape 1,1,65536,32769 --window 2,2 --indices plane"},
        {"y overlaps itself", "--shape 1,2,4 --window 2 --strides y=0,1,1"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        check_line_is_invalid(cases[index][0], "pool-fwd %s", cases[index][1]);
    }
}

/* Strides and dilations are left at their defaults. */
static kiln_pool_fwd_desc valid_desc(void) {
    kiln_pool_fwd_desc desc = {.size = sizeof desc, .window = {.lengths = {2}}};
    CHECK_OK(kiln_tensor_packed(&desc.x, KILN_F32, 3, (int64_t[]){1, 2, 8}, KILN_CHANNELS_FIRST));
    CHECK_OK(kiln_tensor_packed(&desc.y, KILN_F32, 3, (int64_t[]){1, 2, 7}, KILN_CHANNELS_FIRST));
    return desc;
}

#define CHECK_REFUSED(change, words)                                                               \
    do {                                                                                           \
        kiln_pool_fwd_desc desc = valid_desc();                                                    \
        kiln_plan *plan = NULL;                                                                    \
        desc.change;                                                                               \
        CHECK_FAILS(kiln_pool_fwd_plan(&desc, NULL, &plan), KILN_INVALID_ARGUMENT, words);         \
    } while (0)

static void test_descriptors(void) {
    CHECK_REFUSED(size = 8, "desc.size");
    CHECK_REFUSED(x.rank = 2, "x.rank");
    CHECK_REFUSED(y.lengths[2] = 6, "y.lengths[2]");
    CHECK_REFUSED(mode = (kiln_pool_mode)7, "mode is 7");
    CHECK_REFUSED(index_kind = (kiln_pool_index_kind)2, "index_kind is 2");
    CHECK_REFUSED(nan = (kiln_pool_nan)2, "nan is 2");
    CHECK_REFUSED(divisor = (kiln_pool_divisor)2, "divisor is 2");
    CHECK_REFUSED(window.rounding = (kiln_pool_rounding)2, "window.rounding is 2");
    CHECK_REFUSED(window.lengths[0] = 0, "window.lengths[0] is 0");
    CHECK_REFUSED(window.strides[0] = -1, "window.strides[0] is -1");
    CHECK_REFUSED(window.dilations[0] = INT64_C(1) << 56, "window.dilations[0]");
    CHECK_REFUSED(window.pads_begin[0] = -1, "window.pads_begin[0] is -1");
    CHECK_REFUSED(window.pads_end[0] = INT64_MAX, "window.pads_end[0]");
}

static void test_calls(void) {
    const kiln_pool_fwd_desc desc = valid_desc();
    int64_t lengths[3];
    CHECK_FAILS(kiln_pool_output_lengths(&desc.x, NULL, lengths), KILN_INVALID_ARGUMENT,
                "window is NULL");
    kiln_plan *plan = NULL;
    void *memory = NULL;
    CHECK_OK(kiln_pool_fwd_plan(&desc, NULL, &plan));
    CHECK_OK(kiln_device_allocate(&memory, 256));
    kiln_pool_fwd_buffers buffers = {.size = sizeof buffers, .x = memory};
    CHECK_FAILS(kiln_pool_fwd_run(plan, &buffers, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "y is NULL");
    buffers.indices = memory;
    CHECK_FAILS(kiln_pool_fwd_run(plan, &buffers, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "desc.indices was not");
    buffers.indices = NULL;
    buffers.y = memory;
    CHECK_FAILS(kiln_pool_fwd_run(plan, &buffers, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "overlaps x");
    kiln_plan_destroy(plan);
    CHECK_OK(kiln_device_free(memory));
}

int main(void) {
    test_lines();
    test_descriptors();
    test_calls();
    return test_status();
}
