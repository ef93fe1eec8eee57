/* Problems that norm kernels are known to get wrong, each on every applicable instance. */
#include "tests/support/norm.h"

/* Each walk, and each way for a team to meet. All have two groups or more. */
static const struct {
    const char *verb, *flags;
} shapes[] = {
    {"groupnorm", "--shape 1,16,40 --groups 2"},
    {"groupnorm", "--shape 1,16,7 --groups 2"},
    {"groupnorm", "--shape 1,16,35 --groups 2 --layout nwc"},
    {"groupnorm", "--shape 1,16,96 --groups 2 --layout nwc --split-k 3"},
    {"groupnorm", "--shape 1,2,1088 --groups 2 --split-k 17"},
    {"layernorm", "--shape 3,96"},
    {"layernorm", "--shape 2,1536"},
    {"layernorm", "--shape 2,192 --split-k 3"},
};

/* A filtered build may have no instance that can split. */
static bool has_teams(const char *verb) {
    const kiln_operation *operation = strstr(verb, "group") != NULL
                                          ? kiln_groupnorm_fwd_operation()
                                          : kiln_layernorm_fwd_operation();
    bool found = false;
    for (size_t index = 0; index < kiln_instance_count(operation); index++) {
        found |= strstr(kiln_instance_name(operation, index), "_any_gather") != NULL;
    }
    return found;
}

static void check_every_walk(const bench_hooks *hooks, const char *direction, const char *flags) {
    for (size_t index = 0; index < sizeof shapes / sizeof *shapes; index++) {
        if (has_teams(shapes[index].verb) || strstr(shapes[index].flags, "--split-k") == NULL) {
            check_line(hooks, "%s-%s %s %s", shapes[index].verb, direction, shapes[index].flags,
                       flags);
        }
    }
}

/* Elements `first` to `last` of an output; a negative `last` counts from the end. */
typedef struct expectation {
    const char *output;
    int64_t first, last;
    double value, tolerance;
} expectation;

/* x becomes mean + deviation * x, and then the list, which ends with a NULL output, must hold. */
typedef struct story {
    double mean, deviation;
    expectation wanted[6];
} story;

static void spread_x(bench_trial *trial, void *context) {
    const story *own = context;
    for (int64_t at = 0; at < elements_of(trial, "x"); at++) {
        trial_set(trial, "x", at, own->mean + own->deviation * trial_get(trial, "x", at));
    }
}

static void expect_values(const bench_trial *trial, const bench_result *result, void *context) {
    for (const expectation *wanted = ((const story *)context)->wanted; wanted->output != NULL;
         wanted++) {
        const int64_t last =
            wanted->last + (wanted->last < 0 ? elements_of(trial, wanted->output) : 0);
        bool holds = true;
        for (int64_t at = wanted->first; at <= last && holds; at++) {
            const double got = trial_get(trial, wanted->output, at);
            holds = CHECK_THAT(fabs(got - wanted->value) <= wanted->tolerance,
                               "%s: %s[%d] is %.9g, not %.9g", result->instance, wanted->output,
                               (int)at, got, wanted->value);
        }
    }
}

/* x is 1, 3, 5, 7 twice over: mean 4 and variance 5, so with epsilon 4 xhat is -1, -1/3, 1/3, 1. */
static void set_numbers(bench_trial *trial, void *unused) {
    (void)unused;
    for (int at = 0; at < 8; at++) {
        trial_set(trial, "x", at, 1 + 2 * (at % 4));
    }
    fill_operand(trial, "scale", 2);
}

static void set_numbers_and_dy(bench_trial *trial, void *unused) {
    set_numbers(trial, unused);
    fill_operand(trial, "mean", 4);
    fill_operand(trial, "inv_std", 1.0 / 3);
    fill_operand(trial, "dy", 0);
    trial_set(trial, "dy", 0, 12);
}

/* Worked by hand, so that the reference is checked too. g is 24 and then zeros, its mean 3, and
 * that of g * xhat -3. */
static void test_definition(const char *verb, const char *shape) {
    story forward = {.wanted = {{"mean", 0, 0, 4, 1e-6},
                                {"inv_std", 0, 0, 1.0 / 3, 1e-6},
                                {"y", 0, 0, -1, 1e-6},
                                {"y", 3, 3, 3, 1e-6}}};
    story backward = {.wanted = {{"dx", 0, 0, 6, 1e-5},
                                 {"dx", 3, 3, 0, 1e-5},
                                 {"dx", 4, 4, -2, 1e-5},
                                 {"dscale", 0, 0, -12, 1e-5},
                                 {"dbias", 0, 0, 12, 0}}};
    check_line(&(bench_hooks){set_numbers, expect_values, &forward},
               "%s-fwd --shape %s --init ones --epsilon 4", verb, shape);
    check_line(&(bench_hooks){set_numbers_and_dy, expect_values, &backward}, "%s-bwd --shape %s",
               verb, shape);
}

static void expect_unit_variance(const bench_trial *trial, const bench_result *result,
                                 void *unused) {
    const int64_t count = values_in_group(trial);
    double sum = 0;
    double squares = 0;
    (void)unused;
    for (int64_t at = 0; at < count; at++) {
        sum += trial_get(trial, "y", at);
        squares += trial_get(trial, "y", at) * trial_get(trial, "y", at);
    }
    CHECK_THAT(fabs(sum / (double)count) < 1e-3 && fabs(squares / (double)count - 1) < 2e-3,
               "%s: y has mean %g and mean square %g", result->instance, sum / (double)count,
               squares / (double)count);
}

static void test_unit_variance(const char *dtype, double mean, double deviation) {
    story own = {.mean = mean, .deviation = deviation};
    char flags[BENCH_LINE_BYTES] = "";
    append(flags, "--dtype %s --no-scale --no-bias --init uniform --epsilon 1e-12", dtype);
    check_every_walk(&(bench_hooks){spread_x, expect_unit_variance, &own}, "fwd", flags);
}

static void spread_x_and_statistics(bench_trial *trial, void *context) {
    const story *own = context;
    spread_x(trial, context);
    for (int64_t at = 0; at < elements_of(trial, "mean"); at++) {
        trial_set(trial, "mean", at, own->mean + own->deviation * trial_get(trial, "mean", at));
        trial_set(trial, "inv_std", at,
                  trial_get(trial, "inv_std", at) / (own->deviation > 0 ? own->deviation : 1));
    }
}

static void test_far_values(void) {
    story offset = {
        100, 0.01, {{"mean", 0, -1, 100, 1e-3}, {"inv_std", 0, -1, 1 / sqrt(1e-4 + 1e-5), 2}}};
    story huge = {.mean = -3e38, .deviation = 6e38};
    check_line(&(bench_hooks){spread_x, expect_values, &offset}, "layernorm-fwd --shape 2,32768");
    check_line(&(bench_hooks){spread_x, expect_values, &offset}, "groupnorm-fwd --shape 2,8,4096");
    test_unit_variance("f32", 1e5, 3);
    test_unit_variance("f32", 0, 1e30);
    test_unit_variance("f32", 1e30, 1e26);
    test_unit_variance("bf16", huge.mean, huge.deviation);
    test_unit_variance("f64", -1e300, 2e300);
    check_every_walk(&(bench_hooks){spread_x_and_statistics, NULL, &huge}, "bwd", "--init uniform");
}

/* The values that a kernel guesses the mean from are few, and here nearly all are far from it. */
static void add_outliers(bench_trial *trial, void *unused) {
    (void)unused;
    for (int64_t at = 0; at < elements_of(trial, "x"); at++) {
        const bool is_sampled =
            at % 1800 == 200 || at % 1800 == 600 || at % 1800 == 1000 || at % 1800 == 1400;
        trial_set(trial, "x", at, trial_get(trial, "x", at) + (is_sampled ? 0 : 1e4));
    }
}

static void test_constant(double value) {
    story forward = {
        value,
        0,
        {{"mean", 0, -1, (float)value, 0}, {"inv_std", 0, -1, 0.5, 0}, {"y", 0, -1, 1, 0}}};
    story backward = {value, 0, {{"dscale", 0, -1, 0, 0}}};
    check_every_walk(&(bench_hooks){spread_x, expect_values, &forward}, "fwd",
                     "--init ones --epsilon 4");
    check_every_walk(&(bench_hooks){spread_x_and_statistics, expect_values, &backward}, "bwd", "");
}

static void expect_bias(const bench_trial *trial, const bench_result *result, void *unused) {
    (void)unused;
    for (int64_t at = 0; at < elements_of(trial, "y"); at++) {
        CHECK_THAT(trial_get(trial, "y", at) ==
                       trial_get(trial, "bias", at % elements_of(trial, "bias")),
                   "%s: y[%d] is not the bias", result->instance, (int)at);
    }
}

static void test_one_value(const char *verb, const char *flags) {
    story zeros = {.wanted = {{"dx", 0, -1, 0, 0}, {"dscale", 0, -1, 0, 0}}};
    check_line(&(bench_hooks){NULL, expect_bias, NULL}, "%s-fwd %s", verb, flags);
    check_line(&(bench_hooks){NULL, expect_values, &zeros}, "%s-bwd %s", verb, flags);
}

static void plant_spike(bench_trial *trial, void *unused) {
    (void)unused;
    trial_set(trial, "x", 0, 20000);
}

static void test_16_bit_squares(void) {
    story spike = {.wanted = {{"y", 0, 0, 45.25, 0}, {"y", 1, -1, 0, 0}}};
    check_line(&(bench_hooks){plant_spike, expect_values, &spike},
               "layernorm-fwd --rms --dtype f16 --shape 1,2048 --init zeros --no-scale");
}

/* The last value of the first group, next to the second. */
typedef struct poison {
    const char *input, *output;
    double value;
} poison;

static void plant_poison(bench_trial *trial, void *context) {
    const poison *own = context;
    trial_set(trial, own->input, values_in_group(trial) - 1, own->value);
}

static void expect_one_bad_group(const bench_trial *trial, const bench_result *result,
                                 void *context) {
    const char *output = ((const poison *)context)->output;
    int64_t wrong = 0;
    for (int64_t at = 0; at < elements_of(trial, output); at++) {
        wrong += (isnan(trial_get(trial, output, at)) != 0) != (at < values_in_group(trial));
    }
    CHECK_THAT(wrong == 0, "%s: NaN in %s is not the first group's alone", result->instance,
               output);
}

static void test_poison(void) {
    poison nan = {"x", "y", NAN};
    poison infinity = {"x", "y", INFINITY};
    poison gradient = {"dy", "dx", NAN};
    check_every_walk(&(bench_hooks){plant_poison, expect_one_bad_group, &nan}, "fwd",
                     "--activation relu");
    check_every_walk(&(bench_hooks){plant_poison, expect_one_bad_group, &infinity}, "fwd",
                     "--dtype f16");
    check_every_walk(&(bench_hooks){plant_poison, expect_one_bad_group, &gradient}, "bwd",
                     "--dtype bf16");
}

static void test_long_sum(void) {
    story uniform = {.wanted = {{"mean", 0, 0, 0.5, 5e-3}, {"inv_std", 0, 0, sqrt(12), 3e-2}}};
    const int length = is_host_platform() ? 400000 : 38000000;
    check_line(&(bench_hooks){NULL, expect_values, &uniform},
               "groupnorm-fwd --shape 1,1,%d --init uniform", length);
    check_line(&(bench_hooks){NULL, expect_values, &uniform},
               "layernorm-fwd --shape 1,%d --init uniform --instance auto", length);
    /* Equal terms round the same way each time. */
    check_line(NULL, "layernorm-bwd --dtype bf16 --shape 3000,64 --strides x=0,1 --strides dy=0,1 "
                     "--workspace-limit 4096");
}

static void test_layouts(const char *direction, const char *other) {
    for (int groups = 8; groups <= 32; groups *= 4) {
        check_line(NULL,
                   "groupnorm-%s --shape 4,32,24,24 --groups %d --strides %s=18432,1,768,32 "
                   "--instance auto",
                   direction, groups, other);
    }
    check_line(NULL,
               "groupnorm-%s --shape 2,8,4,6 --groups 2 --layout nhwc --strides %s=192,24,6,1",
               direction, other);
    check_line(NULL, "groupnorm-%s --shape 2,16,9 --groups 4 --layout nwc --strides %s=400,1,40",
               direction, other);
    check_line(NULL, "layernorm-%s --shape 2,16,3,4 --reduce-dims 1", direction);
    check_line(NULL, "layernorm-%s --shape 2,16,3,4 --reduce-dims 1 --layout nhwc", direction);
    check_line(NULL, "layernorm-%s --shape 2,4,3,4 --reduce-dims 0,1,2,3", direction);
    for (int offset = 1; offset <= 7; offset += 3) {
        check_line(NULL, "groupnorm-%s --dtype f16 --shape 2,8,16 --groups 2 --offset %d",
                   direction, offset);
        check_line(NULL, "layernorm-%s --dtype f16 --shape 5,64 --offset %d", direction, offset);
    }
}

/* Offsets past 2^32 elements, more samples than a grid's y can count, and no elements. */
static void test_sizes(const char *direction, const char *source) {
    check_line(NULL,
               "groupnorm-%s --dtype f16 --shape 2,8,32 --strides %s=4294967552,32,1 --in-place",
               direction, source);
    check_line(NULL, "layernorm-%s --dtype f16 --shape 2,64 --strides %s=4294967552,1 --in-place",
               direction, source);
    if (!is_host_platform()) {
        check_line(NULL, "groupnorm-%s --shape 140001,8,4 --groups 2", direction);
        check_line(NULL, "layernorm-%s --shape 70001,1024 --dtype f16", direction);
    }
    check_line(NULL, "groupnorm-%s --shape 0,4,3 --groups 2", direction);
    check_line(NULL, "groupnorm-%s --shape 2,4,0 --groups 2", direction);
    check_line(NULL, "layernorm-%s --shape 0,8", direction);
    check_line(NULL, "layernorm-%s --shape 3,0", direction);
}

int main(void) {
    if (!build_has_norms()) {
        return TEST_SKIPPED;
    }
    test_definition("groupnorm", "1,1,8");
    test_definition("layernorm", "1,8");
    test_far_values();
    check_line(&(bench_hooks){.edit_inputs = add_outliers},
               "groupnorm-fwd --shape 1,3,1800 --groups 3 --split-k 1 --in-place");
    test_constant(54321.123);
    test_constant(1e30);
    test_one_value("groupnorm", "--shape 7,27 --groups 27");
    test_one_value("layernorm", "--shape 9,1");
    test_16_bit_squares();
    test_poison();
    test_long_sum();
    test_layouts("fwd", "y");
    test_layouts("bwd", "dy");
    test_sizes("fwd", "x");
    test_sizes("bwd", "dy");
    return test_status();
}
