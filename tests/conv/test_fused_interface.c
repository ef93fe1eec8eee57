/* Fusion from C: which buffers may be shared, and what is refused. */
#include "tests/support/check.h"

#include <kiln/kiln.h>

static const kiln_status invalid = KILN_INVALID_ARGUMENT;
static const kiln_tensor row = {KILN_F32, 3, {1, 1, 3}, {3, 3, 1}};
static const kiln_tensor channel = {KILN_F32, 1, {1}, {1}};

static kiln_status make_plan(kiln_fusion fusion, kiln_plan **plan) {
    fusion.size = sizeof fusion;
    const kiln_conv_fwd_desc desc = {.size = sizeof desc,
                                     .x = row,
                                     .w = row,
                                     .y = row,
                                     .pads = {1},
                                     .pads_end = {1},
                                     .fusion = &fusion};
    return kiln_conv_fwd_plan(&desc, NULL, plan);
}

static void check_refused(kiln_fusion fusion, const char *words) {
    kiln_plan *plan = NULL;
    CHECK_FAILS(make_plan(fusion, &plan), invalid, words);
}

static void check_input_refused(kiln_tensor input, const char *words) {
    check_refused((kiln_fusion){.after = {.function = "add", .inputs = &input, .input_count = 1}},
                  words);
}

static void test_descriptors(void) {
    const kiln_tensor half = {KILN_F16, 1, {1}, {1}};
    check_refused((kiln_fusion){.after.function = "rleu"}, "fusion.after.function is \"rleu\"");
    check_refused((kiln_fusion){.after.function = "add"},
                  "input_count is 0, but add has 1 besides");
    check_refused((kiln_fusion){.after = {.function = "add", .input_count = 1}}, "inputs is NULL");
    check_refused((kiln_fusion){.after.input_count = 1}, "no function");
    check_refused((kiln_fusion){.before[1].function = "sum_and_difference"},
                  "before[1].function is sum_and_difference, which has 2 outputs");
    check_refused((kiln_fusion){.after = {"sum_and_difference", &row, 1, &half, 1}},
                  "difference.dtype is f16");
    check_refused((kiln_fusion){.mean = channel}, "variance is missing");
    check_refused((kiln_fusion){.mean = row, .variance = channel}, "mean.rank is 3");
    check_input_refused((kiln_tensor){KILN_F32, 1, {3}, {1}}, "b.lengths[0] is 3, but y has 1");
    check_input_refused((kiln_tensor){KILN_F32, 3, {1, 1, 4}, {4, 4, 1}}, "b.lengths[2] is 4");
    check_input_refused((kiln_tensor){KILN_F64, 1, {1}, {1}}, "b.dtype is f64");
}

/* `data` holds x, w and a third row. */
static kiln_status run(const kiln_plan *plan, float *data, float *y, kiln_fusion_buffers fusion) {
    fusion.size = sizeof fusion;
    const kiln_conv_fwd_buffers buffers = {
        .size = sizeof buffers, .x = data, .w = data + 3, .y = y, .fusion = &fusion};
    void *workspace = NULL;
    CHECK_OK(kiln_device_allocate(&workspace, kiln_plan_workspace_bytes(plan) + 1));
    const kiln_status status =
        kiln_conv_fwd_run(plan, &buffers, workspace, kiln_plan_workspace_bytes(plan), NULL);
    CHECK_OK(kiln_stream_wait(NULL));
    CHECK_OK(kiln_device_free(workspace));
    return status;
}

static void test_calls(const kiln_plan *plan, float *data) {
    const void *x = data;
    float *third = data + 6;
    const kiln_fused_buffers residual_is_x = {.inputs = &x};
    float y[3] = {0};
    CHECK_OK(run(plan, data, third, (kiln_fusion_buffers){.after = residual_is_x}));
    CHECK_OK(kiln_device_copy(y, third, sizeof y));
    CHECK(y[0] == 4 && y[1] == 8 && y[2] == 8);

    CHECK_FAILS(run(plan, data, data, (kiln_fusion_buffers){.after = residual_is_x}), invalid,
                "overlaps x");
    const void *shifted = third - 1;
    CHECK_FAILS(run(plan, data, third, (kiln_fusion_buffers){.after.inputs = &shifted}), invalid,
                "in place needs the same pointer");
    CHECK_FAILS(run(plan, data, third, (kiln_fusion_buffers){0}), invalid, "after.inputs is NULL");
    CHECK_FAILS(run(plan, data, third, (kiln_fusion_buffers){.after = residual_is_x, .mean = y}),
                invalid, "fusion.mean is set");
    CHECK_FAILS(run(plan, data, third,
                    (kiln_fusion_buffers){.after = residual_is_x, .before[0] = residual_is_x}),
                invalid, "before[0] is set");
}

static void test_flags(void) {
    static const char *const refusals[][2] = {
        {"--after rleu", "--after: function is \"rleu\""},
        {"--before sum_and_difference", "has 2 outputs"},
        {"--before y=relu", "the inputs are x and w"},
        {"--before relu --before x=silu", "given twice"},
        {"--after bias_relu --per-channel bais", "--per-channel has 'bais'"},
        {"--after bias_relu --per-channel a", "other than its first"},
        {"--after sum_and_difference --channel-sum sum", "--channel-sum has 'sum'"},
        {"--after add --in-place x", "no input of the function after"},
    };
    const char *layer = "conv-fwd --shape 2,2,4 --filters 3 --window 1";
    for (size_t index = 0; index < sizeof refusals / sizeof *refusals; index++) {
        check_line_is_invalid(refusals[index][1], "%s %s", layer, refusals[index][0]);
    }
    check_line(NULL, "%s --before affine --after affine --per-channel scale --type x.scale=f16",
               layer);
}

int main(void) {
    const float start[9] = {1, 2, 3, 1, 1, 1};
    const kiln_fusion fusion = {.after = {.function = "add", .inputs = &row, .input_count = 1}};
    kiln_plan *plan = NULL;
    void *data = NULL;
    test_descriptors();
    test_flags();
    CHECK_OK(kiln_device_allocate(&data, sizeof start));
    CHECK_OK(kiln_device_copy(data, start, sizeof start));
    CHECK_OK(make_plan(fusion, &plan));
    test_calls(plan, data);
    kiln_plan_destroy(plan);
    CHECK_OK(kiln_device_free(data));
    return test_status();
}
