/* Results from kiln-bench's and the peers' CSV files, and the page that shows them. */
#ifndef BENCH_REPORT_REPORT_H
#define BENCH_REPORT_REPORT_H

#include "bench/names.h"

#include <stdio.h>

enum { REPORT_PEER_COUNT = 3 };

/* From best to worst. */
typedef enum report_status {
    REPORT_PASS,
    REPORT_UNCHECKED,
    REPORT_FAIL,
    REPORT_UNSUPPORTED
} report_status;

extern const char *const report_peer_names[REPORT_PEER_COUNT];

/* Times are in microseconds. Any number is 0 where it is not known. */
typedef struct report_instance {
    const char *name;
    size_t wins, timed_runs, failed_runs;
    double nearest; /* its least time over the fastest */
    const struct report_problem *nearest_problem;
} report_instance;

typedef struct report_run {
    report_instance *instance;
    report_status status;
    double time, split;
} report_run;

typedef struct report_peers {
    const char *suite;
    double times[REPORT_PEER_COUNT];
} report_peers;

/* One line on one device. */
typedef struct report_problem {
    const char *line, *device;
    double floor, bytes, flops;
    bench_names runs; /* of report_run, by instance and split; no refusals */
    const report_run *chosen;

    /* Filled by report_analyse: */
    const report_run *fastest;
    const report_peers *peers;
    int best_peer;
    double time; /* of the choice, unless it failed */
    double speed_up;
    struct report_problem *next; /* in its group */
} report_problem;

typedef struct report_mean {
    size_t count;
    double log_sum;
} report_mean;

/* The choice's time, against the best peer's, the floor and the fastest instance's. */
typedef struct report_means {
    report_mean speed_up, over_floor, over_fastest;
} report_means;

typedef struct report_group {
    report_problem *first, *last;
    report_means means;
} report_group;

typedef struct bench_report {
    bench_names texts;
    bench_names devices, peer_devices;
    const char *chip;      /* the last that a row gave, or NULL */
    bench_names instances; /* of report_instance */
    bench_names problems;  /* of report_problem, by device and line */
    bench_names peers;     /* of report_peers, likewise */

    /* Filled by report_analyse: */
    bench_names groups; /* of report_group */
    report_means means;
    size_t runs_by_status[REPORT_UNSUPPORTED];
} bench_report;

bench_report bench_start_report(void);
void bench_free_report(bench_report *report);

/* Adds CSV files of either kind, whose list ends with NULL. One must have results of Kiln's. */
bool report_read_files(bench_report *report, const char *const *paths);

/* The peers' row for a line on a device, or NULL. */
const report_peers *report_find_peers(const bench_report *report, const char *device,
                                      const char *line);

/* Once, after the last file. Groups are the peers' suites where known, or else operations. */
bool report_analyse(bench_report *report, bool groups_by_operation);

/* The geometric mean, or 0 of nothing. */
double report_mean_value(report_mean mean);

/* A run that failed has no time that counts. */
bool report_is_timed(const report_run *run);

bool report_write_page(FILE *file, const bench_report *report);

/* Each group, and the lines with the least speed-up, in Markdown. */
bool report_write_tables(FILE *file, const bench_report *report);

/* An SVG element that needs no style sheet, in colours for light and dark backgrounds. */
void report_write_summary(FILE *file, const bench_report *report);

#endif
