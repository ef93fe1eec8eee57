/* --dump and --print. */
#ifndef BENCH_SHOW_H
#define BENCH_SHOW_H

#include "bench/trial.h"

/* Dumps and prints the operands as the settings ask, with the outputs of `plan`. */
bool bench_show(bench_trial *trial, const kiln_plan *plan);

#endif
