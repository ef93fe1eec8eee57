/* Any finite x is normalised, though its squares or even its differences overflow. */
#include "tests/support/batchnorm.h"

#include <float.h>

typedef struct spread {
    double mean, deviation;
    bool misleads; /* the values that kernels guess the mean from are 0 */
} spread;

/* Every second channel becomes mean +- deviation, in turn. Its neighbours stay ordinary. */
static void spread_out(bench_trial *trial, void *context) {
    const spread *wanted = context;
    const kiln_tensor *x = trial_tensor(trial, "x");
    const int64_t inner = count_of(trial, "x") / (x->lengths[0] * x->lengths[1]);
    for (int64_t at = 0; at < count_of(trial, "x"); at++) {
        if (at / inner % x->lengths[1] % 2 == 0) {
            const bool is_up = (at / (inner * x->lengths[1]) + at % inner) % 2 == 0;
            trial_set(trial, "x", at, wanted->mean + (is_up ? 1 : -1) * wanted->deviation);
        }
    }
    if (wanted->misleads) {
        set_samples(trial, 0, 2, 0);
    }
    trial_set(trial, "scale", 0, 1);
}

/* Beside the reference's verdict, what needs no reference: channel 0 has y = bias +- 1. */
static void expect_unit_variance(const bench_trial *trial, const bench_result *result,
                                 void *context) {
    const spread *wanted = context;
    const double y = trial_get(trial, "y", 0) - trial_get(trial, "bias", 0);
    const double running_var = trial_get(trial, "running_var", 0);
    const double largest = trial_tensor(trial, "x")->dtype == KILN_F64 ? DBL_MAX : FLT_MAX;
    const bool fits = 0.1 * wanted->deviation * wanted->deviation < largest;
    CHECK_THAT(fabs(y - (wanted->deviation > 0)) < 0.03, "%s: y is the bias + %g", result->instance,
               y);
    CHECK_THAT((isfinite(running_var) != 0) == fits, "%s: running_var is %g", result->instance,
               running_var);
}

static void check_spread(const char *dtype, spread wanted) {
    static const char *const shapes[] = {"96,8 --split-k 1", "1200,8,1,1 --layout nhwc --in-place",
                                         "4,4,19,18"};
    const bench_hooks plain = {spread_out, NULL, &wanted};
    const bench_hooks forward = {spread_out, wanted.misleads ? NULL : expect_unit_variance,
                                 &wanted};
    for (size_t index = 0; index < sizeof shapes / sizeof *shapes; index++) {
        const char *shape = shapes[index];
        check_line(&forward, "batchnorm-fwd --dtype %s --shape %s", dtype, shape);
        check_line(&plain, "batchnorm-bwd --dtype %s --shape %s", dtype, shape);
        check_line(&plain, "batchnorm-bwd --dtype %s --shape %s --stats recompute --activation %s",
                   dtype, shape, index == 1 ? "relu" : "identity");
    }
    check_line(&forward, "batchnorm-fwd --dtype %s --shape 4,2,8,8 --across-devices", dtype);
    check_line(&plain, "batchnorm-bwd --dtype %s --shape 4,2,8,8 --across-devices", dtype);
}

static void set_opposite_mean(bench_trial *trial, void *context) {
    spread_out(trial, context);
    trial_set(trial, "running_mean", 0, -((const spread *)context)->deviation);
    trial_set(trial, "running_var", 0, 1e30);
}

static void test_inference(const char *dtype, double largest) {
    spread wanted = {0, largest, false};
    const bench_hooks hooks = {set_opposite_mean, NULL, &wanted};
    check_line(&hooks, "batchnorm-infer --dtype %s --shape 2,8,4,4", dtype);
}

static void test_epsilon(void) {
    check_line_is_invalid("epsilon is 0,", "batchnorm-fwd --shape 4,2 --epsilon 0");
    check_line_is_invalid("epsilon is 0,",
                          "batchnorm-fwd --shape 4,2 --epsilon 0 --across-devices");
    check_line_is_invalid("epsilon is 0,",
                          "batchnorm-bwd --shape 4,2 --epsilon 0 --stats recompute");
    check_line_is_invalid("epsilon is 1e-60,", "batchnorm-fwd --shape 4,2 --epsilon 1e-60");
    const bench_hooks constant = {.edit_inputs = make_constant};
    check_line(&constant, "batchnorm-fwd --shape 4,2 --epsilon 1.2e-38");
    check_line(&constant, "batchnorm-fwd --shape 4,2 --epsilon 1e-60 --dtype f64");
    check_line(NULL, "batchnorm-bwd --shape 4,2 --epsilon 0");
    check_line(NULL, "batchnorm-infer --shape 4,2 --epsilon 0");
}

int main(void) {
    check_spread("f32", (spread){0, 1e18, false});
    check_spread("f32", (spread){0, 5e19, false}); /* only a tenth of the variance is finite */
    check_spread("f32", (spread){1e35, 1e30, false});
    check_spread("f32", (spread){1e35, 1e30, true});
    check_spread("f32", (spread){0, FLT_MAX, false});
    check_spread("f32", (spread){FLT_MAX, 0, false});
    check_spread("bf16", (spread){0, 1e30, false});
    check_spread("bf16", (spread){0, 3.3e38, false});
    check_spread("f64", (spread){0, 4e154, false});
    check_spread("f64", (spread){1e250, 1e246, true});
    check_spread("f64", (spread){0, DBL_MAX, false});
    check_spread("f64", (spread){DBL_MAX, 0, false});
    test_inference("f32", FLT_MAX);
    test_inference("bf16", 3.3e38);
    test_inference("f64", DBL_MAX);
    test_epsilon();
    return test_status();
}
