/* Problems that batchnorm kernels are known to get wrong, each on every applicable instance. */
#include "tests/support/batchnorm.h"

/* One value for the first channel of each of some outputs. */
typedef struct expectation {
    const char *output;
    double value, tolerance;
} expectation;

static void expect_values(const bench_trial *trial, const bench_result *result, void *list) {
    for (const expectation *wanted = list; wanted->output != NULL; wanted++) {
        const double got = trial_get(trial, wanted->output, 0);
        CHECK_THAT(fabs(got - wanted->value) <= wanted->tolerance, "%s: %s is %.9g, not %.9g",
                   result->instance, wanted->output, got, wanted->value);
    }
}

/* x is 1, 3, 5, 7 twice over: mean 4, variance 5, or 40/7 without bias. */
static void set_numbers(bench_trial *trial, void *unused) {
    (void)unused;
    for (int at = 0; at < 8; at++) {
        trial_set(trial, "x", at, 1 + 2 * (at % 4));
    }
    trial_set(trial, "scale", 0, 2);
    trial_set(trial, "bias", 0, 10);
    trial_set(trial, "running_mean", 0, 8);
    trial_set(trial, "running_var", 0, 4);
}

static void test_definition(void) {
    expectation wanted[] = {
        {"mean", 4, 1e-6},         {"inv_std", 1.0 / 3, 1e-6},          {"y", 8, 1e-5},
        {"running_mean", 7, 1e-6}, {"running_var", 3 + 10.0 / 7, 1e-6}, {NULL, 0, 0}};
    const bench_hooks hooks = {set_numbers, expect_values, wanted};
    check_line(&hooks, "batchnorm-fwd --shape 8,1 --epsilon 4 --momentum 0.25");
}

static void expect_unit_variance(const bench_trial *trial, const bench_result *result, void *mean) {
    expectation wanted[] = {{"mean", *(double *)mean, 0.05}, {"inv_std", 1, 0.03}, {NULL, 0, 0}};
    expect_values(trial, result, wanted);
}

static void test_cancellation(const char *layout) {
    double means[] = {1e4, 1e5};
    const bench_hooks misled = {.edit_inputs = mislead_samples};
    for (int index = 0; index < 2; index++) {
        const bench_hooks hooks = {add_large_mean, expect_unit_variance, &means[index]};
        check_line(&hooks, "batchnorm-fwd --shape 8,3,32,32 --layout %s", layout);
    }
    check_line(&misled, "batchnorm-fwd --shape 4,4,64,64 --layout %s --in-place", layout);
    check_line(&misled, "batchnorm-fwd --shape 4,4,64,64 --layout %s --across-devices", layout);

    /* Many slabs, of which only some are summed again. */
    check_line(&misled, "batchnorm-fwd --shape 4,12,23,23 --layout %s --split-k 2", layout);
}

/* The second half of the batch is the first one negated, as after an earlier batchnorm. Channels 1
 * and 2 then get samples that suggest a mean of one deviation, and of three. */
static void cancel_means(bench_trial *trial, void *unused) {
    const int64_t channels = trial_tensor(trial, "x")->lengths[1];
    const int64_t half = count_of(trial, "x") / 2;
    (void)unused;
    for (int64_t at = 0; at < half; at++) {
        trial_set(trial, "x", half + at, -trial_get(trial, "x", at));
    }
    set_samples(trial, 1, (int)channels, 1);
    set_samples(trial, 2, (int)channels, 3);
}

/* The reference allows roundings of a deviation's size. Those of a sum about 0 average out. */
static void expect_small_means(const bench_trial *trial, const bench_result *result, void *unused) {
    const int64_t *lengths = trial_tensor(trial, "x")->lengths;
    const int64_t run = lengths[2] * lengths[3], values = lengths[0] * run;
    (void)unused;
    for (int64_t channel = 0; channel < lengths[1]; channel++) {
        double total = 0;
        for (int64_t at = 0; at < values; at++) {
            total += trial_get(trial, "x", (at / run * lengths[1] + channel) * run + at % run);
        }
        const double error = trial_get(trial, "mean", channel) * (double)values - total;
        CHECK_THAT(fabs(error) <= 8 * 0x1p-24 * sqrt((double)values), "%s: mean %d is %g out",
                   result->instance, (int)channel, error / (double)values);
    }
}

static void test_small_means(const char *layout) {
    const bench_hooks hooks = {cancel_means, expect_small_means, NULL};
    check_line(&hooks, "batchnorm-fwd --dtype bf16 --shape 8,8,32,64 --layout %s", layout);
    check_line(&hooks, "batchnorm-fwd --dtype bf16 --shape 6,5,23,89 --layout %s", layout);
    check_line(&hooks, "batchnorm-fwd --dtype bf16 --shape 8,8,32,64 --layout %s --across-devices",
               layout);
}

/* Where all of a channel's values are equal, y is the bias to the bit. */
static void expect_no_spread(const bench_trial *trial, const bench_result *result, void *unused) {
    expectation wanted[] = {{"mean", trial_get(trial, "x", 0), 0},
                            {"running_var", 0, 0},
                            {"y", trial_get(trial, "bias", 0), 0},
                            {NULL, 0, 0}};
    (void)unused;
    expect_values(trial, result, wanted);
}

static void spoil_running_var(bench_trial *trial, void *unused) {
    (void)unused;
    trial_set(trial, "running_var", 0, NAN);
}

static void test_no_spread(const char *layout) {
    const bench_hooks constant = {make_constant, expect_no_spread, NULL};
    const bench_hooks single = {spoil_running_var, expect_no_spread, NULL};
    check_line(&constant, "batchnorm-fwd --shape 8,4,31,12 --layout %s --momentum 1", layout);
    check_line(&single, "batchnorm-fwd --shape 1,8,1,1 --layout %s --momentum 1", layout);
}

/* An empty batch teaches nothing. */
static void test_empty(void) {
    expectation wanted[] = {{"mean", 0, 0},
                            {"inv_std", 0.5, 0},
                            {"running_mean", 1, 0},
                            {"running_var", 1, 0},
                            {NULL, 0, 0}};
    const bench_hooks hooks = {NULL, expect_values, wanted};
    check_line(&hooks, "batchnorm-fwd --shape 0,5,3 --init ones --epsilon 4");
    check_line(&hooks, "batchnorm-fwd --shape 4,5,0 --init ones --epsilon 4 --across-devices");
}

/* Frozen statistics stay as they are whatever the batch holds. */
static void test_no_momentum(void) {
    expectation wanted[] = {{"running_mean", 1, 0}, {"running_var", 1, 0}, {NULL, 0, 0}};
    const bench_hooks hooks = {plant_nan, expect_values, wanted};
    check_line(&hooks, "batchnorm-fwd --shape 40,1 --init ones --momentum 0");
}

int main(void) {
    const bench_hooks nan = {plant_nan, expect_nan_in_one_channel, "inv_std"};
    test_definition();
    /* Long sums of coarsely spaced values round one way. */
    check_line(
        NULL,
        "batchnorm-fwd --dtype bf16 --shape 60000,128 --split-k 1 --instance *rows_b256_[ds]*");
    for (int index = 0; index < 2; index++) {
        test_cancellation(both_layouts[index]);
        test_small_means(both_layouts[index]);
        test_no_spread(both_layouts[index]);
        check_line(&nan, "batchnorm-fwd --shape 3,8,5,7 --layout %s --activation relu",
                   both_layouts[index]);
    }
    test_empty();
    test_no_momentum();
    check_hard_shapes("batchnorm-fwd");
    return test_status();
}
