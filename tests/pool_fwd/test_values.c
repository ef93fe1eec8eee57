/* Results that are written out here, so that they hold the reference to account too. Every plane of
 * a problem has the same data, in enough channels for the vector instances to apply. */
#include "tests/support/check.h"

enum { MOST_CELLS = 16 };

typedef struct example {
    const char *plane, *flags;
    double x[MOST_CELLS];
    int outputs;
    double y[MOST_CELLS], indices[MOST_CELLS];
} example;

#define INF INFINITY

/* clang-format off */
static const example examples[] = {
    /* Ties go to the first. */
    {"2,4", "--window 2,2 --stride 2,2 --indices plane",
     {1, 5, 2, 2, 5, 5, 2, 2}, 2, {5, 2}, {1, 2}},
    {"2,4", "--window 2,2 --stride 2,2 --indices window --type indices=u8",
     {1, 0, 2, 2, 5, 5, 2, 3}, 2, {5, 3}, {2, 3}},
    {"2,2,2", "--window 2,2,2 --stride 2,2,2 --indices plane --type indices=i64",
     {0, 0, 0, 7, 7, 0, 7, 0}, 1, {7}, {3}},
    {"4", "--window 2 --stride 2 --indices plane", {-0.0, 0, 0, -0.0}, 2, {0, 0}, {0, 2}},
    /* Padding never wins, and window indices count it. */
    {"2,4", "--window 3,3 --stride 2,2 --pad 1,1 --indices plane",
     {-INF, -INF, -INF, -INF, -INF, -INF, -INF, -INF}, 2, {-INF, -INF}, {0, 1}},
    {"2,4", "--window 3,3 --stride 2,2 --pad 1,1 --indices window",
     {-INF, -INF, -INF, -INF, -INF, -INF, -INF, -INF}, 2, {-INF, -INF}, {4, 3}},
    {"4", "--window 3 --pad 1 --indices window",
     {-4, -3, -5, -6}, 4, {-3, -3, -3, -5}, {2, 1, 0, 0}},
    {"5", "--window 2 --dilation 3 --pad 1 --pad-end 2 --indices plane",
     {-1, -9, -3, -2, -8}, 5, {-3, -1, -8, -3, -2}, {2, 0, 4, 2, 3}},
    /* The first NaN wins, or NaN is ignored while there is anything else. */
    {"2,4", "--window 2,2 --stride 2,2 --indices plane",
     {INF, NAN, 1, 2, NAN, 9, 3, NAN}, 2, {NAN, NAN}, {1, 7}},
    {"2,4", "--window 2,2 --stride 2,2", {1, NAN, 1, 2, 3, 9, 4, 3}, 2, {NAN, 4}, {0}},
    {"2,4", "--window 2,2 --stride 2,2 --indices plane --nan ignore",
     {NAN, NAN, NAN, NAN, -INF, NAN, NAN, NAN}, 2, {-INF, NAN}, {4, 2}},
    {"2,4", "--window 2,2 --stride 2,2 --nan ignore",
     {NAN, 2, 1, 5, 3, NAN, NAN, 4}, 2, {3, 5}, {0}},
    /* Ceil mode adds a last window only if it starts before the trailing pad. */
    {"5", "--window 2 --stride 2 --ceil --indices plane", {1, 2, 4, 3, 0}, 3, {2, 4, 0}, {1, 2, 4}},
    {"3", "--window 2 --stride 2 --pad 1 --ceil", {1, 2, 3}, 2, {1, 3}, {0}},
    /* A divisor counts the padding on request, and never what hangs over it. */
    {"4", "--mode avg --window 3 --stride 2 --pad 1 --ceil", {6, 12, 3, 18}, 3, {6, 11, 9}, {0}},
    {"4", "--mode avg --window 3 --stride 2 --pad 1 --ceil --exclude-pad",
     {6, 12, 3, 18}, 3, {9, 11, 18}, {0}},
    {"2,4", "--mode avg --window 3,3 --stride 2,2 --pad 1,1",
     {9, 9, 18, 9, 9, 9, 0, 9}, 2, {4, 6}, {0}},
    {"2,4", "--mode avg --window 3,3 --stride 2,2 --pad 1,1 --exclude-pad",
     {9, 9, 24, 9, 9, 9, 0, 9}, 2, {9, 10}, {0}},
    {"4", "--mode avg --window 3 --pad 1", {INF, 3, 3, 3}, 4, {INF, INF, 3, 2}, {0}},
};
/* clang-format on */

static int64_t plane_cells(const bench_trial *trial, const char *name) {
    const kiln_tensor *tensor = trial_tensor(trial, name);
    return bench_element_count(tensor) / (tensor->lengths[0] * tensor->lengths[1]);
}

static bool is_same(double got, double expected) {
    return got == expected || (isnan(got) && isnan(expected));
}

static void set_example(bench_trial *trial, void *context) {
    const example *own = context;
    for (int64_t at = 0; at < bench_element_count(trial_tensor(trial, "x")); at++) {
        trial_set(trial, "x", at, own->x[at % plane_cells(trial, "x")]);
    }
}

static void check_example(const bench_trial *trial, const bench_result *result, void *context) {
    const example *own = context;
    const bool has_indices = strstr(own->flags, "--indices") != NULL;
    bool holds = plane_cells(trial, "y") == own->outputs;
    for (int64_t at = 0; holds && at < bench_element_count(trial_tensor(trial, "y")); at++) {
        holds =
            is_same(trial_get(trial, "y", at), own->y[at % own->outputs]) &&
            (!has_indices || trial_get(trial, "indices", at) == own->indices[at % own->outputs]);
    }
    CHECK_THAT(holds, "%s is wrong on %s %s", result->instance, own->plane, own->flags);
}

int main(void) {
    static const char *const types[] = {"f16", "bf16", "f32", "f64"};
    for (size_t index = 0; index < sizeof examples / sizeof *examples; index++) {
        const example *own = &examples[index];
        const bench_hooks hooks = {set_example, check_example, (void *)own};
        for (int variant = 0; variant < 8; variant++) {
            check_line(&hooks, "pool-fwd --dtype %s --layout channels-%s --shape 2,8,%s %s",
                       types[variant / 2], variant % 2 == 0 ? "first" : "last", own->plane,
                       own->flags);
        }
    }
    return test_status();
}
