/* Seeded random problems, on every instance that takes them. */
#include "tests/support/check.h"

#include <kiln/pool.h>

enum { PROBLEMS = 600 };

#define PICK(random, choices)                                                                      \
    (choices)[random_between(random, 0, sizeof(choices) / sizeof *(choices) - 1)]

static bool is_chance(test_random *random, int one_in) {
    return random_between(random, 1, one_in) == 1;
}

/* Half of the problems have a window from real networks, for the tuned instances' sake. */
static void draw_geometry(test_random *random, kiln_tensor *x, kiln_pool_window *window) {
    static const int64_t usual[][3] = {{2, 2, 0}, {3, 2, 1}, {3, 2, 0}, {3, 1, 1}, {4, 4, 0}};
    static const int64_t channels[] = {1, 3, 4, 8, 16};
    const int64_t *kind = is_chance(random, 2) ? PICK(random, usual) : NULL;
    const int axes = (int)random_between(random, 1, 3);
    *x = (kiln_tensor){
        KILN_F32, axes + 2, {random_between(random, 1, 3), PICK(random, channels)}, {0}};
    *window =
        (kiln_pool_window){.rounding = is_chance(random, 3) ? KILN_POOL_CEIL : KILN_POOL_FLOOR};
    for (int axis = 0; axis < axes; axis++) {
        const bool is_usual = kind != NULL && !is_chance(random, 8);
        const int64_t length = is_usual && axis == axes - 1 && is_chance(random, 2)
                                   ? 8 * random_between(random, 1, 2)
                                   : random_between(random, 1, 27 / axes);
        const int64_t taps = is_chance(random, 4) ? length : random_between(random, 1, 5);
        x->lengths[axis + 2] = length;
        window->lengths[axis] = is_usual ? kind[0] : taps;
        window->strides[axis] = is_usual ? kind[1] : random_between(random, 1, 3);
        window->dilations[axis] =
            !is_usual && is_chance(random, 4) ? random_between(random, 2, 3) : 1;
        const bool is_padded = !is_usual && is_chance(random, 2);
        window->pads_begin[axis] = is_usual ? kind[2] : is_padded * random_between(random, 0, 3);
        window->pads_end[axis] = is_usual ? kind[2] : is_padded * random_between(random, 0, 3);
    }
}

static void append_geometry(char *line, test_random *random, bool has_indices) {
    kiln_tensor x;
    kiln_pool_window window;
    int64_t outputs[KILN_MAX_RANK];
    do {
        draw_geometry(random, &x, &window);
    } while (kiln_pool_output_lengths(&x, &window, outputs) != KILN_OK);
    append_list(line, "--shape ", x.lengths, x.rank);
    append_list(line, "--window ", window.lengths, x.rank - 2);
    append_list(line, "--stride ", window.strides, x.rank - 2);
    append_list(line, "--dilation ", window.dilations, x.rank - 2);
    append_list(line, "--pad ", window.pads_begin, x.rank - 2);
    append_list(line, "--pad-end ", window.pads_end, x.rank - 2);
    append(line, "%s", window.rounding == KILN_POOL_CEIL ? " --ceil" : "");
    static const char *const operands[] = {"x", "y", "indices"};
    for (int operand = 0; operand < 2 + has_indices; operand++) {
        if (is_chance(random, 6)) {
            append_random_strides(line, random, operands[operand],
                                  operand == 0 ? x.lengths : outputs, x.rank);
        }
    }
}

static void scatter_special_values(bench_trial *trial, void *context) {
    static const double specials[] = {NAN, NAN, -INFINITY, -INFINITY, -INFINITY, INFINITY, -0.0};
    test_random *random = context;
    const int one_in = is_chance(random, 2) ? 1 : 9;
    for (int64_t at = 0; at < bench_element_count(trial_tensor(trial, "x")); at++) {
        if (is_chance(random, one_in)) {
            trial_set(trial, "x", at, PICK(random, specials));
        }
    }
}

int main(void) {
    static const char *const types[] = {
        "f16", "bf16", "f16 --type y=f32", "bf16 --type y=f32", "f32", "f32", "f64"};
    static const char *const modes[] = {
        "--mode avg",       "--mode avg --exclude-pad",
        "--mode max",       "--nan ignore",
        "--indices plane",  "--indices plane --type indices=i64 --nan ignore",
        "--indices window",
    };
    for (uint64_t seed = 0; seed < PROBLEMS; seed++) {
        test_random random = {.seed = seed};
        char line[BENCH_LINE_BYTES] = "";
        const char *mode = PICK(&random, modes);
        append(line, "pool-fwd %s --dtype %s", mode, PICK(&random, types));
        append(line, " --layout channels-%s", is_chance(&random, 2) ? "first" : "last");
        append(line, " --init %s", is_chance(&random, 2) ? "integers" : "normal");
        append(line, "%s", is_chance(&random, 10) ? " --split-k 3" : "");
        append(line, "%s", is_chance(&random, 10) ? " --offset 1" : "");
        append_geometry(line, &random, strstr(mode, "--indices") != NULL);
        const bench_hooks hooks = {.edit_inputs = scatter_special_values, .context = &random};
        check_line(is_chance(&random, 3) ? &hooks : NULL, "%s", line);
    }
    return test_status();
}
