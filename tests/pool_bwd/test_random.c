/* Seeded random problems, on every instance that takes them. */
#include "tests/support/pool.h"

enum { PROBLEMS = 600 };

/* An infinite or NaN gradient must reach its own elements, and no neighbour. */
static void scatter_special_values(bench_trial *trial, void *context) {
    static const double specials[] = {NAN, -INFINITY, INFINITY};
    test_random *random = context;
    for (int64_t at = 0; at < bench_element_count(trial_tensor(trial, "dy")); at++) {
        if (is_chance(random, 16)) {
            trial_set(trial, "dy", at, PICK(random, specials));
        }
    }
}

int main(void) {
    static const char *const types[] = {
        "f16", "f16", "bf16", "f32", "f32", "f64", "f16 --type dy=f32", "bf16 --type dy=f32"};
    static const char *const modes[] = {
        "--mode avg",       "--mode avg --exclude-pad",
        "--mode sum",       "--indices plane",
        "--indices window", "--indices plane --type indices=i64 --mode min",
    };
    static const char *const operands[] = {"dx", "dy", "indices"};
    for (uint64_t seed = 0; seed < PROBLEMS; seed++) {
        test_random random = {.seed = seed};
        const char *mode = PICK(&random, modes);
        const char *type = PICK(&random, types);
        const char *layout = is_chance(&random, 2) ? "first" : "last";
        const char *init = is_chance(&random, 2) ? "integers" : "normal";
        char geometry[BENCH_LINE_BYTES] = "";
        append_pool_geometry(geometry, &random, operands, strstr(mode, "--indices") ? 3 : 2);
        const bench_hooks hooks = {.edit_inputs = scatter_special_values, .context = &random};
        check_line(seed % 3 == 0 ? &hooks : NULL,
                   "pool-bwd %s --dtype %s --layout channels-%s --init %s --offset %d%s", mode,
                   type, layout, init, seed % 10 == 0, geometry);
    }
    return test_status();
}
