/* The folders of --inputs and --dump. They hold NAME.npy for an operand, NAME.ref.npy for the
 * reference's output, and NAME.start.npy for what an accumulated output starts as. */
#ifndef BENCH_SWEEP_FOLDERS_H
#define BENCH_SWEEP_FOLDERS_H

#include "bench/sweep/trial.h"

/* Reads the inputs that the folder has, in any letter case, and says which on standard error.
 * Then checks that the dump would overwrite none of them, and nothing but .npy files. */
bool bench_open_folders(bench_trial *trial);

/* With the outputs as they were last downloaded. */
bool bench_dump(const bench_trial *trial);

#endif
