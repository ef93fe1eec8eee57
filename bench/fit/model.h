/* The library's cost models as a function of their coefficients, beside a sweep's measured times.
 */
#ifndef BENCH_FIT_MODEL_H
#define BENCH_FIT_MODEL_H

#include "bench/fit/least_squares.h"
#include "bench/report/report.h"
#include "bench/sweep/suite.h"

#include <kiln/measure.h>

typedef struct fit_run {
    kiln_plan_options options; /* which plan it again */
    double time, estimate;
    double weight; /* a problem's add up to 1 */
} fit_run;

typedef struct fit_problem {
    const char *line;
    bench_job job;
    fit_run *runs;
    size_t count;
    bool is_held_out; /* of the residuals */
} fit_problem;

/* A point has the logarithm of a factor on each coefficient. */
typedef struct fit_model {
    const char *only; /* a glob over FILE:NAME for the coefficients that may change */
    size_t problem_count, run_count, unplanned_count, coefficient_count;
    fit_problem *problems;
    fit_run *runs;
    kiln_coefficient coefficients[FIT_MOST_UNKNOWNS]; /* those that the runs' plans read */
    double factors[FIT_MOST_UNKNOWNS];
    bool is_open; /* to further coefficients */
} fit_model;

/* Takes the timed runs that this build can plan. Start with all but `only` zeroed, and close the
 * model even if this fails. Until then, every plan in the process is for `device`. */
bool fit_open_model(fit_model *model, const bench_report *report, const kiln_device_info *device);
void fit_close_model(fit_model *model);

/* Sets every run's estimate. */
void fit_estimate(fit_model *model, const double *point);

fit_system fit_system_of(fit_model *model);

#endif
