/* Seeded random problems, on every instance that takes them. */
#include "tests/support/pool.h"

enum { PROBLEMS = 600 };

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
    static const char *const operands[] = {"x", "y", "indices"};
    for (uint64_t seed = 0; seed < PROBLEMS; seed++) {
        test_random random = {.seed = seed};
        char line[BENCH_LINE_BYTES] = "";
        const char *mode = PICK(&random, modes);
        append(line, "pool-fwd %s --dtype %s", mode, PICK(&random, types));
        append(line, " --layout channels-%s", is_chance(&random, 2) ? "first" : "last");
        append(line, " --init %s", is_chance(&random, 2) ? "integers" : "normal");
        append(line, "%s", is_chance(&random, 10) ? " --split-k 3" : "");
        append(line, "%s", is_chance(&random, 10) ? " --offset 1" : "");
        append_pool_geometry(line, &random, operands, strstr(mode, "--indices") != NULL ? 3 : 2);
        const bench_hooks hooks = {.edit_inputs = scatter_special_values, .context = &random};
        check_line(is_chance(&random, 3) ? &hooks : NULL, "%s", line);
    }
    return test_status();
}
