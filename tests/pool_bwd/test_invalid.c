/* Wrong problems and calls are refused, with the field at fault. */
#include "tests/support/check.h"

#include <kiln/pool.h>

static void test_lines(void) {
    static const char *const cases[][2] = {
        {"mode is absmax, whose gradient depends on x", "--mode absmax --indices plane"},
        {"mode is norm1", "--mode norm1"},
        {"mode is norm2", "--mode norm2"},
        {"mode max needs the forward pass's indices", "--indices none"},
        {"mode sum has no indices", "--mode sum --indices window"},
        {"mode min has no divisor", "--mode min --exclude-pad"},
        {"dy.dtype is f16; it must be dx's", "--type dy=f16"},
        {"dx.dtype is i32", "--dtype i32"},
        {"indices.dtype is f32", "--type indices=f32"},
        {"indices.dtype is u8", "--type indices=u8"},
        {"dx overlaps itself", "--strides dx=0,1,1"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        check_line_is_invalid(cases[index][0], "pool-bwd --shape 1,2,4 --window 2 %s",
                              cases[index][1]);
    }
}

static kiln_tensor make_rows(kiln_dtype dtype, int64_t length) {
    return (kiln_tensor){dtype, 3, {1, 2, length}, {0, length, 1}};
}

static kiln_pool_bwd_desc valid_desc(void) {
    return (kiln_pool_bwd_desc){
        .size = sizeof(kiln_pool_bwd_desc),
        .dy = make_rows(KILN_F32, 7),
        .dx = make_rows(KILN_F32, 8),
        .indices = make_rows(KILN_U8, 7),
        .window = {.lengths = {2}},
    };
}

static kiln_status try_plan(const kiln_pool_bwd_desc *desc) {
    kiln_plan *plan = NULL;
    const kiln_status status = kiln_pool_bwd_plan(desc, NULL, &plan);
    kiln_plan_destroy(plan);
    return status;
}

#define CHECK_REFUSED(change, words)                                                               \
    do {                                                                                           \
        kiln_pool_bwd_desc changed = valid_desc();                                                 \
        changed.change;                                                                            \
        CHECK_FAILS(try_plan(&changed), KILN_INVALID_ARGUMENT, words);                             \
    } while (0)

static void test_descriptors(void) {
    CHECK_FAILS(try_plan(NULL), KILN_INVALID_ARGUMENT, "desc");
    CHECK_REFUSED(size = sizeof(size_t), "desc.size");
    CHECK_REFUSED(dx.rank = 6, "dx.rank");
    CHECK_REFUSED(dy.lengths[2] = 8, "dy.lengths[2]");
    CHECK_REFUSED(indices.lengths[1] = 1, "indices.lengths[1]");
    CHECK_REFUSED(window.lengths[0] = 9, "dx.lengths[2] is only 8");
    CHECK_REFUSED(window.pads_begin[0] = 2, "holds no element of dx");
    CHECK_REFUSED(mode = (kiln_pool_mode)9, "mode is 9");
    CHECK_REFUSED(index_kind = (kiln_pool_index_kind)3, "index_kind is 3");
    CHECK_REFUSED(divisor = (kiln_pool_divisor)3, "divisor is 3");
}

static void test_calls(void) {
    const kiln_pool_bwd_desc desc = valid_desc();
    kiln_plan *plan = NULL;
    void *memory = NULL;
    CHECK_OK(kiln_pool_bwd_plan(&desc, NULL, &plan));
    CHECK_OK(kiln_device_allocate(&memory, 512));
    char *bytes = memory;
    kiln_pool_bwd_buffers buffers = {.size = sizeof buffers, .dy = bytes, .dx = bytes + 256};
    CHECK_FAILS(kiln_pool_bwd_run(plan, &buffers, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "indices is NULL");
    buffers.indices = bytes + 250;
    CHECK_FAILS(kiln_pool_bwd_run(plan, &buffers, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "overlaps indices");
    const kiln_pool_fwd_buffers forward = {.size = sizeof forward};
    CHECK_FAILS(kiln_pool_fwd_run(plan, &forward, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "plan is for pool_bwd");
    kiln_plan_destroy(plan);
    CHECK_OK(kiln_device_free(memory));
}

int main(void) {
    test_lines();
    test_descriptors();
    test_calls();
    return test_status();
}
