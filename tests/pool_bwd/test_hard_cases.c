/* Kinds of problem that pooling gradients have been got wrong on. */
#include "tests/support/pool.h"

/* Between them they reach every template. */
static const char *const WINDOWS[] = {
    "--window 2,2 --stride 2,2",
    "--window 3,3 --stride 2,2 --pad 1,1",
    "--window 3,3 --pad 1,1",
    "--window 8,8",
};
enum { WINDOW_COUNT = sizeof WINDOWS / sizeof *WINDOWS };

/* Some of these are right in their low 8, 16 or 32 bits. Others name padding or another window. */
static void spoil_indices(bench_trial *trial, void *context) {
    static const double errors[] = {0, 0, 0, -16, 256, 65536, -0x1p31, 0x1p32, -0x1p32, 0x1p52};
    const kiln_tensor *indices = trial_tensor(trial, "indices");
    for (int64_t at = 0; at < bench_element_count(indices); at++) {
        const double small = (double)random_between(context, 0, at % 2 == 0 ? 9 : 64);
        const double spoilt = small + PICK(context, errors);
        const bool fits = indices->dtype == KILN_I64 || fabs(spoilt + 0.5) < 0x1p31;
        trial_set(trial, "indices", at, fits ? spoilt : -1);
    }
}

static void test_wrong_indices(const char *layout, const char *dtype) {
    static const char *const kinds[] = {"plane", "plane --type indices=i64", "window",
                                        "window --type indices=u8"};
    test_random random = {0};
    const bench_hooks hooks = {.edit_inputs = spoil_indices, .context = &random};
    for (int variant = 0; variant < 4 * WINDOW_COUNT; variant++) {
        check_line(&hooks, "pool-bwd --dtype %s --layout %s --shape 2,8,8,8 %s --indices %s", dtype,
                   layout, WINDOWS[variant / 4], kinds[variant % 4]);
    }
}

static void name_the_center(bench_trial *trial, void *context) {
    (void)context;
    for (int64_t at = 0; at < bench_element_count(trial_tensor(trial, "indices")); at++) {
        trial_set(trial, "indices", at, 8 * 17 + 8);
    }
}

static void check_the_center(const bench_trial *trial, const bench_result *result, void *context) {
    (void)context;
    const double sum = trial_get(trial, "dx", 8 * 17 + 8);
    CHECK_THAT(sum == 288, "%s adds 289 ones to %g", result->instance, sum);
}

/* A sum kept in bf16 would stop at 256. */
static void test_one_element_wins_every_window(const char *layout) {
    const bench_hooks hooks = {name_the_center, check_the_center, NULL};
    check_line(&hooks,
               "pool-bwd --dtype bf16 --layout %s --shape 1,8,17,17 --window 17,17 --pad 8,8 "
               "--init ones",
               layout);
}

/* Terms from the least number of the type to nearly the largest, of both signs. */
static void spread_magnitudes(bench_trial *trial, void *context) {
    const int64_t count = bench_element_count(trial_tensor(trial, "dy"));
    for (int64_t at = 0; at < count; at++) {
        const int exponent = (int)(at * 264 / count + random_between(context, 0, 5)) - 150;
        trial_set(trial, "dy", at, ldexp(trial_get(trial, "dy", at), exponent));
    }
}

static void test_terms_of_every_magnitude(const char *layout) {
    test_random random = {0};
    const bench_hooks hooks = {.edit_inputs = spread_magnitudes, .context = &random};
    check_line(&hooks, "pool-bwd --dtype f32 --layout %s --shape 4,8,9,9 --window 7,7 --pad 3,3",
               layout);
}

/* The offsets of a tensor with over 2^31 elements, across samples, channels and one plane. */
static void test_far_offsets(void) {
    static const char *const strides[] = {
        "dx=2200000000,64,8,1",
        "dx=64,640000000,8,1",
        "dx=1100000000,1,64,8 --strides dy=1100000000,1,64,8 --strides indices=1100000000,1,64,8",
        "dx=64,1,640000000,8",
        "dy=64,1,1500000000,8 --strides indices=64,1,1500000000,8",
    };
    for (size_t index = 0; index < 2 * sizeof strides / sizeof *strides; index++) {
        check_line(NULL, "pool-bwd --dtype f16 --shape 3,8,8,8 %s --strides %s", WINDOWS[index % 2],
                   strides[index / 2]);
    }
}

static void test_unusual_shapes(const char *layout) {
    static const char *const problems[] = {
        "--shape 0,8,4,4 --window 2,2",
        "--shape 2,0,4 --window 2 --mode avg",
        "--shape 1,8,1,1,1 --window 3,3,3 --pad 1,1,1 --indices window",
        "--shape 66000,1,2 --window 2 --instance auto",
        "--shape 1,1,6,7 --window 1,1 --stride 2,2 --ceil",
        "--shape 1,2,3 --window 2000000000 --stride 2000000000 --pad 1000000000 --indices window",
        "--shape 1,8,3 --window 2 --dilation 2000000000 --pad 2000000000 --pad-end 0 --mode avg",
        "--shape 1,8,3,4000 --window 3,3 --stride 2,1000",
        "--shape 2,8,4,8 --strides dy=0,0,0,0 --window 2,2 --stride 2,2 --mode avg",
        "--shape 1,8,16,16 --window 16,16 --indices window --type indices=u8",
        "--shape 1,3,255,255 --window 255,255 --mode avg",
    };
    for (size_t index = 0; index < sizeof problems / sizeof *problems; index++) {
        check_line(NULL, "pool-bwd --layout %s --dtype f16 %s", layout, problems[index]);
    }
    for (int offset = 1; offset < 8; offset++) {
        check_line(NULL,
                   "pool-bwd --dtype f16 --layout %s --shape 2,8,8,8 %s --offset %d --mode %s",
                   layout, WINDOWS[offset % WINDOW_COUNT], offset, offset < 4 ? "avg" : "max");
    }
}

/* On AMD, vectors serve rows and pixels of any length. Those at a row's ends overhang or overlap.
 */
static void test_lengths_that_fill_no_vector(void) {
    static const char *const kinds[] = {"f32 --window 3,3", "f32 --window 2,2 --type indices=i64",
                                        "bf16 --window 2,2 --mode avg --exclude-pad"};
    for (int index = 0; index < 96; index++) {
        const int length = 15 + index / 3 % 8;
        check_line(NULL, "pool-bwd --dtype %s --stride 2,2 --shape 1,2,5,%d --pad 0,%d %s",
                   kinds[index % 3], length, index / 24 % 2, index < 48 ? "" : "--ceil");
    }
    for (int channels = 5; channels < 18; channels += 3) {
        for (int kind = 0; kind < 3; kind++) {
            check_line(NULL, "pool-bwd --dtype %s --stride 2,2 --layout nhwc --shape 2,%d,5,6",
                       kinds[kind], channels);
        }
    }
}

int main(void) {
    static const char *const layouts[] = {"channels-first", "channels-last"};
    for (int layout = 0; layout < 2; layout++) {
        test_wrong_indices(layouts[layout], "f16");
        test_wrong_indices(layouts[layout], "f32");
        test_one_element_wins_every_window(layouts[layout]);
        test_terms_of_every_magnitude(layouts[layout]);
        test_unusual_shapes(layouts[layout]);
    }
    test_lengths_that_fill_no_vector();
    test_far_offsets();
    return test_status();
}
