/* The run flags. */
#ifndef BENCH_SWEEP_SETTINGS_H
#define BENCH_SWEEP_SETTINGS_H

#include "bench/problem.h"

enum { BENCH_MOST_SPLITS = 64 };

typedef struct bench_settings {
    const char *instances; /* "all", "auto" or a glob */
    bool verifies, times, prints, explains;
    bench_init init;
    int64_t seed;
    int64_t offset; /* elements */
    int64_t guard_bytes;
    int64_t workspace_limit; /* negative: none */
    int64_t beside_units;    /* compute units that a neighbour holds */
    int split_count;
    int64_t splits[BENCH_MOST_SPLITS]; /* 0: each instance's own choice */
    const char *inputs_folder;
    const char *dump_folder;
} bench_settings;

extern const char bench_settings_help[];

bench_settings bench_default_settings(void);

/* Each instance's own split, and the powers of two. */
void bench_sweep_all_splits(bench_settings *settings);

/* Changes the settings that `flags` mentions. */
bool bench_take_settings(bench_flags *flags, bench_settings *settings);

static inline bool bench_needs_reference(const bench_settings *settings) {
    return settings->verifies || settings->dump_folder != NULL;
}

static inline bool bench_needs_outputs(const bench_settings *settings) {
    return bench_needs_reference(settings) || settings->prints;
}

/* The plan options that the settings imply. `instance` may be NULL. */
kiln_plan_options bench_plan_options(const bench_settings *settings, const bench_problem *problem,
                                     const char *instance, int64_t split);

#endif
