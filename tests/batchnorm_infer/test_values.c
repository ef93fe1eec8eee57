#include "tests/support/batchnorm.h"

static void set_numbers(bench_trial *trial, void *unused) {
    static const double x[] = {7, -1, NAN};
    (void)unused;
    for (int at = 0; at < 3; at++) {
        trial_set(trial, "x", at, x[at]);
    }
    trial_set(trial, "running_mean", 0, 3);
    trial_set(trial, "running_var", 0, 3);
    trial_set(trial, "scale", 0, 5);
    trial_set(trial, "bias", 0, 2);
}

static void expect_numbers(const bench_trial *trial, const bench_result *result, void *second) {
    CHECK_THAT(trial_get(trial, "y", 0) == 12 && trial_get(trial, "y", 1) == *(double *)second &&
                   isnan(trial_get(trial, "y", 2)),
               "%s", result->instance);
}

int main(void) {
    static const char *const variants[] = {"", "--epsilon 0.5", NULL};
    double second = -8;
    const bench_hooks known = {set_numbers, expect_numbers, &second};
    check_line(&known, "batchnorm-infer --shape 8,1 --epsilon 1");
    second = 0;
    check_line(&known, "batchnorm-infer --shape 8,1 --epsilon 1 --activation relu");
    check_line(NULL, "batchnorm-infer --shape 0,5,3");
    check_line_is_invalid("running_var.dtype is f16",
                          "batchnorm-infer --shape 4,4 --type running_var=f16");
    check_hard_shapes("batchnorm-infer");
    check_random_problems("batchnorm-infer", 60, variants);
    return test_status();
}
