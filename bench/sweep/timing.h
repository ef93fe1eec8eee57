/* Timing a plan, and the floor to hold the time against. docs/performance.md has the method. */
#ifndef BENCH_SWEEP_TIMING_H
#define BENCH_SWEEP_TIMING_H

#include "bench/sweep/trial.h"

bool bench_time(bench_trial *trial, const kiln_plan *plan, double *microseconds);

/* One call on the first set of operands, from a graph. It runs alone if `microseconds` is 0, and
 * gives its time; given that time, it runs beside the settings' neighbour. */
bool bench_replay_once(const bench_trial *trial, const kiln_plan *plan, double *microseconds);

/* The larger of least bytes over measured bandwidth and flops over measured matrix rate. */
bool bench_floor(const bench_problem *problem, double *microseconds);

#endif
