/* Kinds of fused convolution that libraries get wrong. The values that are written out here check
 * the reference too, since the bench compares every result with it. */
#include "tests/support/check.h"

/* An operand's values by logical position. The list repeats to fill it. */
typedef struct values {
    const char *name;
    int count;
    double list[25];
} values;

typedef struct example {
    values inputs[4], outputs[3];
} example;

static int64_t count_of(const bench_trial *trial, const char *name) {
    return bench_element_count(trial_tensor(trial, name));
}

static void set_example(bench_trial *trial, void *context) {
    const example *own = context;
    for (const values *input = own->inputs; input < own->inputs + 4 && input->count > 0; input++) {
        for (int64_t index = 0; index < count_of(trial, input->name); index++) {
            trial_set(trial, input->name, index, input->list[index % input->count]);
        }
    }
}

static void compare_example(const bench_trial *trial, const bench_result *result, void *context) {
    const example *own = context;
    for (const values *each = own->outputs; each < own->outputs + 3 && each->count > 0; each++) {
        int wrong = 0;
        for (int64_t index = 0; index < count_of(trial, each->name); index++) {
            const double got = trial_get(trial, each->name, index);
            const double expected = each->list[index % each->count];
            wrong += got != expected && !(isnan(got) && isnan(expected));
        }
        CHECK_THAT(wrong == 0, "%s has %d wrong values of %s", result->instance, wrong, each->name);
    }
}

static void check_example(example own, const char *line) {
    const bench_hooks hooks = {set_example, compare_example, &own};
    check_line(&hooks, "%s", line);
}

static void test_nan_through_relu(void) {
    example own = {{{"x", 25, {0}}, {"w", 1, {1}}, {"bias", 1, {-100}}}, {{"y", 25, {0}}}};
    for (int index = 0; index < 25; index++) {
        own.inputs[0].list[index] = index == 12 ? NAN : 1;
        own.outputs[0].list[index] = index / 5 % 4 != 0 && index % 5 % 4 != 0 ? NAN : 0;
    }
    check_example(own, "conv-fwd --shape 1,1,5,5 --filters 1 --window 3,3 --pad 1,1 --after "
                       "bias_relu --per-channel bias");
    check_example(own, "conv-fwd --dtype f16 --layout nhwc --shape 2,8,5,5 --filters 16 --window "
                       "3,3 --pad 1,1 --after bias_relu --per-channel bias");
}

static void test_the_result_over_the_residual(void) {
    const example own = {{{"x", 3, {1, 2, 3}}, {"w", 1, {1}}, {"b", 3, {1, 2, 3}}},
                         {{"y", 3, {4, 8, 8}}}};
    check_example(own, "conv-fwd --shape 1,1,3 --filters 1 --window 3 --pad 1 --after add");
    check_example(own,
                  "conv-fwd --shape 1,1,3 --filters 1 --window 3 --pad 1 --after add --in-place b");
    check_line(NULL,
               "conv-fwd --dtype f16 --layout nhwc --shape 2,16,9,9 --filters 64 --window 1,1 "
               "--after bias_add_relu --per-channel bias --in-place residual");
}

static void test_mixed_layouts(void) {
    const example own = {{{"w", 1, {0}}, {"b", 7, {1, 2, 3, 4, 5, 6, 7}}},
                         {{"y", 7, {1, 2, 3, 4, 5, 6, 7}}}};
    check_example(own,
                  "conv-fwd --dtype f16 --layout nhwc --shape 2,8,3,4 --filters 8 --window 1,1 "
                  "--after add --strides b=96,12,4,1");
}

static void test_a_bias_reaches_the_output_padding(void) {
    const example own = {{{"dy", 3, {1, 2, 3}}, {"w", 2, {1, 10}}, {"bias", 1, {0.5}}},
                         {{"dx", 10, {1.5, 10.5, .5, 2.5, 20.5, .5, 3.5, 30.5, .5, .5}}}};
    check_example(own, "conv-bwd-data --shape 1,1,10 --filters 1 --window 2 --stride 3 --after "
                       "bias --per-channel bias");
}

/* The sum is 2049, which f16 would round to 2048 before the bias. A whole bias is never compiled
 * into a tuned instance with two of them, so both ways are met. */
static void test_one_rounding(void) {
    const example own = {
        {{"x", 8, {2048, 1}}, {"w", 1, {1}}, {"bias", 1, {-2048}}, {"residual", 1, {0}}},
        {{"y", 1, {1}}}};
    for (int is_whole = 0; is_whole < 2; is_whole++) {
        char line[BENCH_LINE_BYTES] = "";
        append(line,
               "conv-fwd --dtype f16 --layout nwc --shape 3,8,1 --filters 8 --window 1 "
               "--after bias_add_relu%s",
               is_whole ? "" : " --per-channel bias");
        check_example(own, line);
    }
}

static void test_padding_stays_zero(void) {
    const values x = {"x", 1, {0}};
    const values shift = {"shift", 1, {2}};
    check_example((example){{x, shift, {"w", 1, {1}}}, {{"y", 4, {4, 6, 6, 4}}}},
                  "conv-fwd --shape 1,1,4 --filters 1 --window 3 --pad 1 --before affine_relu "
                  "--per-channel scale,shift");
    check_example((example){{x, shift, {"dy", 1, {1}}}, {{"dw", 3, {6, 8, 6}}}},
                  "conv-bwd-weight --shape 1,1,4 --filters 1 --window 3 --pad 1 --before "
                  "affine_relu --per-channel scale,shift");
}

static void test_sums_for_each_channel(void) {
    /* The sums are 2049 and 2051, and are stored as 2048 and 2052. */
    check_example((example){{{"x", 4, {2048, 2048, 1, 3}}, {"w", 1, {1}}},
                            {{"mean", 1, {2050}}, {"variance", 1, {4}}}},
                  "conv-fwd --dtype f16 --layout nwc --shape 4,2,2 --filters 8 --window 1 "
                  "--statistics");
    check_example((example){{{"x", 1, {54321.125}}, {"w", 1, {1}}},
                            {{"mean", 1, {54321.125}}, {"variance", 1, {0}}}},
                  "conv-fwd --layout nwc --shape 3,1,301 --filters 8 --window 1 --statistics");
    check_example((example){{{"x", 1, {3}}, {"w", 1, {1}}, {"b", 4, {1, 2, 3, 6}}},
                            {{"y", 4, {4, 5, 6, 9}}, {"difference", 1, {0}}}},
                  "conv-fwd --shape 2,1,4 --filters 3 --window 1 --after sum_and_difference "
                  "--channel-sum difference");
    check_example((example){.outputs = {{"mean", 1, {0}}, {"variance", 1, {0}}}},
                  "conv-fwd --shape 0,2,4 --filters 3 --window 1 --before relu --after relu "
                  "--statistics");
}

static void raise_inputs(bench_trial *trial, void *context) {
    (void)context;
    for (int64_t index = 0; index < count_of(trial, "x"); index++) {
        trial_set(trial, "x", index, 200 + trial_get(trial, "x", index));
    }
    for (int64_t index = 0; index < count_of(trial, "w"); index++) {
        trial_set(trial, "w", index, 1);
    }
}

/* The sums are exact, so the variance's bound is a small share of it. With padding, a channel's
 * first value is far from the rest. */
static void test_a_large_mean(void) {
    const bench_hooks hooks = {.edit_inputs = raise_inputs};
    for (int pad = 0; pad < 2; pad++) {
        check_line(&hooks,
                   "conv-fwd --dtype f16 --layout nwc --shape 1,8,1500 --filters 8 --window "
                   "3 --pad %d --type y=f32 --init integers --statistics",
                   pad);
        check_line(&hooks,
                   "conv-fwd --dtype f16 --layout nwc --shape 1,8,1500 --filters 8 --window "
                   "1 --pad %d --init integers --statistics",
                   pad);
    }
}

static void check_workspace(const bench_trial *trial, const bench_result *result, void *context) {
    (void)trial;
    CHECK(result->info.workspace_bytes > 0 && result->info.workspace_bytes <= *(size_t *)context);
    CHECK(strstr(result->info.reason, "child plans") != NULL);
}

/* Each copy would pass the limit if it were whole. */
static void test_pieces(void) {
    static const char *const lines[] = {
        "conv-fwd --after multiply --strides b=1,7,56 --before affine_relu --before w=relu6",
        "conv-fwd --before affine_relu --per-channel scale --statistics --accumulate",
        "conv-bwd-data --after sum_and_difference --accumulate",
        "conv-bwd-data --after mask_sums --per-channel scale,shift,center --channel-sum total",
        "conv-bwd-weight --before affine_relu --before dy=multiply --per-channel shift",
        "conv-bwd-weight --before relu --after scale --set alpha=0.5 --accumulate --statistics",
        "conv-bwd-weight --before relu --type dw=f32",
    };
    size_t limit = 11000;
    const bench_hooks hooks = {.after_verifying = check_workspace, .context = &limit};
    for (size_t index = 0; index < sizeof lines / sizeof *lines; index++) {
        check_line(&hooks,
                   "%s --dtype f16 --layout nwc --shape 7,8,100 --filters 8 --window 3 "
                   "--pad 1 --workspace-limit %zu",
                   lines[index], limit);
    }
}

/* The plan is made for aligned buffers, and whatever it has compiled in, others must run too. */
static void check_reserve(const char *fusion) {
    char line[BENCH_LINE_BYTES] = "";
    append(line,
           "%s --dtype bf16 --layout nwc --shape 2,128,100 --filters 64 --window 1 --offset 1 "
           "--no-time",
           fusion);
    bench_settings settings = bench_default_settings();
    bench_job job;
    bench_trial trial;
    kiln_plan *plan = NULL;
    if (CHECK(bench_parse_job(&job, line, &settings))) {
        CHECK_OK(job.problem.operation->plan(&job.problem, NULL, &plan));
        if (CHECK(bench_trial_open(&trial, &job.problem, &job.settings) &&
                  bench_trial_prepare(&trial))) {
            const bench_verdict verdict = bench_verify(&trial, plan);
            CHECK_THAT(verdict.passed, "%s: %s", line, verdict.cause);
        }
        bench_trial_close(&trial);
    }
    kiln_plan_destroy(plan);
}

/* Whole, the reserve's three f32 tensors would take 1.2 GB. */
static void test_the_reserve_of_large_channel_sums(void) {
    const char *line =
        "conv-bwd-data --dtype bf16 --layout nhwc --shape 127,256,56,56 --filters 64 "
        "--window 1,1 --after mask_sums --per-channel scale,shift,center "
        "--channel-sum total,moment";
    bench_settings settings = bench_default_settings();
    bench_job job;
    kiln_plan *plan = NULL;
    if (CHECK(bench_parse_job(&job, line, &settings))) {
        CHECK_OK(job.problem.operation->plan(&job.problem, NULL, &plan));
        CHECK(kiln_plan_workspace_bytes(plan) <= 256000000);
    }
    kiln_plan_destroy(plan);
}

static void test_poorly_aligned_buffers(void) {
    check_reserve("conv-fwd");
    check_reserve("conv-bwd-weight");
    check_reserve("conv-fwd --after bias_add_relu --per-channel bias");
    check_reserve("conv-fwd --before affine_relu --per-channel scale,shift --statistics");
    check_reserve("conv-bwd-data --after mask_sums --per-channel scale,shift,center --channel-sum "
                  "total,moment");
}

int main(void) {
    test_nan_through_relu();
    test_the_result_over_the_residual();
    test_mixed_layouts();
    test_a_bias_reaches_the_output_padding();
    test_one_rounding();
    test_padding_stays_zero();
    test_sums_for_each_channel();
    test_a_large_mean();
    test_pieces();
    test_poorly_aligned_buffers();
    test_the_reserve_of_large_channel_sums();
    return test_status();
}
