/* Problems that batchnorm kernels are known to get wrong. Each runs on every applicable instance.
 */
#include "tests/support/batchnorm.h"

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

static void test_misleading_samples(const char *layout) {
    const bench_hooks hooks = {.edit_inputs = mislead_samples};
    check_line(&hooks, "batchnorm-bwd --shape 4,4,64,64 --layout %s --stats recompute", layout);
    check_line(&hooks,
               "batchnorm-bwd --shape 4,4,64,64 --layout %s --stats recompute --activation relu",
               layout);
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
    check_line(&dscale, "batchnorm-bwd --shape 0,5,3 --stats recompute");
    check_line(&dbias, "batchnorm-bwd --shape 4,5,0");
}

static void test_nan(const char *layout) {
    const bench_hooks nan = {plant_nan, expect_nan_in_one_channel, "dscale"};
    check_line(&nan, "batchnorm-bwd --shape 3,8,5,7 --layout %s --activation relu", layout);
    check_line(&nan, "batchnorm-bwd --shape 3,8,5,7 --layout %s --stats recompute", layout);
}

/* With scale and bias 0 every y is 0, where a ReLU passes no gradient, not even an infinite one. */
static void close_relu(bench_trial *trial, void *unused) {
    (void)unused;
    for (int64_t channel = 0; channel < count_of(trial, "bias"); channel++) {
        trial_set(trial, "scale", channel, 0);
        trial_set(trial, "bias", channel, 0);
    }
    trial_set(trial, "dy", 5, INFINITY);
}

/* With only two values in dy, long sums round one way. */
static void make_repetitive(bench_trial *trial, void *unused) {
    (void)unused;
    for (int64_t at = 0; at < count_of(trial, "dy"); at++) {
        trial_set(trial, "dy", at, trial_get(trial, "dy", at) < 1 ? 0.1 : 0.7);
    }
}

int main(void) {
    const bench_hooks closed = {close_relu, expect_zeros, "dbias"};
    for (int index = 0; index < 2; index++) {
        const char *layout = both_layouts[index];
        test_cancellation(layout);
        test_misleading_samples(layout);
        test_exact_zeros(layout);
        test_nan(layout);
        check_line(&closed, "batchnorm-bwd --shape 3,8,4,8 --layout %s --activation relu", layout);
        check_line(NULL,
                   "batchnorm-bwd --shape 6,16,4,8 --layout %s --dtype bf16 --type dy=f32 --stats "
                   "recompute",
                   layout);
    }
    const bench_hooks repetitive = {.edit_inputs = make_repetitive};
    check_line(&repetitive, "batchnorm-bwd --shape 60000,32 --split-k 1 --instance *rows*");
    test_empty();
    check_hard_shapes("batchnorm-bwd");
    check_line(NULL, "batchnorm-bwd --shape 4,8,5,7 --strides dy=280,1,56,8");
    check_line(NULL, "batchnorm-bwd --shape 6,8,4 --strides dy=0,1,0"); /* a broadcast gradient */
    return test_status();
}
