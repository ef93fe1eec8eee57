/* Reading a text file line by line, however it was saved: with a BOM, and with any line ends. */
#ifndef BENCH_FILES_LINES_H
#define BENCH_FILES_LINES_H

#include "bench/flags.h"

#include <stdio.h>

enum { BENCH_MOST_SUITE_BYTES = 16 << 20 };

typedef struct bench_lines {
    FILE *file;
    const char *path;
    size_t most_bytes, bytes_read;
    long number;
    char text[BENCH_LINE_BYTES];
    bool is_cut;    /* the line was longer than `text` holds */
    bool is_broken; /* reading ended early; the message says why */
} bench_lines;

/* "-" is standard input. */
bool bench_open_lines(bench_lines *lines, const char *path, size_t most_bytes);

/* False at the end. */
bool bench_next_line(bench_lines *lines);

void bench_close_lines(bench_lines *lines);

/* Cuts off a # comment and the blanks at both ends, and returns what is left. */
char *bench_strip_comment(char *text);

#endif
