/* Matrix cores truncate, so no plan may add more than one chain of products in a row. */
#include "tests/support/check.h"

#include <kiln/conv.h>

enum { LONGEST_CHAIN = 8192, WIDTH = 128, ROWS = 3 * LONGEST_CHAIN / 2 / WIDTH };

/* The first product is 2^24. The others are 1/64, and vanish in any chain that holds the first. */
static void lead_with_a_large_product(bench_trial *trial, void *context) {
    (void)context;
    static const char *const names[] = {"x", "dy"};
    for (int operand = 0; operand < 2; operand++) {
        const int64_t count = bench_element_count(trial_tensor(trial, names[operand]));
        for (int64_t index = 0; index < count; index++) {
            trial_set(trial, names[operand], index, index == 0 ? 4096 : 0.125);
        }
    }
}

static void check_one_chain_is_lost(const bench_trial *trial, const bench_result *result,
                                    void *context) {
    (void)context;
    const double positions = (double)trial_tensor(trial, "x")->lengths[2] * WIDTH;
    const double middle_tap = trial_get(trial, "dw", 4);
    const double lost = (0x1p24 + (positions - 1) / 64 - middle_tap) * 64;
    CHECK_THAT(lost < LONGEST_CHAIN + 1024, "%s lost %g products", result->instance, lost);
}

/* The first instance of a template, where the build has one. A block's crews each have a chain
 * of their own. */
static void test_unsplit_sums(const char *words, int crews) {
    const char *type = strstr(words, "tf32") != NULL ? "f32 --math tf32" : "f16";
    const kiln_operation *operation = kiln_conv_bwd_weight_operation();
    const bench_hooks hooks = {lead_with_a_large_product, check_one_chain_is_lost, NULL};
    for (size_t index = 0; index < kiln_instance_count(operation); index++) {
        const char *name = kiln_instance_name(operation, index);
        if (strstr(name, words) != NULL) {
            check_line(&hooks,
                       "conv-bwd-weight --dtype %s --type dw=f32 --layout nhwc --shape 1,8,%d,%d "
                       "--filters 8 --window 3,3 --pad 1,1 --split-k 1 --instance %s",
                       type, ROWS * crews, WIDTH, name);
            return;
        }
    }
}

static void check_the_loss(const bench_trial *trial, const bench_result *result, void *context) {
    (void)context;
    const kiln_tensor *dw = trial_tensor(trial, "dw");
    const kiln_reference_value *expected = trial->expected[2];
    double worst = 0;
    for (int64_t index = 0; index < bench_element_count(dw); index++) {
        worst = fmax(worst, fabs(trial_get(trial, "dw", index) / expected[index].value - 1));
    }
    CHECK_THAT(worst < 1e-4, "%s loses %g%%", result->instance, 100 * worst);
}

/* Only a GPU really truncates. The sums are 401,408 long. */
static void test_products_of_one_sign(void) {
    const bench_hooks hooks = {.after_verifying = check_the_loss};
    check_line(&hooks, "conv-bwd-weight --dtype f16 --type dw=f32 --layout nhwc --shape "
                       "128,64,56,56 --filters 64 --window 1,1 --init uniform --split-k 0,1");
}

static void check_the_bound(const bench_trial *trial, const bench_result *result, void *context) {
    (void)result;
    (void)context;
    const kiln_reference_value *expected = trial->expected[2];
    const double typical = sqrt((double)bench_element_count(trial_tensor(trial, "x")));
    CHECK_THAT(expected->bound < 3e-4 * typical, "the bound is %g%% of a typical sum",
               100 * expected->bound / typical);
}

static void test_the_bound_follows_the_chain(void) {
    const bench_hooks hooks = {.after_verifying = check_the_bound};
    check_line(&hooks, "conv-bwd-weight --dtype f16 --type dw=f32 --layout nhwc --shape "
                       "128,1,112,112 --filters 1 --window 1,1 --instance *_general_*");
}

int main(void) {
    test_unsplit_sums("_gemm_matrix_f16", 1);
    test_unsplit_sums("_hopper_im2col_f16", 1);
    test_unsplit_sums("_hopper_halo_f16", 1);
    test_unsplit_sums("_hopper_halo_f32_tf32", 1);
    test_unsplit_sums("_stem_f16", 2);
    test_unsplit_sums("_stem_interleaved_f16", 4);
    test_unsplit_sums("_grouped_f16", 4);
    test_the_bound_follows_the_chain();
    if (!is_host_platform()) {
        test_products_of_one_sign();
    }
    return test_status();
}
