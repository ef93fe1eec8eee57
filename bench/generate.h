/* Seeded input data. */
#ifndef BENCH_GENERATE_H
#define BENCH_GENERATE_H

#include "bench/problem.h"

/* A well-mixed function of both arguments. */
uint64_t bench_random(uint64_t seed, uint64_t counter);

/* Integers are -3 to 3, uniform values are in [0, 1), and normal ones have deviation 1. */
void bench_generate(void *data, kiln_dtype dtype, int64_t count, bench_init init, uint64_t seed);

#endif
