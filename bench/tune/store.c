#include "bench/tune/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Of entries for one problem and device, the lowest rank stays. */
typedef struct ranked {
    kiln_tuning_entry entry;
    double rank;
} ranked;

bool bench_load_tunings(const char *path, kiln_tunings **tunings) {
    *tunings = NULL;
    return (access(path, F_OK) != 0 && errno == ENOENT) ||
           bench_ok(kiln_tunings_load(path, tunings));
}

kiln_tuning_entry bench_tuning_at(const kiln_tunings *tunings, size_t index) {
    kiln_tuning_entry entry = {.size = sizeof entry};
    (void)kiln_tunings_get(tunings, index, &entry);
    return entry;
}

static int compare_subjects(const kiln_tuning_entry *a, const kiln_tuning_entry *b) {
    const int by_device = strcmp(a->device, b->device);
    return by_device != 0 ? by_device
                          : (a->problem_key > b->problem_key) - (a->problem_key < b->problem_key);
}

static int compare_ranks(const void *first, const void *second) {
    const ranked *a = first;
    const ranked *b = second;
    const int by_subject = compare_subjects(&a->entry, &b->entry);
    return by_subject != 0 ? by_subject : (a->rank > b->rank) - (a->rank < b->rank);
}

/* By device, then by the problem's text, so that a diff shows a change beside its neighbours. */
static int compare_for_reading(const void *first, const void *second) {
    const kiln_tuning_entry *a = &((const ranked *)first)->entry;
    const kiln_tuning_entry *b = &((const ranked *)second)->entry;
    const int by_text = strcmp(a->device, b->device) == 0 ? strcmp(a->problem, b->problem) : 0;
    return by_text != 0 ? by_text : compare_subjects(a, b);
}

static size_t keep_best(ranked *all, size_t count) {
    size_t kept = 0;
    qsort(all, count, sizeof *all, compare_ranks);
    for (size_t index = 0; index < count; index++) {
        if (kept == 0 || compare_subjects(&all[kept - 1].entry, &all[index].entry) != 0) {
            all[kept++] = all[index];
        }
    }
    qsort(all, kept, sizeof *all, compare_for_reading);
    return kept;
}

static bool replace_file(const char *path, const ranked *all, size_t count) {
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.draft", path);
    FILE *file = fopen(draft, "w");
    BENCH_TRY(file != NULL || bench_fail("%s: %s", draft, strerror(errno)));
    fprintf(file, "kiln-tunings %d\n# key, instance, split (0: its own), microseconds, problem\n",
            KILN_TUNINGS_VERSION);
    for (size_t index = 0; index < count; index++) {
        const kiln_tuning_entry *entry = &all[index].entry;
        if (index == 0 || strcmp(entry->device, all[index - 1].entry.device) != 0) {
            fprintf(file, "\n[%s]\n", entry->device);
        }
        fprintf(file, "%016" PRIx64 " %s %d %.2f  # %s\n", entry->problem_key, entry->instance,
                entry->split, entry->microseconds, entry->problem);
    }
    const bool is_written = fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0;
    if (fclose(file) == 0 && is_written && rename(draft, path) == 0) {
        return true;
    }
    bench_set_message("%s: %s", path, strerror(errno));
    remove(draft);
    return false;
}

static bool merge_into(const char *path, const kiln_tuning_entry *entries, size_t count,
                       bench_precedence precedence) {
    kiln_tunings *old = NULL;
    BENCH_TRY(bench_load_tunings(path, &old));
    const size_t total = count + kiln_tunings_count(old);
    ranked *all = bench_allocate(total * sizeof *all);
    for (size_t index = 0; all != NULL && index < total; index++) {
        all[index].entry = index < count ? entries[index] : bench_tuning_at(old, index - count);
        all[index].rank =
            precedence == BENCH_KEEP_NEWER ? (double)index : all[index].entry.microseconds;
    }
    const bool succeeded = all != NULL && replace_file(path, all, keep_best(all, total));
    free(all);
    kiln_tunings_destroy(old);
    return succeeded;
}

bool bench_store_tunings(const char *path, const kiln_tuning_entry *entries, size_t count,
                         bench_precedence precedence) {
    /* The lock is on the folder, because the file itself is replaced. */
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    const int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY);
    BENCH_TRY(folder >= 0 || bench_fail("%s: %s", path, strerror(errno)));
    (void)flock(folder, LOCK_EX); /* some network file systems have no locks */
    const bool succeeded = merge_into(path, entries, count, precedence);
    close(folder);
    return succeeded;
}
