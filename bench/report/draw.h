/* What the page and its charts share. */
#ifndef BENCH_REPORT_DRAW_H
#define BENCH_REPORT_DRAW_H

#include "bench/report/report.h"

/* Each has a contrast of 3 or more against both white and near-black. */
#define REPORT_INK "#737d89"
#define REPORT_KILN "#e0591b"
#define REPORT_PEER "#2f81d8"

/* Like fprintf for %s, %zu and %f alone, but %s writes any bytes as text that is safe in HTML and
 * XML, and %f has one decimal. %g is a measurement, to about three digits, or a dash for 0. */
void report_print(FILE *file, const char *format, ...) __attribute__((format(printf, 2, 3)));

enum { REPORT_MOST_TICKS = 10 };

/* A logarithmic axis that puts `least` at `start` and `most` at `end`. */
typedef struct report_axis {
    double start, end;
    double least, most;
    int tick_count;
    double ticks[REPORT_MOST_TICKS];
} report_axis;

/* Widens the axis to hold a value, unless that is 0. */
void report_cover(report_axis *axis, double value);

/* Widens it to powers of `base`, and sets the ticks. */
void report_round_axis(report_axis *axis, double base);

/* Values beyond the axis land at its ends. */
double report_place(const report_axis *axis, double value);

const char *report_device_name(const char *device);

void report_write_rooflines(FILE *file, const bench_report *report);
bool report_write_group(FILE *file, const bench_report *report, const report_group *group);

#endif
