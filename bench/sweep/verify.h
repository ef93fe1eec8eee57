/* Running a plan on a trial, and checking all that it did. */
#ifndef BENCH_SWEEP_VERIFY_H
#define BENCH_SWEEP_VERIFY_H

#include "bench/sweep/trial.h"

/* Runs the plan once on poisoned outputs, and downloads them into trial->outputs. */
bool bench_run_once(bench_trial *trial, const kiln_plan *plan);

/* A plan passes if its outputs match the reference, it writes nowhere else, and a second run on a
 * different workspace gives the same bits. trial->outputs then holds what it wrote. */
bench_verdict bench_verify(bench_trial *trial, const kiln_plan *plan);

#endif
