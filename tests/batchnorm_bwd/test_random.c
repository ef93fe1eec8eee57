/* Seeded random shapes, axes, types, strides and offsets, on every applicable instance. */
#include "tests/support/check.h"

enum { PROBLEMS = 120 };

static void append_axes(char *line, test_random *random, int rank) {
    const int64_t mask = random_between(random, 1, (1 << rank) - 1);
    int64_t axes[KILN_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < rank; axis++) {
        if (mask >> axis & 1) {
            axes[count++] = axis;
        }
    }
    append_list(line, "--reduce-dims ", axes, count);
}

static void make_line(char *line, test_random *random) {
    static const char *const types[] = {"f16", "bf16", "f32", "f64", "f16 --type dy=f32"};
    static const char *const inits[] = {"integers", "uniform", "normal"};
    const int rank = (int)random_between(random, 2, 5);
    const bool has_own_axes = random_between(random, 0, 3) == 0;
    int64_t lengths[KILN_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        lengths[axis] = random_between(random, 1, has_own_axes ? 3 : 24 / rank);
    }
    const int64_t long_axis = random_between(random, 0, rank - 1);
    lengths[long_axis] *= random_between(random, 0, 2) > 0 ? 8 : 1;

    append(line, "batchnorm-bwd --dtype %s", types[random_between(random, 0, 4)]);
    append(line, " --init %s", inits[random_between(random, 0, 2)]);
    append(line, " --layout channels-%s", random_between(random, 0, 1) ? "first" : "last");
    append(line, " --stats %s", random_between(random, 0, 2) ? "saved" : "recompute");
    append_list(line, "--shape ", lengths, rank);
    if (has_own_axes) {
        append_axes(line, random, rank);
    }
    const bool is_in_place = random_between(random, 0, 3) == 0;
    static const char *const operands[] = {"x", "dy", "dx"};
    for (int operand = 0; operand < (is_in_place ? 2 : 3); operand++) {
        if (random_between(random, 0, 4) == 0) {
            append_random_strides(line, random, operands[operand], lengths, rank);
        }
    }
    append(line, "%s", is_in_place ? " --in-place" : "");
    if (random_between(random, 0, 3) == 0) {
        append(line, " --offset %d", (int)random_between(random, 1, 9));
    }
}

int main(void) {
    for (uint64_t seed = 0; seed < PROBLEMS; seed++) {
        test_random random = {.seed = seed};
        char line[BENCH_LINE_BYTES] = "";
        make_line(line, &random);
        check_line(NULL, "%s --seed %d", line, (int)seed);
    }
    /* Slices of wider buffers, which the fast walks take. */
    check_line(NULL, "batchnorm-bwd --shape 40,24 --strides x=32,1 --strides dx=48,1");
    check_line(NULL, "batchnorm-bwd --shape 5,3,40 --strides dy=48,256,1");
    check_line(NULL, "batchnorm-bwd --shape 900,16 --workspace-limit 0 --strides dscale=-2");
    return test_status();
}
