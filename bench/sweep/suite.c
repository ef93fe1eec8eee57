#include "bench/sweep/suite.h"

#include "bench/files/lines.h"

#include <stdlib.h>
#include <string.h>

void bench_blame_line(const bench_suite_line *line) {
    fprintf(stderr, "%s:%ld: %s\n", line->path, line->number, bench_message());
}

static bool add_line(bench_suite *suite, bench_lines *lines) {
    if (lines->is_cut && strchr(lines->text, '#') == NULL) {
        return bench_fail("the line is past the limit of %d bytes", BENCH_LINE_BYTES - 1);
    }
    const char *text = bench_strip_comment(lines->text);
    if (*text == '\0') {
        return true;
    }
    if (suite->count == suite->capacity) {
        const size_t capacity = 2 * suite->capacity + 64;
        bench_suite_line *grown = realloc(suite->lines, capacity * sizeof *grown);
        BENCH_TRY(grown != NULL || bench_fail("no memory for the line"));
        suite->lines = grown;
        suite->capacity = capacity;
    }
    char *copy = strdup(text);
    BENCH_TRY(copy != NULL || bench_fail("no memory for the line"));
    suite->lines[suite->count++] = (bench_suite_line){lines->path, lines->number, copy};
    return true;
}

static void blame_reading(bench_suite *suite, const bench_lines *lines) {
    bench_blame_line(&(bench_suite_line){.path = lines->path, .number = lines->number});
    suite->unreadable++;
}

bench_suite bench_read_suites(const char *const *paths) {
    bench_suite suite = {0};
    for (; *paths != NULL; paths++) {
        bench_lines lines;
        if (!bench_open_lines(&lines, *paths, BENCH_MOST_SUITE_BYTES)) {
            fprintf(stderr, "%s: %s\n", *paths, bench_message());
            suite.unreadable++;
            continue;
        }
        while (bench_next_line(&lines)) {
            if (!add_line(&suite, &lines)) {
                blame_reading(&suite, &lines);
            }
        }
        if (lines.is_broken) {
            blame_reading(&suite, &lines);
        }
        bench_close_lines(&lines);
    }
    return suite;
}

void bench_free_suite(bench_suite *suite) {
    for (size_t index = 0; index < suite->count; index++) {
        free(suite->lines[index].text);
    }
    free(suite->lines);
}

bool bench_parse_job(bench_job *job, const char *line, const bench_settings *settings) {
    bench_flags flags;
    job->settings = *settings;
    snprintf(job->words, sizeof job->words, "%s", line);
    return bench_flags_from_line(&flags, job->words) &&
           bench_parse_problem(&flags, &job->problem) &&
           bench_take_settings(&flags, &job->settings) && bench_flags_finish(&flags);
}
