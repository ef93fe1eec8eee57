/* Rows of a CSV file, also as spreadsheets save it: with a BOM, any line ends, and commas,
 * semicolons or tabs between the cells. */
#ifndef BENCH_REPORT_CSV_H
#define BENCH_REPORT_CSV_H

#include "bench/message.h"

#include <stdio.h>

enum { REPORT_MOST_BYTES = 256 << 20, REPORT_ROW_BYTES = 16384, REPORT_MOST_CELLS = 256 };

/* Start with all but `file` zeroed. */
typedef struct report_csv {
    FILE *file;
    size_t bytes_read;
    long line, lines_ended; /* `line` is where the row starts */
    char separator;         /* 0: any of the three, until the caller settles on `last_separator` */
    char last_separator;
    char decimal_mark; /* 0 until a number has had one */
    bool is_broken;    /* reading ended early; the message says why */
    int count;
    const char *cells[REPORT_MOST_CELLS]; /* runs of blanks are one space, and none at the ends */
    char text[REPORT_ROW_BYTES];
} report_csv;

/* Skips empty rows. False at the end. */
bool report_next_row(report_csv *csv);

/* A number that is not negative. An empty cell and NaN give 0. */
bool report_parse_number(report_csv *csv, const char *name, const char *text, double *value);

#endif
