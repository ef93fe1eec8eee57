/* kiln-bench merge FILE... --output FILE */
#include "bench/commands/commands.h"
#include "bench/tune/store.h"

#include <stdlib.h>

/* `files` ends with NULL. */
static bool store_all(kiln_tunings *const *files, const char *output) {
    size_t count = 0;
    for (kiln_tunings *const *file = files; *file != NULL; file++) {
        count += kiln_tunings_count(*file);
    }
    kiln_tuning_entry *entries = bench_allocate(count * sizeof *entries);
    BENCH_TRY(entries != NULL);
    kiln_tuning_entry *next = entries;
    for (kiln_tunings *const *file = files; *file != NULL; file++) {
        for (size_t index = 0; index < kiln_tunings_count(*file); index++) {
            *next++ = bench_tuning_at(*file, index);
        }
    }
    const bool succeeded = bench_store_tunings(output, entries, count, BENCH_KEEP_FASTER);
    free(entries);
    return succeeded;
}

/* Every file is read first, so that a damaged one leaves the output as it was. */
static bool merge(bench_flags *flags, kiln_tunings **files) {
    const char *output = NULL;
    const char *paths[BENCH_MOST_WORDS + 1];
    BENCH_TRY(bench_require_flag(flags, "--output") && bench_take_text(flags, "--output", &output));
    BENCH_TRY(bench_take_files(flags, paths));
    for (int index = 0; paths[index] != NULL; index++) {
        BENCH_TRY(bench_ok(kiln_tunings_load(paths[index], &files[index])));
    }
    return store_all(files, output);
}

bench_exit bench_command_merge(bench_flags *flags) {
    kiln_tunings *files[BENCH_MOST_WORDS + 1] = {NULL};
    const bool succeeded = merge(flags, files);
    for (kiln_tunings **file = files; *file != NULL; file++) {
        kiln_tunings_destroy(*file);
    }
    return succeeded ? BENCH_PASSED : bench_complain(BENCH_WRONG_CALL);
}
