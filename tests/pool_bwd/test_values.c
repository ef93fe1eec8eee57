/* Results that are written out here, so that they hold the reference to account too. Every plane of
 * a problem has the same data, in enough channels for the vector instances to apply. */
#include "tests/support/check.h"

enum { MOST_CELLS = 16, PLANES = 16 };

typedef struct example {
    const char *plane, *flags;
    double dy[MOST_CELLS], indices[MOST_CELLS], dx[MOST_CELLS];
} example;

/* clang-format off */
static const example examples[] = {
    /* Each gradient goes to the element that its index names, and all others get zero. */
    {"2,4", "--window 2,2 --stride 2,2 --indices plane", {5, 7}, {4, 3}, {0, 0, 0, 7, 5, 0, 0, 0}},
    {"2,4", "--window 2,2 --stride 2,2 --indices window --type indices=u8",
     {5, 7}, {2, 1}, {0, 0, 0, 7, 5, 0, 0, 0}},
    {"2,2,2", "--window 2,2,2 --mode min --indices plane --type indices=i64",
     {3}, {5}, {0, 0, 0, 0, 0, 3, 0, 0}},
    /* Overlapping windows add up, and window indices count the padding. */
    {"4,4", "--window 3,3 --stride 2,2 --pad 1,1 --indices plane",
     {1, 2, 4, 8}, {5, 5, 12, 5}, {0, 0, 0, 0, 0, 11, 0, 0, 0, 0, 0, 0, 4, 0, 0, 0}},
    {"4,4", "--window 3,3 --stride 2,2 --pad 1,1 --indices window",
     {1, 2, 4, 8}, {8, 6, 7, 0}, {0, 0, 0, 0, 0, 11, 0, 0, 0, 0, 0, 0, 4, 0, 0, 0}},
    {"5", "--window 2 --dilation 3 --pad 1 --pad-end 2 --indices window",
     {1, 2, 4, 8, 16}, {1, 0, 1, 0, 0}, {2, 0, 9, 16, 4}},
    /* An index that names padding, or an element of another window, gives nothing. */
    {"2,4", "--window 3,3 --stride 2,2 --pad 1,1 --indices window", {1, 2}, {3, 9}, {0}},
    {"2,4", "--window 2,2 --stride 2,2 --indices plane", {1, 2}, {2, 5}, {0}},
    /* Elements under no window get zero. */
    {"8", "--mode sum --window 3 --stride 3", {1, 2}, {0}, {1, 1, 1, 2, 2, 2, 0, 0}},
    {"6", "--mode sum --window 2 --stride 3", {1, 2}, {0}, {1, 1, 0, 2, 2, 0}},
    {"4", "--mode sum --window 3 --pad 1", {1, 2, 4, 8}, {0}, {3, 7, 14, 12}},
    /* A divisor counts the padding on request, and never what hangs over it. */
    {"2,4", "--mode avg --window 2,4", {16}, {0}, {2, 2, 2, 2, 2, 2, 2, 2}},
    {"4", "--mode avg --window 2 --stride 2 --pad 1", {2, 4, 8}, {0}, {1, 2, 2, 4}},
    {"4", "--mode avg --window 2 --stride 2 --pad 1 --exclude-pad", {2, 4, 8}, {0}, {2, 2, 2, 8}},
    {"3", "--mode avg --window 2 --stride 2 --ceil", {2, 4}, {0}, {1, 1, 4}},
    {"4", "--mode avg --window 4 --stride 3 --pad 1 --pad-end 0 --ceil", {4, 8}, {0}, {1, 1, 5, 4}},
    {"2,2", "--mode avg --window 3,3 --pad 1,1 --exclude-pad", {4, 8, 16, 32}, {0}, {15, 15, 15, 15}},
};
/* clang-format on */

static void fill_planes(bench_trial *trial, const char *name, const double *values) {
    const int64_t count = bench_element_count(trial_tensor(trial, name));
    for (int64_t at = 0; at < count; at++) {
        trial_set(trial, name, at, values[at % (count / PLANES)]);
    }
}

static void set_example(bench_trial *trial, void *context) {
    const example *own = context;
    fill_planes(trial, "dy", own->dy);
    if (strstr(own->flags, "--indices") != NULL) {
        fill_planes(trial, "indices", own->indices);
    }
}

static void check_example(const bench_trial *trial, const bench_result *result, void *context) {
    const example *own = context;
    const int64_t count = bench_element_count(trial_tensor(trial, "dx"));
    int64_t wrong = 0;
    for (int64_t at = 0; at < count; at++) {
        wrong += trial_get(trial, "dx", at) != own->dx[at % (count / PLANES)];
    }
    CHECK_THAT(wrong == 0, "%s is wrong on %s %s", result->instance, own->plane, own->flags);
}

int main(void) {
    static const char *const types[] = {"f16", "bf16", "f32", "f64", "bf16 --type dy=f32"};
    for (size_t index = 0; index < sizeof examples / sizeof *examples; index++) {
        const bench_hooks hooks = {set_example, check_example, (void *)&examples[index]};
        for (size_t variant = 0; variant < 2 * sizeof types / sizeof *types; variant++) {
            check_line(&hooks, "pool-bwd --shape 2,8,%s %s --dtype %s --layout channels-%s",
                       examples[index].plane, examples[index].flags, types[variant / 2],
                       variant % 2 == 0 ? "first" : "last");
        }
    }
    return test_status();
}
