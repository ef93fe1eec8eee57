/* Rows and runs that are not whole vectors, and data that ends inside one, in blocks, clusters and
 * teams. Without guard bands, a sanitizer sees any read past the end. */
#include "tests/support/batchnorm.h"

enum { CHANNELS = 131, SPOILED = 64 };

static const char *const verbs[] = {"batchnorm-fwd", "batchnorm-bwd", "batchnorm-infer"};

static void test_shapes(const char *verb, const char *dtype) {
    static const char *const shapes[] = {"333,19", "67,131 --in-place", "67,33,5 --activation relu",
                                         "3,5,19,19 --in-place", "1,9"};
    for (size_t index = 0; index < sizeof shapes / sizeof *shapes; index++) {
        check_line(NULL, "%s --dtype %s --guard 0 --split-k 0,2 --shape %s", verb, dtype,
                   shapes[index]);
    }
}

/* Of channel SPOILED, which shares vectors with the band before its own. */
static void spoil_channel(bench_trial *trial, void *unused) {
    (void)unused;
    for (int64_t at = SPOILED; at < count_of(trial, "x"); at += CHANNELS) {
        trial_set(trial, "x", at, NAN);
    }
}

static void expect_others_finite(const bench_trial *trial, const bench_result *result,
                                 void *unused) {
    (void)unused;
    for (int channel = 0; channel < CHANNELS; channel++) {
        CHECK_THAT((isnan(trial_get(trial, "y", channel)) != 0) == (channel == SPOILED),
                   "%s: channel %d", result->instance, channel);
    }
}

int main(void) {
    for (size_t index = 0; index < sizeof verbs / sizeof *verbs; index++) {
        test_shapes(verbs[index], "f16");
        test_shapes(verbs[index], "f32");
    }
    check_line(NULL, "batchnorm-fwd --dtype f16 --shape 301,21 --strides x=27,1 --strides y=27,1");

    const bench_hooks spoiled = {spoil_channel, expect_others_finite, NULL};
    check_line(&spoiled, "batchnorm-fwd --dtype f16 --shape 67,%d", CHANNELS);

    /* A cluster meets again for each mend of a center. */
    const bench_hooks misled = {.edit_inputs = mislead_samples};
    const bench_hooks constant = {.edit_inputs = make_constant};
    check_line(&misled, "batchnorm-fwd --shape 1001,19 --split-k 0,4,16 --in-place");
    check_line(&constant, "batchnorm-fwd --shape 1001,19 --split-k 0,4");
    check_line(&misled, "batchnorm-bwd --shape 1001,19 --stats recompute --activation relu");
    return test_status();
}
