/* Problems that batchnorm kernels are known to get wrong. Each runs on every applicable instance.
 */
#include "tests/support/check.h"

static const char *const layouts[] = {"nchw", "nhwc"};

static int64_t count_of(const bench_trial *trial, const char *name) {
    return bench_element_count(trial_tensor(trial, name));
}

static void add_large_mean(bench_trial *trial, void *mean) {
    for (int64_t at = 0; at < count_of(trial, "x"); at++) {
        trial_set(trial, "x", at, trial_get(trial, "x", at) + *(const double *)mean);
    }
}

/* With unit variance dx is about scale * dy. A variance lost to cancellation is far from that. */
static void expect_unit_variance(const bench_trial *trial, const bench_result *result, void *mean) {
    const int64_t plane =
        trial_tensor(trial, "x")->lengths[2] * trial_tensor(trial, "x")->lengths[3];
    double dx_squares = 0;
    double dy_squares = 0;
    for (int64_t at = 0; at < plane; at++) {
        dx_squares += pow(trial_get(trial, "dx", at) / trial_get(trial, "scale", 0), 2);
        dy_squares += pow(trial_get(trial, "dy", at), 2);
    }
    CHECK_THAT(fabs(dy_squares / dx_squares - 1) < 0.1, "%s: variance %g at mean %g",
               result->instance, dy_squares / dx_squares, *(const double *)mean);
}

static void test_cancellation(const char *layout) {
    double means[] = {1e4, 1e5};
    for (int index = 0; index < 2; index++) {
        const bench_hooks hooks = {add_large_mean, expect_unit_variance, &means[index]};
        check_line(&hooks, "batchnorm-bwd --shape 8,3,32,32 --layout %s --stats recompute", layout);
        check_line(&hooks, "batchnorm-bwd --shape 8,3,32,32 --layout %s", layout);
    }
}

/* A kernel that centers x on its first value loses the variance if that value is far from the rest.
 */
static void plant_first_outlier(bench_trial *trial, void *mean) {
    add_large_mean(trial, mean);
    trial_set(trial, "x", 0, 0);
}

static void test_outlier(const char *layout) {
    double mean = 1e4;
    const bench_hooks hooks = {.edit_inputs = plant_first_outlier, .context = &mean};
    check_line(&hooks, "batchnorm-bwd --shape 8,4,64,64 --layout %s --stats recompute", layout);
}

static void make_constant(bench_trial *trial, void *output) {
    (void)output;
    for (int64_t at = 0; at < count_of(trial, "x"); at++) {
        trial_set(trial, "x", at, 54321.123);
    }
}

static void expect_zeros(const bench_trial *trial, const bench_result *result, void *output) {
    for (int64_t at = 0; at < count_of(trial, output); at++) {
        CHECK_THAT(trial_get(trial, output, at) == 0, "%s: %s[%lld] is %g", result->instance,
                   (const char *)output, (long long)at, trial_get(trial, output, at));
    }
}

static void test_exact_zeros(const char *layout) {
    const bench_hooks constant = {make_constant, expect_zeros, "dscale"};
    const bench_hooks no_dx = {NULL, expect_zeros, "dx"};
    check_line(&constant, "batchnorm-bwd --shape 8,4,31,12 --layout %s --stats recompute", layout);
    check_line(&no_dx, "batchnorm-bwd --shape 1,8,1,1 --layout %s --stats recompute", layout);
    check_line(&no_dx, "batchnorm-bwd --shape 1,8,1,1 --layout %s", layout);
}

static void test_empty(void) {
    const bench_hooks dscale = {NULL, expect_zeros, "dscale"};
    const bench_hooks dbias = {NULL, expect_zeros, "dbias"};
    check_line(&dscale, "batchnorm-bwd --shape 0,5,3 --stats recompute --epsilon 0");
    check_line(&dbias, "batchnorm-bwd --shape 4,5,0");
    check_line(NULL, "batchnorm-bwd --shape 4,0,3");
}

static void plant_nan(bench_trial *trial, void *unused) {
    (void)unused;
    trial_set(trial, "x", 35, NAN); /* channel 1's first, which shares a vector with channel 0 */
}

static void expect_nan_in_one_channel(const bench_trial *trial, const bench_result *result,
                                      void *unused) {
    (void)unused;
    for (int channel = 0; channel < 8; channel++) {
        CHECK_THAT((isnan(trial_get(trial, "dscale", channel)) != 0) == (channel == 1),
                   "%s: channel %d", result->instance, channel);
    }
}

static void test_shapes(const char *layout) {
    const bench_hooks nan = {plant_nan, expect_nan_in_one_channel, NULL};
    check_line(&nan, "batchnorm-bwd --shape 3,8,5,7 --layout %s", layout);
    check_line(&nan, "batchnorm-bwd --shape 3,8,5,7 --layout %s --stats recompute", layout);
    check_line(NULL, "batchnorm-bwd --shape 1024,64,1,1 --layout %s", layout);
    check_line(NULL, "batchnorm-bwd --shape 769,2,1,1 --layout %s", layout);
    check_line(NULL, "batchnorm-bwd --shape 65536,1,1,1 --layout %s --init integers", layout);
    check_line(NULL, "batchnorm-bwd --shape 5,4,3,2 --layout %s --reduce-dims 0", layout);
    check_line(NULL, "batchnorm-bwd --shape 5,4,3,2 --layout %s --reduce-dims 0,1,2,3", layout);
    for (int offset = 1; offset <= 7; offset++) {
        check_line(NULL, "batchnorm-bwd --dtype f16 --shape 4,8,4,8 --layout %s --offset %d",
                   layout, offset);
    }
}

static void test_types(void) {
    static const char *const mixes[] = {
        "--dtype f16 --param-dtype f16",
        "--dtype bf16 --param-dtype bf16",
        "--dtype f16 --type dy=f32 --type scale=f16",
        "--dtype bf16 --type dy=f32 --type scale=bf16 --stats recompute",
        "--dtype f64 --stats recompute",
    };
    for (size_t index = 0; index < sizeof mixes / sizeof *mixes; index++) {
        check_line(NULL, "batchnorm-bwd --shape 6,16,4,8 --layout %s %s", layouts[index % 2],
                   mixes[index]);
    }
}

int main(void) {
    for (int index = 0; index < 2; index++) {
        test_cancellation(layouts[index]);
        test_outlier(layouts[index]);
        test_exact_zeros(layouts[index]);
        test_shapes(layouts[index]);
    }
    test_empty();
    test_types();
    check_line(NULL, "batchnorm-bwd --shape 4,8,5,7 --strides dy=280,1,56,8");
    check_line(NULL, "batchnorm-bwd --shape 140000,1 --init integers");
    check_line(NULL, "batchnorm-bwd --shape 2,70000 --init integers --instance auto");
    check_line(NULL, "batchnorm-bwd --shape 6,8,4 --strides dy=0,1,0"); /* a broadcast gradient */

    /* Offsets past 2^31 elements, in each walk. */
    for (int run = 32; run <= 33; run++) {
        check_line(NULL,
                   "batchnorm-bwd --dtype f16 --shape 2,8,%d --in-place "
                   "--strides x=2147483904,%d,1 --strides dy=2147483904,%d,1",
                   run, run, run);
    }
    return test_status();
}
