/* Kinds of forward pass and data gradient that libraries get wrong. Values that are written out
 * here check the reference too, since the bench compares every result with it. */
#include "tests/support/check.h"

static const char *const verbs[] = {"conv-fwd", "conv-bwd-data"};
static const char *const sources[] = {"x", "dy"};
static const char *const results[] = {"y", "dx"};

enum { FORWARD, GRADIENT, DIRECTIONS };

/* Inputs and expected values by logical position. Each list repeats to fill its operand. */
typedef struct values {
    int count;
    double list[10];
} values;

typedef struct example {
    int direction;
    values source, w, result;
} example;

static int64_t count_of(const bench_trial *trial, const char *name) {
    return bench_element_count(trial_tensor(trial, name));
}

static void fill(bench_trial *trial, const char *name, const values *given) {
    for (int64_t index = 0; index < count_of(trial, name); index++) {
        trial_set(trial, name, index, given->list[index % given->count]);
    }
}

static void set_example(bench_trial *trial, void *context) {
    const example *own = context;
    fill(trial, sources[own->direction], &own->source);
    fill(trial, "w", &own->w);
}

static void compare_example(const bench_trial *trial, const bench_result *result, void *context) {
    const example *own = context;
    const char *name = results[own->direction];
    int64_t wrong = 0;
    for (int64_t index = 0; index < count_of(trial, name); index++) {
        wrong += trial_get(trial, name, index) != own->result.list[index % own->result.count];
    }
    CHECK_THAT(wrong == 0, "%s has %d wrong values", result->instance, (int)wrong);
}

static void check_example(example own, const char *flags) {
    const bench_hooks hooks = {set_example, compare_example, &own};
    check_line(&hooks, "%s %s", verbs[own.direction], flags);
}

static void test_elements_that_no_window_covers(void) {
    const values dy = {3, {1, 2, 3}};
    const values w = {2, {1, 10}};
    check_example((example){GRADIENT, dy, w, {8, {1, 10, 0, 2, 20, 0, 3, 30}}},
                  "--shape 1,1,8 --filters 1 --window 2 --stride 3");
    check_example((example){GRADIENT, dy, w, {7, {1, 0, 12, 0, 23, 0, 30}}},
                  "--shape 1,1,7 --filters 1 --window 2 --stride 2 --dilation 2");
    check_example((example){GRADIENT, dy, w, {10, {1, 10, 0, 2, 20, 0, 3, 30, 0, 0}}},
                  "--shape 1,1,10 --filters 1 --window 2 --stride 3");
    check_example((example){GRADIENT, dy, w, {10, {16, 160, 0, 32, 320, 0, 48, 480, 0, 0}}},
                  "--dtype f16 --layout nwc --shape 2,16,10 --filters 16 --window 2 --stride 3");
}

static void test_the_window_is_not_flipped(void) {
    check_example((example){FORWARD, {3, {1, 2, 3}}, {2, {1, 10}}, {4, {10, 21, 32, 3}}},
                  "--shape 1,1,3 --filters 1 --window 2 --pad 1");
}

static void test_sums_are_f32(void) {
    const values ones = {1, {1}};
    check_example(
        (example){FORWARD, ones, ones, {1, {4096}}},
        "--dtype f16 --layout nwc --shape 1,4096,2 --filters 8 --window 1 --instance auto");
    check_example(
        (example){GRADIENT, ones, ones, {1, {4096}}},
        "--dtype f16 --layout nwc --shape 1,8,2 --filters 4096 --window 1 --instance auto");
}

static void test_tf32_is_not_used_unasked(void) {
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        check_example((example){direction, {1, {2077}}, {1, {0x1p-6}}, {1, {2077}}},
                      "--dtype f32 --layout nhwc --shape 1,64,2,4 --filters 64 --window 1,1");
    }
}

typedef struct spike {
    int direction;
    double value;
} spike;

/* In the last channel of the last pixel, among zeros. */
static void set_spike(bench_trial *trial, void *context) {
    const spike *own = context;
    const char *name = sources[own->direction];
    fill(trial, name, &(values){1, {0}});
    fill(trial, "w", &(values){1, {1}});
    trial_set(trial, name, count_of(trial, name) - 1, own->value);
}

/* The reference allows no error in a sum of zeros. */
static void test_a_value_reaches_only_its_windows(void) {
    static const char *const layers[] = {
        "--shape 5,16,6,7 --filters 16",
        "--shape 2,16,6,7 --filters 16 --stride 2,2",
        "--shape 2,3,6,7 --filters 16",
        "--shape 2,16,6,7 --filters 3",
        "--shape 2,32,6,7 --filters 32 --groups 2",
        "--shape 2,16,6,7 --filters 16 --groups 4",
        "--shape 2,16,6,7 --filters 16 --groups 16",
    };
    const double sizes[] = {1e10, INFINITY, NAN};
    for (size_t layer = 0; layer < sizeof layers / sizeof *layers; layer++) {
        for (int index = 0; index < 3 * DIRECTIONS; index++) {
            spike own = {index % DIRECTIONS, sizes[index / DIRECTIONS]};
            check_line(&(bench_hooks){.edit_inputs = set_spike, .context = &own},
                       "%s --dtype bf16 --layout nhwc --window 3,3 --pad 1,1 %s",
                       verbs[own.direction], layers[layer]);
        }
    }
}

static void set_infinite_weight(bench_trial *trial, void *context) {
    (void)context;
    trial_set(trial, "w", 0, INFINITY);
}

/* It meets padding, which is zeros. Only some of a strided gradient's sums hold it. */
static void test_an_infinite_weight(const char *verb) {
    static const char *const shapes[] = {"1,8,5,6", "1,8,5,6 --stride 2,3", "1,8,2,6 --stride 2,1"};
    for (size_t index = 0; index < sizeof shapes / sizeof *shapes; index++) {
        check_line(&(bench_hooks){.edit_inputs = set_infinite_weight},
                   "%s --dtype f16 --layout nhwc --shape %s --filters 8 --window 3,3 --pad 1,1 "
                   "--instance *general*",
                   verb, shapes[index]);
    }
}

/* Phases with no taps or with negative pads, and windows at the copy engine's limits. */
static void test_far_reaching_windows(const char *verb) {
    static const char *const layers[] = {
        "--shape 1,8,19,9 --window 3,3 --stride 4,6 --dilation 6,4 --pad 9,2",
        "--shape 2,8,35 --window 5 --stride 16 --pad 7 --pad-end 30",
        "--shape 2,8,1,3 --window 3,4 --stride 2,5 --pad 3,6",
        "--shape 1,8,1,2,33 --window 1,1,2 --dilation 1,1,31 --pad 0,0,16",
        "--shape 1,8,2,140 --window 1,2 --dilation 1,129",
        "--shape 1,8,5,4 --window 2,2 --stride 2147483647,1 --pad 2147483647,0",
    };
    for (size_t index = 0; index < sizeof layers / sizeof *layers; index++) {
        check_line(NULL, "%s --dtype f16 --layout channels-last --filters 8 --init integers %s",
                   verb, layers[index]);
    }
}

static void test_empty_tensors(const char *verb) {
    const char *flags = "--dtype f16 --layout nhwc --window 3,3";
    check_line(NULL, "%s %s --shape 0,8,5,5 --filters 8", verb, flags);
    check_line(NULL, "%s %s --shape 2,8,0,5 --filters 8 --pad 2,0", verb, flags);
    check_line(NULL, "%s %s --shape 2,0,5,5 --filters 8", verb, flags);
    check_line(NULL, "%s %s --shape 2,8,5,5 --filters 0", verb, flags);
    check_line(NULL, "%s %s --shape 2,8,5,5 --filters 0 --accumulate", verb, flags);
}

static void test_misaligned_operands(const char *verb) {
    for (int offset = 1; offset <= 7; offset++) {
        check_line(
            NULL,
            "%s --dtype f16 --layout nhwc --shape 1,8,4,5 --filters 8 --window 3,3 --pad 1,1 "
            "--init integers --offset %d %s",
            verb, offset, offset % 3 == 1 ? "" : "--instance auto");
    }
}

/* Samples, rows and filters that lie over 2^31 and 2^32 elements apart, in sparse memory. */
static void test_far_offsets(int direction) {
    static const char *const strides[][3] = {
        {"2147483656,1,24,8", "72,1,24,8", "4294967304,1,24,8"},
        {"24,1,1073741832,8", "72,1,24,8", "24,1,1073741832,8"},
        {"9,306783400,3,1", "306783400,1,24,8", "9,306783400,3,1"},
        {"-2147483656,1,24,8", "72,1,24,8", "-2147483656,1,24,8"},
    };
    for (size_t index = 0; index < sizeof strides / sizeof *strides; index++) {
        check_line(
            NULL,
            "%s --dtype f16 --layout nhwc --shape 2,8,3,3 --filters 8 --window 3,3 --pad 1,1 "
            "--init integers --strides %s=%s --strides w=%s --strides %s=%s",
            verbs[direction], sources[direction], strides[index][0], strides[index][1],
            results[direction], strides[index][2]);
    }
}

/* These may run as layers with more channels and fewer taps. */
static void test_windows_side_by_side(const char *verb) {
    static const char *const layers[] = {
        "--layout nhwc --shape 2,3,32,48 --window 16,16 --stride 16,16",
        "--layout nchw --shape 2,3,33,35 --window 16,16 --stride 16,16",
        "--layout nhwc --shape 2,4,9,8 --window 3,2 --stride 1,2 --pad 1,0 --pad-end 1,1",
        "--layout ndhwc --shape 1,16,4,6,4 --window 2,2,2 --stride 2,2,2",
        "--layout nwc --shape 3,1,80 --window 8 --stride 8 --accumulate",
    };
    for (size_t index = 0; index < sizeof layers / sizeof *layers; index++) {
        check_line(NULL, "%s --dtype f16 --filters 16 --init integers %s", verb, layers[index]);
    }
}

static void check_workspace(const bench_trial *trial, const bench_result *result, void *context) {
    (void)context;
    CHECK((int64_t)result->info.workspace_bytes <= trial->settings->workspace_limit);
}

static void test_workspace_limits(const char *verb) {
    static const int limits[] = {0, 2303, 9000, 30000};
    for (size_t index = 0; index < sizeof limits / sizeof *limits; index++) {
        check_line(&(bench_hooks){.after_verifying = check_workspace},
                   "%s --dtype f16 --shape 5,8,13,13 --filters 8 --window 3,3 --accumulate --init "
                   "integers --instance auto --workspace-limit %d",
                   verb, limits[index]);
    }
}

int main(void) {
    test_elements_that_no_window_covers();
    test_the_window_is_not_flipped();
    test_sums_are_f32();
    test_tf32_is_not_used_unasked();
    test_a_value_reaches_only_its_windows();
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        test_an_infinite_weight(verbs[direction]);
        test_far_reaching_windows(verbs[direction]);
        test_empty_tensors(verbs[direction]);
        test_misaligned_operands(verbs[direction]);
        test_far_offsets(direction);
        test_windows_side_by_side(verbs[direction]);
        test_workspace_limits(verbs[direction]);
    }
    return test_status();
}
