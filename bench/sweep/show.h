/* --dump and --print. */
#ifndef BENCH_SWEEP_SHOW_H
#define BENCH_SWEEP_SHOW_H

#include "bench/sweep/trial.h"

/* Dumps and prints the operands as the settings ask, with the outputs of `plan`. */
bool bench_show(bench_trial *trial, const kiln_plan *plan);

#endif
