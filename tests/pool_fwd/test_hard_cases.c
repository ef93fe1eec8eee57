/* Kinds of problem that pooling libraries have got wrong. */
#include "tests/support/check.h"

#include <kiln/pool.h>

static const char *const LAYOUTS[] = {"channels-first", "channels-last"};

static void check_halves(const bench_trial *trial, const bench_result *result, void *context) {
    (void)context;
    for (int64_t channel = 0; channel < 3; channel++) {
        const double mean = trial_get(trial, "y", channel);
        CHECK_THAT(fabs(mean - 0.5) < 0.01, "%s gives a mean of %g", result->instance, mean);
    }
}

static void test_long_16_bit_sums(const char *layout) {
    const bench_hooks hooks = {.after_verifying = check_halves};
    for (int limit = 0; limit < 2; limit++) {
        check_line(&hooks,
                   "pool-fwd --dtype f16 --layout %s --shape 1,3,255,255 --mode avg "
                   "--window 255,255 --init uniform %s",
                   layout, limit ? "--workspace-limit 0" : "");
    }
}

/* Sample n of 4 x 8 planes has its NaN at position n. */
static void plant_nans(bench_trial *trial, void *context) {
    (void)context;
    for (int64_t plane = 0; plane < 32 * 8; plane++) {
        trial_set(trial, "x", plane * 32 + plane / 8, NAN);
    }
}

typedef struct square {
    int window, stride, pad;
} square;

static bool covers(const square *window, int64_t output, int64_t position) {
    const int64_t tap = position + window->pad - output * window->stride;
    return tap >= 0 && tap < window->window;
}

static void check_nans(const bench_trial *trial, const bench_result *result, void *context) {
    const int64_t *lengths = trial_tensor(trial, "y")->lengths;
    bool holds = true;
    for (int64_t at = 0; at < bench_element_count(trial_tensor(trial, "y")); at++) {
        const int64_t planted = at / (8 * lengths[2] * lengths[3]);
        const bool is_covered = covers(context, at / lengths[3] % lengths[2], planted / 8) &&
                                covers(context, at % lengths[3], planted % 8);
        holds &= (isnan(trial_get(trial, "y", at)) != 0) == is_covered &&
                 (trial_get(trial, "indices", at) == (double)planted) == is_covered;
    }
    CHECK_THAT(holds, "%s loses or misplaces a NaN", result->instance);
}

static void test_nan_at_each_position(const char *layout, const char *dtype) {
    static const square windows[] = {{2, 2, 0}, {3, 2, 1}, {3, 1, 1}, {4, 4, 0}};
    for (size_t index = 0; index < sizeof windows / sizeof *windows; index++) {
        const square *own = &windows[index];
        const bench_hooks hooks = {plant_nans, check_nans, (void *)own};
        check_line(&hooks,
                   "pool-fwd --dtype %s --layout %s --shape 32,8,4,8 --window %d,%d --stride %d,%d "
                   "--pad %d,%d --indices plane",
                   dtype, layout, own->window, own->window, own->stride, own->stride, own->pad,
                   own->pad);
    }
}

static void test_ceil_mode_starts_no_window_past_the_input(void) {
    kiln_tensor x;
    const kiln_pool_window window = {{1, 1}, {2, 2}, .rounding = KILN_POOL_CEIL};
    int64_t lengths[4] = {0};
    CHECK_OK(kiln_tensor_packed(&x, KILN_F32, 4, (int64_t[]){1, 1, 6, 7}, KILN_CHANNELS_FIRST));
    CHECK_OK(kiln_pool_output_lengths(&x, &window, lengths));
    CHECK(lengths[0] == 1 && lengths[1] == 1 && lengths[2] == 3 && lengths[3] == 4);
    check_line(NULL, "pool-fwd --shape 1,1,6,7 --window 1,1 --stride 2,2 --ceil --indices plane");
}

/* The offsets of a tensor with over 2^31 elements, across samples, channels and one plane. */
static void test_far_offsets(void) {
    static const char *const strides[] = {
        "x=1100000000,500,100,10,1",
        "x=500,320000000,100,10,1",
        ("x=1100000000,1,800,80,8 --strides y=1100000000,1,32,16,8 "
         "--strides indices=1100000000,1,32,16,8"),
        "x=800,1,600000000,80,8",
    };
    for (size_t index = 0; index < sizeof strides / sizeof *strides; index++) {
        check_line(NULL,
                   "pool-fwd --dtype f16 --shape 3,8,5,10,10 --window 5,5,5 --stride 5,5,5 "
                   "--indices plane --strides %s",
                   strides[index]);
    }
}

static void test_unusual_shapes(const char *layout) {
    static const char *const problems[] = {
        "--shape 0,8,4,4 --window 2,2 --indices plane",
        "--shape 2,0,4 --window 2 --mode avg",
        "--shape 1,8,1,1,1 --window 3,3,3 --pad 1,1,1 --indices window",
        "--shape 66000,1,2 --window 2 --instance auto",
        "--shape 1,2,3 --window 2000000000 --stride 2000000000 --pad 1000000000 --indices window",
        "--shape 1,8,3,40000 --window 3,3 --stride 2,1000 --indices plane",
        "--shape 2,8,4,8 --strides x=0,0,8,1 --window 2,2 --stride 2,2 --indices plane",
        "--shape 1,8,16,16 --window 16,16 --indices window --type indices=u8",
    };
    for (size_t index = 0; index < sizeof problems / sizeof *problems; index++) {
        check_line(NULL, "pool-fwd --dtype f16 --layout %s %s", layout, problems[index]);
    }
    for (int offset = 1; offset < 8; offset++) {
        check_line(NULL,
                   "pool-fwd --dtype f16 --layout %s --shape 2,8,8,8 --window 3,3 --stride 2,2 "
                   "--pad 1,1 --offset %d %s",
                   layout, offset, offset % 2 == 0 ? "--mode avg" : "--indices plane");
    }
}

/* On AMD, vectors serve rows and pixels of any length. The last one overlaps its neighbour. */
static void test_lengths_that_fill_no_vector(void) {
    static const char *const kinds[] = {
        "f32 --window 3,3 --indices plane", "f16 --window 3,3 --indices window --type indices=u8",
        "bf16 --window 2,2 --mode avg", "f16 --window 2,2 --indices plane"};
    for (int index = 0; index < 64; index++) {
        const int length = 8 + index / 4 % 8;
        const char *kind = kinds[index % 4];
        check_line(NULL, "pool-fwd --dtype %s --stride 2,2 --shape 1,2,5,%d --pad 0,%d", kind,
                   length, index / 32);
        if (index < 32) {
            check_line(NULL, "pool-fwd --dtype %s --stride 2,2 --layout nhwc --shape 2,%d,5,6",
                       kind, length + 1);
        }
    }
}

int main(void) {
    for (int layout = 0; layout < 2; layout++) {
        test_long_16_bit_sums(LAYOUTS[layout]);
        test_nan_at_each_position(LAYOUTS[layout], "f16");
        test_nan_at_each_position(LAYOUTS[layout], "bf16");
        test_nan_at_each_position(LAYOUTS[layout], "f32");
        test_unusual_shapes(LAYOUTS[layout]);
    }
    test_ceil_mode_starts_no_window_past_the_input();
    test_lengths_that_fill_no_vector();
    test_far_offsets();
    return test_status();
}
