/* Every activation of the catalog, with and without a residual, in all directions. */
#include "tests/support/batchnorm.h"

#include <kiln/function.h>

static const char *const verbs[] = {"batchnorm-fwd", "batchnorm-bwd", "batchnorm-infer"};

static void test_every_function(const char *verb) {
    static const char *const problems[] = {
        "--dtype f16 --shape 5,16,3,3 --layout nhwc", "--dtype bf16 --shape 3,2,4,8 --residual",
        "--dtype f32 --shape 9,4 --residual", "--dtype f64 --shape 5,2,3"};
    int turn = 0;
    for (size_t index = 0; index < kiln_function_count(); index++) {
        const kiln_function *function = kiln_function_at(index);
        for (int repeat = 0; repeat < 2 && function->backward != NULL; repeat++) {
            check_line(NULL, "%s %s --activation %s", verb, problems[turn++ % 4], function->name);
        }
    }
    CHECK(turn >= 2 * 7);
}

/* x is -1, 1, -1, 1 with a variance of 1, so the activation is given -2, -1, 0 and 4. */
static void set_numbers(bench_trial *trial, void *is_backward) {
    static const double residual[] = {-1, -2, 1, 3};
    for (int at = 0; at < 4; at++) {
        trial_set(trial, "x", at, at % 2 * 2 - 1);
        trial_set(trial, "residual", at, residual[at]);
        if (is_backward != NULL) {
            trial_set(trial, "dy", at, 6);
        }
    }
    trial_set(trial, "scale", 0, 1);
    trial_set(trial, "bias", 0, 0);
}

static void expect_hardswish(const bench_trial *trial, const bench_result *result,
                             void *is_backward) {
    static const double y[] = {-1.0 / 3, -1.0 / 3, 0, 4};
    static const double dresidual[] = {-1, 1, 3, 6};
    static const double dx[] = {-2, -2.5, 2, 2.5};
    for (int at = 0; at < 4; at++) {
        const double error = is_backward == NULL
                                 ? trial_get(trial, "y", at) - y[at]
                                 : hypot(trial_get(trial, "dresidual", at) - dresidual[at],
                                         trial_get(trial, "dx", at) - dx[at]);
        CHECK_THAT(fabs(error) < 1e-5, "%s: element %d is %g off", result->instance, at, error);
    }
}

static void test_definition(void) {
    const char *flags = "--shape 4,1 --epsilon 1e-20 --activation hardswish --residual";
    const bench_hooks forward = {set_numbers, expect_hardswish, NULL};
    const bench_hooks backward = {set_numbers, expect_hardswish, "backward"};
    check_line(&forward, "batchnorm-fwd %s", flags);
    check_line(&backward, "batchnorm-bwd %s", flags);
    check_line(&backward, "batchnorm-bwd %s --stats recompute", flags);
}

static void test_residuals(const char *verb) {
    const char *flags = "--shape 40,16,4,4 --layout nhwc --dtype f16 --residual";
    check_line(NULL, "%s %s --in-place --split-k 2", verb, flags);
    check_line(NULL, "%s %s --activation relu --init integers", verb, flags);
    check_line(NULL, "%s %s --activation silu --strides residual=256,16,4,1", verb, flags);
    check_line_is_invalid("residual.dtype is f32; it must be", "%s %s --type residual=f32", verb,
                          flags);
    check_line_is_invalid("2 input", "%s %s --activation add", verb, flags);
    check_line_is_invalid("--activation", "%s %s --activation nothing", verb, flags);
}

int main(void) {
    const bench_hooks misled = {.edit_inputs = mislead_samples};
    for (size_t index = 0; index < sizeof verbs / sizeof *verbs; index++) {
        test_every_function(verbs[index]);
        test_residuals(verbs[index]);
    }
    test_definition();
    check_line(&misled, "batchnorm-bwd --shape 9,8,8,8 --dtype f16 --layout nhwc --activation silu "
                        "--stats recompute");
    return test_status();
}
