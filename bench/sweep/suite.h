/* Suite files: a problem on each line, with # comments. */
#ifndef BENCH_SWEEP_SUITE_H
#define BENCH_SWEEP_SUITE_H

#include "bench/sweep/settings.h"

typedef struct bench_suite_line {
    const char *path;
    long number;
    char *text; /* less its comment */
} bench_suite_line;

typedef struct bench_suite {
    size_t count, capacity;
    bench_suite_line *lines;
    size_t unreadable; /* files and lines, each reported on standard error */
} bench_suite;

/* Reads the files, whose list ends with NULL. */
bench_suite bench_read_suites(const char *const *paths);
void bench_free_suite(bench_suite *suite);

/* A line's problem, and the settings with any run flags that the line has of its own. */
typedef struct bench_job {
    char words[BENCH_LINE_BYTES]; /* which the other two point into */
    bench_problem problem;
    bench_settings settings;
} bench_job;

bool bench_parse_job(bench_job *job, const char *line, const bench_settings *settings);

/* Prints the message after FILE:LINE. */
void bench_blame_line(const bench_suite_line *line);

#endif
