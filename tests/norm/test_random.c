/* Seeded shapes, groups, axes, types, strides, offsets and options, on every applicable instance.
 */
#include "tests/support/norm.h"

#include <kiln/function.h>

enum { PROBLEMS = 240 };

static bool one_in(test_random *random, int count) {
    return random_between(random, 1, count) == 1;
}

static void append_group_shape(char *line, test_random *random, int rank, int64_t *lengths) {
    const int64_t groups = random_between(random, 1, 5);
    lengths[1] = groups * random_between(random, 1, 5) * (one_in(random, 2) ? 8 : 1);
    append(line, " --groups %d --layout channels-%s", (int)groups,
           one_in(random, 2) ? "first" : "last");
    lengths[rank - 1] *= rank > 2 && one_in(random, 2) ? 8 : 1;
}

static void append_layer_shape(char *line, test_random *random, int rank, int64_t *lengths) {
    if (!one_in(random, 4)) {
        lengths[rank - 1] = random_between(random, 1, 160 >> rank) * (one_in(random, 3) ? 1 : 8);
        return;
    }
    append_reduced_axes(line, random, rank);
}

static const char *choose_activation(test_random *random) {
    for (;;) {
        const kiln_function *function =
            kiln_function_at((size_t)random_between(random, 0, (int64_t)kiln_function_count() - 1));
        if (function->input_count == 1 && function->output_count == 1) {
            return function->name;
        }
    }
}

static void append_options(char *line, test_random *random, const char *other) {
    static const char *const types[] = {"f16", "bf16", "f32", "f64"};
    static const char *const inits[] = {"integers", "uniform", "normal"};
    static const char *const switches[] = {"--rms", "--residual", "--no-scale", "--no-bias"};
    const int64_t type = random_between(random, 0, 3);
    append(line, " --dtype %s --init %s", types[type], inits[random_between(random, 0, 2)]);
    if (type < 3 && one_in(random, 3)) {
        append(line, " --param-dtype %s", types[random_between(random, 0, 2)]);
    }
    if (other != NULL && type < 3 && one_in(random, 3)) {
        append(line, " --type %s=%s", other, types[random_between(random, 0, 2)]);
    }
    if (one_in(random, 2)) {
        append(line, " --activation %s", one_in(random, 3) ? "silu" : choose_activation(random));
    }
    for (size_t index = 0; index < sizeof switches / sizeof *switches; index++) {
        append(line, " %s", one_in(random, 5) ? switches[index] : "");
    }
    if (one_in(random, 5)) {
        append(line, " --offset %d", (int)random_between(random, 1, 9));
    }
}

static void check_problem(int seed) {
    test_random random = {.seed = (uint64_t)seed};
    const bool is_layer_norm = seed % 4 >= 2;
    const bool is_backward = seed % 2 == 1;
    const bool is_in_place = one_in(&random, 4);
    const char *const operands[] = {"x", is_backward ? "dy" : "y", "dx"};
    const int rank = (int)random_between(&random, 2, 5);
    int64_t lengths[KILN_MAX_RANK] = {0};
    char line[BENCH_LINE_BYTES] = "";
    append(line, "%snorm-%s", is_layer_norm ? "layer" : "group", is_backward ? "bwd" : "fwd");
    for (int axis = 0; axis < rank; axis++) {
        lengths[axis] = random_between(&random, 1, axis == 0 ? 3 : 12 / rank);
    }
    (is_layer_norm ? append_layer_shape : append_group_shape)(line, &random, rank, lengths);
    append_list(line, "--shape ", lengths, rank);
    append_options(line, &random, is_in_place && !is_backward ? NULL : operands[1]);
    for (int operand = 0; operand < 2 + is_backward - is_in_place; operand++) {
        if (one_in(&random, 8)) {
            append_random_strides(line, &random, operands[operand], lengths, rank);
        }
    }
    check_line(NULL, "%s%s --seed %d", line, is_in_place ? " --in-place" : "", seed);
}

int main(void) {
    if (!build_has_norms()) {
        return TEST_SKIPPED;
    }
    for (int seed = 0; seed < PROBLEMS; seed++) {
        check_problem(seed);
    }
    check_line(NULL, "groupnorm-fwd --shape 2,8,16 --groups 2 --no-saved-stats --strides scale=-2");
    check_line(NULL,
               "groupnorm-bwd --shape 2,8,16 --groups 2 --strides mean=1,2 --strides dbias=3");
    check_line(NULL, "layernorm-bwd --shape 40,64 --workspace-limit 0");
    return test_status();
}
