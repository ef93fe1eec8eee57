/* What the norms refuse, and that the message names the cause. */
#include "tests/support/norm.h"

#include <kiln/device.h>

enum { SAMPLES = 2, CHANNELS = 6, WIDTH = 8, GROUPS = 3 };

static kiln_norm_fwd_desc forward_desc(void) {
    const int64_t shape[] = {SAMPLES, CHANNELS, WIDTH};
    const int64_t statistics[] = {SAMPLES, GROUPS};
    kiln_norm_fwd_desc desc = {.size = sizeof desc, .groups = GROUPS, .epsilon = 1e-5};
    CHECK_OK(kiln_tensor_packed(&desc.x, KILN_F32, 3, shape, KILN_CHANNELS_FIRST));
    CHECK_OK(kiln_tensor_packed(&desc.scale, KILN_F32, 1, &shape[1], KILN_CHANNELS_FIRST));
    CHECK_OK(kiln_tensor_packed(&desc.mean, KILN_F32, 2, statistics, KILN_CHANNELS_FIRST));
    desc.y = desc.x;
    return desc;
}

static kiln_norm_bwd_desc backward_desc(void) {
    const kiln_norm_fwd_desc forward = forward_desc();
    kiln_norm_bwd_desc desc = {.size = sizeof desc, .groups = GROUPS, .dscale = forward.scale};
    desc.x = desc.dy = desc.dx = forward.x;
    desc.mean = desc.inv_std = forward.mean;
    return desc;
}

#define CHECK_INVALID(operation, make_desc, change, words)                                         \
    do {                                                                                           \
        __typeof__(make_desc()) desc = make_desc();                                                \
        kiln_plan *plan = NULL;                                                                    \
        change;                                                                                    \
        CHECK_FAILS(kiln_##operation##_plan(&desc, NULL, &plan), KILN_INVALID_ARGUMENT, words);    \
    } while (0)
#define CHECK_FORWARD(change, words) CHECK_INVALID(groupnorm_fwd, forward_desc, change, words)
#define CHECK_BACKWARD(change, words) CHECK_INVALID(groupnorm_bwd, backward_desc, change, words)
#define CHECK_LAYER(change, words) CHECK_INVALID(layernorm_fwd, forward_desc, change, words)

static void test_settings(void) {
    CHECK_FORWARD(desc.groups = 4, "groups is 4, which does not divide x's 6 channels");
    CHECK_FORWARD(desc.groups = 0, "groups is 0");
    CHECK_FORWARD(desc.reduce_axes = 4, "it is for layer norm");
    CHECK_FORWARD(desc.epsilon = 0, "epsilon is 0");
    CHECK_FORWARD(desc.epsilon = 1e-50, "epsilon is 1e-50");
    CHECK_FORWARD(desc.epsilon = NAN, "epsilon is nan");
    CHECK_FORWARD(desc.kind = (kiln_norm_kind)5, "kind is 5");
    CHECK_FORWARD(desc.kind = KILN_NORM_RMS, "an RMS norm has none");
    CHECK_FORWARD(desc.activation = "no_such_function", "no_such_function");
    CHECK_FORWARD(desc.activation = "add", "add");
    CHECK_FORWARD(desc.size = 8, "desc.size");
    CHECK_LAYER((void)0, "it is for group norm");
    CHECK_LAYER((desc.groups = 0, desc.reduce_axes = 8), "names axis 3");
    check_line_is_invalid("does not divide", "groupnorm-bwd --shape 2,6,4 --groups 4");
}

static void test_tensors(void) {
    CHECK_FORWARD(desc.x.rank = 1, "x.rank is 1");
    CHECK_FORWARD(desc.x.dtype = KILN_I32, "x.dtype is i32");
    CHECK_FORWARD(desc.y.dtype = KILN_NO_DTYPE, "y.dtype is 0");
    CHECK_FORWARD(desc.y.dtype = KILN_F64, "y.dtype is f64; with f32 x");
    CHECK_FORWARD(desc.y.strides[1] = 1, "y");
    CHECK_FORWARD(desc.mean.dtype = KILN_F16, "mean.dtype is f16; with f32 x it must be f32");
    CHECK_FORWARD(desc.mean.lengths[1] = 2, "x's samples by the groups");
    CHECK_FORWARD(desc.scale.lengths[0] = 3, "x's channels");
    CHECK_FORWARD(desc.residual = desc.scale, "residual.rank is 1");
    CHECK_LAYER(desc.groups = 0, "x's reduced axes");
    CHECK_BACKWARD(desc.mean.dtype = KILN_NO_DTYPE, "mean.dtype is 0");
    CHECK_BACKWARD(desc.inv_std.dtype = KILN_NO_DTYPE, "inv_std.dtype is 0");
    CHECK_BACKWARD(desc.dy.lengths[2] = 7, "dy.lengths[2] is 7");
}

static void test_calls(float *memory) {
    const kiln_norm_fwd_desc desc = forward_desc();
    const kiln_plan_options options = {.size = sizeof options,
                                       .workspace_limit = KILN_NO_WORKSPACE};
    const kiln_norm_fwd_buffers good = {
        .size = sizeof good, .x = memory, .y = memory, .scale = memory + 128, .mean = memory + 160};
    kiln_plan *plan = NULL;
    if (!CHECK_OK(kiln_groupnorm_fwd_plan(&desc, &options, &plan))) {
        return;
    }
    kiln_norm_fwd_buffers buffers = good;
    CHECK_OK(kiln_groupnorm_fwd_run(plan, &good, NULL, 0, NULL));
    CHECK_FAILS(kiln_layernorm_fwd_run(plan, &good, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "plan is for groupnorm_fwd");
    buffers.y = memory + 4;
    CHECK_FAILS(kiln_groupnorm_fwd_run(plan, &buffers, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "overlaps x");
    buffers = good;
    buffers.inv_std = memory + 192;
    CHECK_FAILS(kiln_groupnorm_fwd_run(plan, &buffers, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "buffers.inv_std is set");
    buffers = good;
    buffers.scale = NULL;
    CHECK_FAILS(kiln_groupnorm_fwd_run(plan, &buffers, NULL, 0, NULL), KILN_INVALID_ARGUMENT,
                "scale is NULL");
    kiln_plan_destroy(plan);
}

int main(void) {
    float *memory = NULL;
    if (!build_has_norms()) {
        return TEST_SKIPPED;
    }
    test_settings();
    test_tensors();
    if (CHECK_OK(kiln_device_allocate((void **)&memory, sizeof(float[256])))) {
        CHECK_OK(kiln_device_fill(memory, 0, sizeof(float[256])));
        test_calls(memory);
        CHECK_OK(kiln_device_free(memory));
    }
    return test_status();
}
