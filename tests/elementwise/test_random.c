/* Seeded random problems, on every instance that takes them. */
#include "tests/support/check.h"

#include <kiln/kiln.h>

enum { PROBLEMS = 200, MOST_RANK = 6, MOST_ELEMENTS = 8000 };

typedef struct shape {
    int rank;
    int64_t lengths[MOST_RANK];
} shape;

static bool one_in(test_random *random, int64_t odds) {
    return random_between(random, 1, odds) == 1;
}

/* Half of the shapes are made of whole vectors, which the tiled instances need. */
static shape random_shape(test_random *random) {
    shape drawn = {.rank = (int)random_between(random, 1, MOST_RANK)};
    const bool is_aligned = one_in(random, 2);
    const int start = (int)random_between(random, 0, MOST_RANK);
    int64_t room = MOST_ELEMENTS;
    for (int place = 0; place < drawn.rank; place++) {
        const int64_t most = one_in(random, 2) ? 12 : 150;
        int64_t length = random_between(random, 1, most < room ? most : room);
        length -= is_aligned && length > 8 ? length % 8 : 0;
        drawn.lengths[(start + place) % drawn.rank] = length;
        room /= length;
    }
    return drawn;
}

static void append_operand(char *line, test_random *random, const char *name, const shape *own,
                           bool is_input) {
    static const char *const dtypes[] = {"f16", "bf16", "f32", "f32", "f64"};
    if (one_in(random, 6)) {
        append(line, " --type %s=%s", name, dtypes[random_between(random, 0, 4)]);
    }
    if (one_in(random, 10)) {
        append_random_strides(line, random, name, own->lengths, own->rank);
        return;
    }
    /* Packed but for the odd gap, with any axis the fastest, and an input broadcast along some. */
    const int fastest =
        (int)random_between(random, one_in(random, 2) ? 0 : own->rank - 1, own->rank - 1);
    const bool is_broadcast = is_input && one_in(random, 3);
    int64_t strides[MOST_RANK];
    int64_t stride = 1;
    for (int place = 0; place < own->rank; place++) {
        const int axis = (fastest + own->rank - place) % own->rank;
        strides[axis] = is_broadcast && one_in(random, 2) ? 0 : stride;
        stride *= strides[axis] != 0 ? own->lengths[axis] : 1;
        stride += one_in(random, 12) ? 8 : one_in(random, 12);
    }
    char flag[BENCH_LINE_BYTES] = "";
    append(flag, "--strides %s=", name);
    append_list(line, flag, strides, own->rank);
}

static void check_random_problem(test_random *random) {
    static const char *const dtypes[] = {"f16", "f16", "bf16", "f32", "f32", "f64"};
    const int64_t last = (int64_t)kiln_function_count() - 1;
    const kiln_function *function = kiln_function_at((size_t)random_between(random, 0, last));
    const shape own = random_shape(random);
    char line[BENCH_LINE_BYTES] = "";
    append(line, "elementwise --fn %s --dtype %s", function->name,
           dtypes[random_between(random, 0, 5)]);
    append_list(line, "--shape ", own.lengths, own.rank);
    for (size_t index = 0; index < function->input_count; index++) {
        append_operand(line, random, function->inputs[index], &own, true);
    }
    for (size_t index = 0; index < function->output_count; index++) {
        append_operand(line, random, function->outputs[index], &own, false);
    }
    for (size_t index = 0; index < function->scalar_count; index++) {
        append(line, " --set %s=%g", function->scalars[index].name,
               (double)random_between(random, -30, 30) / 10);
    }
    if (one_in(random, 4)) {
        append(line, " --offset %d", (int)random_between(random, 1, 7));
    }
    append(line, " --init %s", one_in(random, 3) ? "integers" : "normal");
    check_line(NULL, "%s%s", line, one_in(random, 2) ? " --guard 0" : "");
}

int main(void) {
    test_random random = {.seed = 4};
    for (int problem = 0; problem < PROBLEMS; problem++) {
        check_random_problem(&random);
    }
    return test_status();
}
