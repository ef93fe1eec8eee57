/* A sweep's results, as a table for people and as CSV. */
#ifndef BENCH_SWEEP_RESULTS_H
#define BENCH_SWEEP_RESULTS_H

#include "bench/sweep/sweep.h"

#include <stdio.h>

void bench_print_table(const bench_sweep *sweep, const char *line);

void bench_write_csv_header(FILE *file);
void bench_write_csv_rows(FILE *file, const bench_sweep *sweep, const char *line);

#endif
