/* kiln-bench merge FILE... --output FILE */
#include "bench/commands/commands.h"
#include "bench/tune/store.h"

#include <stdlib.h>

static bool merge_file(const char *path, const char *output) {
    kiln_tunings *tunings = NULL;
    BENCH_TRY(bench_ok(kiln_tunings_load(path, &tunings)));
    const size_t count = kiln_tunings_count(tunings);
    kiln_tuning_entry *entries = bench_allocate(count * sizeof *entries);
    for (size_t index = 0; entries != NULL && index < count; index++) {
        entries[index] = bench_tuning_at(tunings, index);
    }
    const bool succeeded =
        entries != NULL && bench_store_tunings(output, entries, count, BENCH_KEEP_FASTER);
    free(entries);
    kiln_tunings_destroy(tunings);
    return succeeded;
}

static bool merge(bench_flags *flags) {
    const char *output = NULL;
    const char *paths[BENCH_MOST_WORDS + 1];
    BENCH_TRY(bench_require_flag(flags, "--output") && bench_take_text(flags, "--output", &output));
    BENCH_TRY(bench_take_files(flags, NULL, paths));
    for (const char **path = paths; *path != NULL; path++) {
        BENCH_TRY(merge_file(*path, output));
    }
    return true;
}

bench_exit bench_command_merge(bench_flags *flags) {
    return merge(flags) ? BENCH_PASSED : bench_complain(BENCH_WRONG_CALL);
}
