/* The one way in which the bench writes a file. It never writes over a file that it has read, nor
 * over one of another kind, and an earlier output stays until the new one is whole. */
#ifndef BENCH_FILES_OUTPUT_H
#define BENCH_FILES_OUTPUT_H

#include "bench/message.h"

#include <limits.h>
#include <stdio.h>

typedef enum bench_file_kind {
    BENCH_RESULTS, /* its rows are worth keeping even if the file is never finished */
    BENCH_PAGE,
    BENCH_CHART,
    BENCH_ARRAY,
    BENCH_TUNINGS /* the writer edits the old file, and so has checked it by loading it */
} bench_file_kind;

typedef struct bench_output {
    FILE *file;
    const char *path;
    bench_file_kind kind;
    char target[PATH_MAX]; /* the path after its symbolic links */
    char draft[PATH_MAX];  /* the file beside it that is being written, or "" if it is the target */
    struct bench_output *outer; /* the output that was open before this one */
} bench_output;

/* Like fopen, but leaves a message, and protects the file from then on. "-" is standard input. */
FILE *bench_open_input(const char *path);

bool bench_is_same_file(const char *first, const char *second);

/* Follows `path` to where its symbolic links end, which need not exist. */
bool bench_find_target(const char *path, char target[PATH_MAX]);

/* Whether the file could be written, so that a long run can fail before it starts. */
bool bench_check_output(const char *path, bench_file_kind kind);

/* Outputs end in the reverse order of their opening, by one of the two functions below. */
bool bench_open_output(bench_output *output, const char *path, bench_file_kind kind);

/* Puts the file in place, with the old one's mode, unless a write failed. */
bool bench_finish_output(bench_output *output);

/* Leaves the old file. If `keeps_draft`, says where the new one's beginning is. */
void bench_abandon_output(bench_output *output, bool keeps_draft);

#endif
