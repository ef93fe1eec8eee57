/* An infinity or a NaN reaches the weights whose sums hold it, and no others. The bench compares
 * each weight with the reference, which tells NaN from either infinity. */
#include "tests/support/check.h"

typedef struct spoiling {
    int64_t first,
        count; /* elements of x, in logical order; a negative first counts from the end */
    double value;
    int64_t reached; /* weights */
} spoiling;

static void spoil_x(bench_trial *trial, void *context) {
    const spoiling *own = context;
    const int64_t elements = bench_element_count(trial_tensor(trial, "x"));
    for (int64_t index = 0; index < own->count && index < elements; index++) {
        trial_set(trial, "x", (elements + own->first + index) % elements, own->value);
    }
}

static void count_reached(const bench_trial *trial, const bench_result *result, void *context) {
    const spoiling *own = context;
    int64_t reached = 0;
    for (int64_t index = 0; index < bench_element_count(trial_tensor(trial, "dw")); index++) {
        reached += !isfinite(trial_get(trial, "dw", index));
    }
    CHECK_THAT(reached == own->reached, "%s has %d non-finite weights, not %d", result->instance,
               (int)reached, (int)own->reached);
}

static void check_spoiled(spoiling own, const char *line) {
    const bench_hooks hooks = {spoil_x, count_reached, &own};
    check_line(&hooks, "conv-bwd-weight --layout nhwc --init uniform %s", line);
}

/* Four of the nine taps meet a corner. */
static void test_a_corner(void) {
    const char *line =
        "--dtype f16 --shape 1,8,5,7 --filters 8 --window 3,3 --pad 1,1 --split-k 1,3";
    check_spoiled((spoiling){0, 1, INFINITY, 4 * 8}, line);
    check_spoiled((spoiling){-1, 1, NAN, 4 * 8}, line);
    check_spoiled((spoiling){-1, 1, -INFINITY, 4},
                  "--dtype f32 --shape 2,6,5,6 --filters 6 --groups 6 --window 3,3 --pad 1,1 "
                  "--accumulate");
    check_spoiled((spoiling){-1, 1, INFINITY, 4 * 5},
                  "--dtype bf16 --shape 1,3,5,6 --filters 5 --window 3,3 --pad 1,1 --type dw=f32");
    check_spoiled((spoiling){0, 1, INFINITY, 4 * 12},
                  "--dtype f32 --math tf32 --shape 1,8,5,6 --filters 12 --window 3,3 --pad 1,1");
    /* So few filters that dy is the one that is read through windows. */
    check_spoiled((spoiling){0, 1, INFINITY, 4 * 2},
                  "--dtype bf16 --shape 1,8,5,6 --filters 2 --window 3,3 --pad 1,1");
    if (!is_host_platform()) {
        check_spoiled((spoiling){0, 1, INFINITY, 256},
                      "--dtype f16 --shape 32,64,56,56 --filters 64 --window 3,3 --pad 1,1 "
                      "--type dw=f32");
    }
}

/* With a stride of 2, no window reads the last of eight rows or columns. */
static void test_a_value_that_no_window_reads(void) {
    check_spoiled((spoiling){-1, 1, NAN, 0},
                  "--dtype f16 --shape 1,8,8,8 --filters 8 --window 3,3 --stride 2,2");
    check_spoiled((spoiling){-1, 1, INFINITY, 0},
                  "--dtype f32 --shape 1,4,8,8 --filters 4 --groups 4 --window 3,3 --stride 2,2");
}

/* A copy of whole vectors brings the end of one pixel with the start of the next. */
static void test_pixels_that_fill_no_vector(void) {
    check_spoiled((spoiling){-2, 1, NAN, 11},
                  "--dtype bf16 --shape 1,13,4,6 --filters 11 --window 1,1");
}

static void test_a_tensor_of_nans(void) {
    check_spoiled((spoiling){0, INT64_MAX, NAN, 8 * 8 * 9},
                  "--dtype f16 --shape 1,8,5,7 --filters 8 --window 3,3 --pad 1,1");
}

int main(void) {
    test_a_corner();
    test_a_value_that_no_window_reads();
    test_pixels_that_fill_no_vector();
    test_a_tensor_of_nans();
    return test_status();
}
