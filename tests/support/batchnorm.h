/* Data and problems for all of batchnorm's directions. */
#ifndef TESTS_SUPPORT_BATCHNORM_H
#define TESTS_SUPPORT_BATCHNORM_H

#include "tests/support/check.h"

extern const char *const both_layouts[2];

int64_t count_of(const bench_trial *trial, const char *name);

/* Hooks that edit x. `mean` points to a double. */
void add_large_mean(bench_trial *trial, void *mean);
void make_constant(bench_trial *trial, void *unused);

/* Sets the values that kernels guess the mean from, in every so many channels. */
void set_samples(bench_trial *trial, int first_channel, int every, double value);

/* Adds a mean of 10,000, but in every third channel zeroes the values that kernels guess it from.
 */
void mislead_samples(bench_trial *trial, void *unused);

/* For shape 3,8,5,7: channel 1's first value, which shares a vector with channel 0. */
void plant_nan(bench_trial *trial, void *unused);

/* Hooks that check the output which the context names. */
void expect_nan_in_one_channel(const bench_trial *trial, const bench_result *result, void *output);
void expect_zeros(const bench_trial *trial, const bench_result *result, void *output);

/* Special-case paths, grid limits, mixed layouts and types, misalignment and 64-bit offsets. */
void check_hard_shapes(const char *verb);

/* Seeded shapes, axes, types, strides and offsets, on every applicable instance. The problems take
 * further flags from `variants` in turn, which ends with NULL. */
void check_random_problems(const char *verb, int count, const char *const *variants);

#endif
