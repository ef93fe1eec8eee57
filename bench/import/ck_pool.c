/* ckProfiler's pooling. */
#include "bench/import/ck.h"

#include <inttypes.h>
#include <string.h>

/* Groups of numbers after their flags, in any order. Early versions have no dilation. */
static bool take_pool_groups(const import_command *command, int index, bool needs_dilation,
                             import_pool *pool) {
    enum { GROUP_COUNT = 6 };
    static const char *const names[GROUP_COUNT] = {"--length", "--wsize", "--wstride",
                                                   "--pad1",   "--pad2",  "--wdilation"};
    bench_window *window = &pool->window;
    int64_t *const lists[GROUP_COUNT] = {pool->x.lengths, window->size,    window->stride,
                                         window->pad,     window->pad_end, window->dilation};
    bool is_given[GROUP_COUNT] = {[GROUP_COUNT - 1] = !needs_dilation};
    while (index < command->count && strncmp(command->words[index], "--", 2) == 0) {
        int group = 0;
        while (group < GROUP_COUNT && strcmp(command->words[index], names[group]) != 0) {
            group++;
        }
        BENCH_TRY(group < GROUP_COUNT ||
                  bench_fail("the unknown flag %.40s", command->words[index]));
        import_numbers numbers = {0};
        const int count = window->axes + (group == 0 ? 2 : 0);
        index = import_ck_take_numbers(command, index + 1, &numbers);
        BENCH_TRY(numbers.count == count ||
                  bench_fail("%s with other than %d values", names[group], count));
        BENCH_TRY(import_ck_sizes(&numbers, 0, count, lists[group]));
        is_given[group] = true;
    }
    for (int group = 0; group < GROUP_COUNT; group++) {
        BENCH_TRY(is_given[group] || bench_fail("no %s", names[group]));
    }
    return true;
}

/* The variant is the count of numbers before the groups. The name has the rest. */
bool import_ck_pooling(const import_form *form, const import_command *command, import_line *line) {
    enum { DTYPE, RETURNS_INDEX = 5, REDUCTION };
    const bool is_2d = strstr(form->name, "2d") != NULL;
    import_pool pool = {
        .x = {.dtype = KILN_F16, .lengths = {2, 32, 30, 30, 30}},
        .window = {.axes = is_2d ? 2 : 3,
                   .size = {2, 2, 2},
                   .stride = {2, 2, 2},
                   .dilation = {1, 1, 1},
                   .pad = {1, 1, 1},
                   .pad_end = {1, 1, 1}},
        .is_backward = strstr(form->name, "bwd") != NULL,
    };
    int64_t values[REDUCTION + 1] = {0};
    BENCH_TRY(command->count > 1 || !is_2d || bench_fail("no arguments"));
    if (command->count > 1) {
        import_numbers numbers = {0};
        const int count = form->variant;
        const int groups = import_ck_take_numbers(command, 1, &numbers);
        const char *codes = is_2d && !pool.is_backward ? "sbh" : "hs---b";
        BENCH_TRY(import_ck_require_count(&numbers, count) &&
                  import_ck_sizes(&numbers, 0, count, values));
        BENCH_TRY(import_ck_dtype(codes, values[DTYPE], &pool.x.dtype));
        BENCH_TRY(values[REDUCTION] < 2 || bench_fail("the reduction %" PRId64, values[REDUCTION]));
        BENCH_TRY(
            take_pool_groups(command, groups, strcmp(form->name, "max_pool3d_fwd") != 0, &pool));
    }
    pool.is_average = values[REDUCTION] == 1 || strstr(form->name, "avg") != NULL;
    pool.indices = values[RETURNS_INDEX] != 0 || pool.is_backward ? "plane" : NULL;
    const kiln_tensor given = pool.x;
    return bench_ok(kiln_tensor_packed(&pool.x, given.dtype, pool.window.axes + 2, given.lengths,
                                       KILN_CHANNELS_LAST)) &&
           import_spell_pool(line, &pool);
}
