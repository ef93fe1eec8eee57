/* gfx90a's matrix cores take 16-bit subnormal factors as zero, and its other instructions do not.
 */
#ifndef BENCH_SWEEP_SUBNORMALS_H
#define BENCH_SWEEP_SUBNORMALS_H

#include "bench/sweep/trial.h"

typedef bool bench_reference_function(bench_trial *trial);

/* On such a device, and for a problem with products, works the reference out again without those
 * factors, and widens each bound by the difference. `compute` fills `expected` from `inputs`. */
bool bench_allow_for_flushing(bench_trial *trial, bench_reference_function *compute);

#endif
