#include "bench/fit/model.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An error that all of a problem's runs share changes no ranking, and counts for this much. It does
 * count, since times of different kernels are added up. */
static const double SHARED_ERROR_WEIGHT = 0.3;

/* Past this error in the logarithm, a run's pull on the fit stops growing. */
static const double OUTLIER = 0.15;
static const double STIFFNESS = 2e-3;

static bool is_chosen(const fit_model *model, const kiln_coefficient *coefficient) {
    char name[BENCH_LINE_BYTES];
    snprintf(name, sizeof name, "%s:%s", coefficient->file, coefficient->name);
    return fnmatch(model->only, name, 0) == 0;
}

static double value_of(void *context, const kiln_coefficient *coefficient) {
    fit_model *model = context;
    for (size_t index = 0; index < model->coefficient_count; index++) {
        const kiln_coefficient *known = &model->coefficients[index];
        if (known->line == coefficient->line && strcmp(known->file, coefficient->file) == 0) {
            return coefficient->value * model->factors[index];
        }
    }
    if (model->is_open && model->coefficient_count < FIT_MOST_UNKNOWNS &&
        is_chosen(model, coefficient)) {
        model->factors[model->coefficient_count] = 1;
        model->coefficients[model->coefficient_count++] = *coefficient;
    }
    return coefficient->value;
}

/* Leaves the estimate as it was if the instance refuses. */
static bool plan_run(const fit_problem *problem, fit_run *run, int32_t *split) {
    const bench_problem *own = &problem->job.problem;
    kiln_plan_info info = {.size = sizeof info};
    kiln_plan *plan = NULL;
    const bool is_planned = own->operation->plan(own, &run->options, &plan) == KILN_OK &&
                            kiln_plan_get_info(plan, &info) == KILN_OK &&
                            isnormal(info.estimated_microseconds) &&
                            info.estimated_microseconds > 0;
    kiln_plan_destroy(plan);
    run->estimate = is_planned ? info.estimated_microseconds : run->estimate;
    *split = info.split;
    return is_planned;
}

/* The split is held at the measured one, unless the instance comes to that only by itself. */
static bool add_run(fit_problem *problem, const report_run *measured) {
    const int32_t wanted = (int32_t)fmin(measured->split, INT32_MAX);
    fit_run *run = &problem->runs[problem->count];
    for (int is_forced = 1; is_forced >= 0; is_forced--) {
        int32_t split = 0;
        *run = (fit_run){.time = measured->time};
        run->options = bench_plan_options(&problem->job.settings, &problem->job.problem,
                                          measured->instance->name, is_forced ? wanted : 0);
        if (plan_run(problem, run, &split) && (split == wanted || wanted == 0)) {
            problem->count++;
            return true;
        }
    }
    return false;
}

/* The faster a run, the more its place in the ranking matters. */
static void weigh_runs(fit_problem *problem) {
    double total = 0;
    for (fit_run *run = problem->runs; run < problem->runs + problem->count; run++) {
        run->weight = 1 / (run->time * run->time);
        total += run->weight;
    }
    for (fit_run *run = problem->runs; run < problem->runs + problem->count; run++) {
        run->weight = 0.9 * run->weight / total + 0.1 / (double)problem->count;
    }
}

static void add_problem(fit_model *model, const report_problem *measured) {
    const bench_settings settings = bench_default_settings();
    fit_problem *problem = &model->problems[model->problem_count];
    *problem = (fit_problem){.line = measured->line, .runs = model->runs + model->run_count};
    const bool is_known = bench_parse_job(&problem->job, measured->line, &settings) &&
                          problem->job.settings.beside_units == 0;
    for (size_t index = 0; index < measured->runs.count; index++) {
        const report_run *run = measured->runs.records[index];
        model->unplanned_count += report_is_timed(run) && !(is_known && add_run(problem, run));
    }
    weigh_runs(problem);
    model->run_count += problem->count;
    model->problem_count += problem->count > 0;
}

bool fit_open_model(fit_model *model, const bench_report *report, const kiln_device_info *device) {
    size_t runs = 0;
    for (size_t index = 0; index < report->problems.count; index++) {
        runs += ((const report_problem *)report->problems.records[index])->runs.count;
    }
    model->problems = bench_allocate(report->problems.count * sizeof(fit_problem));
    model->runs = bench_allocate(runs * sizeof(fit_run));
    BENCH_TRY(model->problems != NULL && model->runs != NULL);
    BENCH_TRY(bench_ok(kiln_measure_suppose(device, value_of, model)));
    model->is_open = true;
    for (size_t index = 0; index < report->problems.count; index++) {
        add_problem(model, report->problems.records[index]);
    }
    model->is_open = false;
    return true;
}

void fit_close_model(fit_model *model) {
    (void)kiln_measure_suppose(NULL, NULL, NULL);
    free(model->problems);
    free(model->runs);
}

void fit_estimate(fit_model *model, const double *point) {
    for (size_t index = 0; index < model->coefficient_count; index++) {
        model->factors[index] = exp(point[index]);
    }
    for (size_t index = 0; index < model->problem_count; index++) {
        const fit_problem *problem = &model->problems[index];
        for (fit_run *run = problem->runs; run < problem->runs + problem->count; run++) {
            int32_t split = 0;
            (void)plan_run(problem, run, &split);
        }
    }
}

/* Its square is about error^2 near 0, and grows only in proportion to a large error. */
static double soften(double error) {
    return copysign(sqrt(2 * OUTLIER * (hypot(OUTLIER, error) - OUTLIER)), error);
}

static void evaluate(void *context, const double *point, double *residuals) {
    fit_model *model = context;
    fit_estimate(model, point);
    for (size_t index = 0; index < model->problem_count; index++) {
        const fit_problem *problem = &model->problems[index];
        const fit_run *end = problem->runs + problem->count;
        double shared = 0;
        for (const fit_run *run = problem->runs; run < end; run++) {
            shared += run->weight * log(run->estimate / run->time);
        }
        for (const fit_run *run = problem->runs; run < end; run++) {
            const double error =
                log(run->estimate / run->time) - (1 - SHARED_ERROR_WEIGHT) * shared;
            *residuals++ = problem->is_held_out ? 0 : sqrt(run->weight) * soften(error);
        }
    }
}

fit_system fit_system_of(fit_model *model) {
    return (fit_system){model->coefficient_count, model->run_count, evaluate, model, STIFFNESS};
}
