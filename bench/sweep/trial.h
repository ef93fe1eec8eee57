/* One problem's data on the host and the device, ready for any plan to be verified and timed on. */
#ifndef BENCH_SWEEP_TRIAL_H
#define BENCH_SWEEP_TRIAL_H

#include "bench/sweep/placement.h"
#include "bench/sweep/settings.h"

#include <kiln/device.h>
#include <kiln/reference/base.h>

typedef struct bench_verdict {
    bool passed;
    double max_error;       /* absolute */
    double max_error_share; /* of what is allowed there */
    char cause[BENCH_MESSAGE_BYTES];
} bench_verdict;

typedef struct bench_trial {
    const bench_problem *problem;
    const bench_settings *settings;
    kiln_device_info device;
    bench_problem dense; /* the problem with the strides of the host's arrays */
    int64_t sets;        /* of operands on the device, for timing */
    uint32_t given;      /* bit i: input i came from the user and is not to be derived */

    /* Numbered as the operands. An operand written in place has no memory of its own. */
    bench_placement placements[BENCH_MOST_OPERANDS];
    void *inputs[BENCH_MOST_OPERANDS];  /* accumulated outputs' starting values too */
    void *outputs[BENCH_MOST_OPERANDS]; /* as last downloaded */
    kiln_reference_value *expected[BENCH_MOST_OPERANDS];
    bench_placement workspace;

    uint64_t input_digest;
    uint64_t judged_digest; /* of the outputs that `judged` is about, or 0 */
    bench_verdict judged;
} bench_trial;

/* Allocates, and makes up the inputs. Close the trial even if this fails. */
bool bench_trial_open(bench_trial *trial, const bench_problem *problem,
                      const bench_settings *settings);

/* Uploads the inputs, which the caller may have edited, and computes the reference if needed. */
bool bench_trial_prepare(bench_trial *trial);

void bench_trial_close(bench_trial *trial);

/* Uploads every input again, and digests those that a run must leave alone. */
bool bench_trial_upload(bench_trial *trial);

/* The digest of the inputs that a run must leave alone, or of the outputs. */
bool bench_trial_digest(const bench_trial *trial, bench_role role, uint64_t *digest);

/* Gives the trial a poisoned workspace of just the plan's size. */
bool bench_trial_fit_workspace(bench_trial *trial, const kiln_plan *plan);

kiln_status bench_trial_enqueue(const bench_trial *trial, const kiln_plan *plan, int64_t set,
                                kiln_stream stream);

#endif
