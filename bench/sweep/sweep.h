/* Running one problem on the instances that the settings select. */
#ifndef BENCH_SWEEP_SWEEP_H
#define BENCH_SWEEP_SWEEP_H

#include "bench/sweep/trial.h"

typedef enum bench_status {
    BENCH_PASS,
    BENCH_UNCHECKED,
    BENCH_FAIL,
    BENCH_UNSUPPORTED
} bench_status;

/* One instance with one split. */
typedef struct bench_result {
    const char *instance;
    int64_t asked_split; /* 0: the instance chose */
    kiln_plan *plan;     /* NULL if unsupported */
    kiln_plan_info info;
    bool is_chosen; /* by the library, left to itself */
    bench_status status;
    double microseconds;   /* 0 if not timed */
    bench_verdict verdict; /* its cause also says why an instance refuses */
} bench_result;

/* For tests, which want particular data and look at the outputs. Each may be NULL. */
typedef struct bench_hooks {
    void (*edit_inputs)(bench_trial *trial, void *context);
    void (*after_verifying)(const bench_trial *trial, const bench_result *result, void *context);
    void *context;
} bench_hooks;

typedef struct bench_sweep {
    const bench_problem *problem;
    const bench_settings *settings;
    bench_hooks hooks;
    /* Time every instance first, then verify from the fastest on until one passes. */
    bool seeks_winner;
    /* Called with the hooks' context before an instance runs, and with NULL after the last. False
     * fails the instance unrun. May be NULL. */
    bool (*before_running)(const bench_result *result, void *context);

    kiln_device_info device;
    kiln_plan *choice; /* the library's own, or NULL */
    double floor_microseconds;
    size_t count;
    bench_result *results; /* best first: by status, then by time */
} bench_sweep;

/* Takes a sweep that is zero from `device` on. Leaves a message unless all that ran
 * passed. Free the sweep whatever the outcome. */
bench_exit bench_run_sweep(bench_sweep *sweep);

void bench_free_sweep(bench_sweep *sweep);

#endif
