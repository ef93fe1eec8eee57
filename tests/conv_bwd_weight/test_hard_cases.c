/* Kinds of problem that libraries get wrong, and the promises about splits and the workspace. */
#include "tests/support/check.h"

#include <kiln/conv.h>

/* Whatever the split, f32 partials leave only the one rounding to bf16: half of its last place. */
static void check_one_rounding(const bench_trial *trial, const bench_result *result,
                               void *context) {
    (void)context;
    const kiln_reference_value *expected = trial->expected[2];
    double worst = 0;
    for (int64_t index = 0; index < bench_element_count(trial_tensor(trial, "dw")); index++) {
        const double last_place = ldexp(1, ilogb(expected[index].value) - 7);
        worst =
            fmax(worst, fabs(trial_get(trial, "dw", index) - expected[index].value) / last_place);
    }
    CHECK_THAT(worst < 0.75, "%s split %d ways is %g places off", result->instance,
               result->info.split, worst);
}

/* The bench runs each plan twice, and fails if the bits differ. */
static void test_partial_sums_are_f32(void) {
    const bench_hooks hooks = {.after_verifying = check_one_rounding};
    check_line(&hooks,
               "conv-bwd-weight --dtype bf16 --layout ndhwc --shape 8,16,16,16,16 --filters 16 "
               "--window 1,1,1 --init uniform --split-k 1,64 --instance %s",
               is_host_platform() ? "auto" : "all");
}

static kiln_plan_info plan_depthwise(int64_t channel_stride) {
    const kiln_conv_bwd_weight_desc desc = {
        .size = sizeof desc,
        .x = {KILN_F16, 4, {8, 63, 28, 28}, {49392, 1, 1764, 63}},
        .dy = {KILN_F16, 4, {8, 63, 26, 26}, {42588, 1, 1638, 63}},
        .dw = {KILN_F16, 4, {63, 1, 3, 3}, {9, channel_stride, 3, 1}},
        .strides = {1, 1},
        .groups = 63,
    };
    kiln_plan *plan = NULL;
    kiln_plan_info info = {.size = sizeof info, .instance = ""};
    CHECK_OK(kiln_conv_bwd_weight_plan(&desc, NULL, &plan));
    CHECK_OK(kiln_plan_get_info(plan, &info));
    kiln_plan_destroy(plan);
    return info;
}

static void test_length_1_axes(void) {
    static const int strides[] = {1, 9, 0, -5, 1000003};
    const kiln_plan_info usual = plan_depthwise(1);
    for (size_t index = 0; index < sizeof strides / sizeof *strides; index++) {
        const kiln_plan_info other = plan_depthwise(strides[index]);
        CHECK(strcmp(other.instance, usual.instance) == 0 && other.split == usual.split &&
              other.estimated_microseconds == usual.estimated_microseconds);
        check_line(
            NULL,
            "conv-bwd-weight --dtype f16 --layout nhwc --shape 1,63,4,5 --filters 63 --groups "
            "63 --window 3,3 --strides dw=9,%d,3,1 --init integers --instance auto",
            strides[index]);
    }
}

static void check_zeros(const bench_trial *trial, const bench_result *result, void *context) {
    (void)context;
    for (int64_t index = 0; index < bench_element_count(trial_tensor(trial, "dw")); index++) {
        CHECK_THAT(trial_get(trial, "dw", index) == 0, "%s left a value", result->instance);
    }
}

static void test_empty_tensors(void) {
    const bench_hooks zeros = {.after_verifying = check_zeros};
    const char *verb = "conv-bwd-weight --dtype f16 --layout nhwc --window 3,3";
    check_line(&zeros, "%s --shape 0,8,5,5 --filters 8 --split-k 0,3", verb);
    check_line(&zeros, "%s --shape 2,8,0,5 --filters 8 --pad 2,0", verb);
    check_line(NULL, "%s --shape 0,8,5,5 --filters 8 --accumulate", verb);
    check_line(NULL, "%s --shape 2,0,5,5 --filters 8", verb);
    check_line(NULL, "%s --shape 2,8,5,5 --filters 0", verb);
}

static void test_misaligned_operands(void) {
    for (int offset = 1; offset <= 7; offset++) {
        check_line(NULL,
                   "conv-bwd-weight --dtype f16 --layout nhwc --shape 1,8,4,5 --filters 8 --window "
                   "3,3 --pad 1,1 --init integers --offset %d",
                   offset);
    }
}

/* Samples, rows and filters that lie over 2^31 and 2^32 elements apart, in sparse memory. */
static void test_far_offsets(void) {
    static const char *const strides[] = {
        "--strides x=2147483656,1,24,8 --strides dy=4294967304,1,24,8",
        "--strides x=24,1,1073741832,8 --strides dy=24,1,1073741832,8",
        "--strides x=9,306783400,3,1 --strides dw=306783400,1,24,8",
        "--strides x=-2147483656,1,24,8",
    };
    for (size_t index = 0; index < sizeof strides / sizeof *strides; index++) {
        check_line(NULL,
                   "conv-bwd-weight --dtype f16 --layout nhwc --shape 2,8,3,3 --filters 8 --window "
                   "3,3 --pad 1,1 --init integers --split-k 1,2 %s",
                   strides[index]);
    }
}

static void check_workspace(const bench_trial *trial, const bench_result *result, void *context) {
    (void)context;
    CHECK((int64_t)result->info.workspace_bytes <= trial->settings->workspace_limit);
}

static void test_workspace_limits(void) {
    static const char *const layouts[] = {"nhwc", "nchw"};
    static const int limits[] = {0, 2303, 5000, 30000};
    const bench_hooks hooks = {.after_verifying = check_workspace};
    for (int index = 0; index < 8; index++) {
        check_line(&hooks,
                   "conv-bwd-weight --dtype f16 --layout %s --shape 4,8,13,13 --filters 8 --window "
                   "3,3 --accumulate --init integers --instance auto --workspace-limit %d",
                   layouts[index % 2], limits[index / 2]);
    }
}

static void make_dy_subnormal(bench_trial *trial, void *context) {
    (void)context;
    for (int64_t index = 0; index < bench_element_count(trial_tensor(trial, "dy")); index += 2) {
        trial_set(trial, "dy", index, 0x1p-15);
    }
}

/* On gfx90a, whose matrix cores take them as zero, the instances differ and all are right. */
static void test_subnormals(void) {
    const bench_hooks hooks = {.edit_inputs = make_dy_subnormal};
    check_line(&hooks, "conv-bwd-weight --dtype f16 --type dw=f32 --layout nwc --shape 1,8,20 "
                       "--filters 8 --window 1 --init uniform");
}

int main(void) {
    test_subnormals();
    test_partial_sums_are_f32();
    test_length_1_axes();
    test_empty_tensors();
    test_misaligned_operands();
    test_far_offsets();
    test_workspace_limits();
    return test_status();
}
