/* kiln-bench fit CSV... */
#include "bench/commands/commands.h"
#include "bench/fit/model.h"
#include "bench/sweep/chip.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FOLDS = 3, WORST_SHOWN = 8 };

/* Over problems, of the logarithm of the choice's time over the fastest, and of the squared error.
 */
typedef struct score {
    double count, regret, worst, error;
} score;

typedef struct verdict {
    const fit_problem *problem;
    const fit_run *chosen, *fastest;
    double regret;
} verdict;

static verdict judge(const fit_problem *problem) {
    verdict own = {problem, problem->runs, problem->runs, 0};
    for (const fit_run *run = problem->runs; run < problem->runs + problem->count; run++) {
        own.chosen = run->estimate < own.chosen->estimate ? run : own.chosen;
        own.fastest = run->time < own.fastest->time ? run : own.fastest;
    }
    own.regret = log(own.chosen->time / own.fastest->time);
    return own;
}

static void add_scores(score *total, fit_model *model, const double *point, bool of_held_out) {
    fit_estimate(model, point);
    for (size_t index = 0; index < model->problem_count; index++) {
        const fit_problem *problem = &model->problems[index];
        if (problem->is_held_out != of_held_out) {
            continue;
        }
        const double regret = judge(problem).regret;
        total->count++;
        total->regret += regret;
        total->worst = fmax(total->worst, regret);
        for (const fit_run *run = problem->runs; run < problem->runs + problem->count; run++) {
            total->error += run->weight * pow(log(run->estimate / run->time), 2);
        }
    }
}

static void print_score(const char *name, score total) {
    printf("%-9s %8.3f %8.3f %13.1f%%\n", name, exp(total.regret / total.count), exp(total.worst),
           100 * expm1(sqrt(total.error / total.count)));
}

/* Judges each problem by a fit that has not seen it. */
static bool cross_validate(fit_model *model, score *total) {
    const fit_system system = fit_system_of(model);
    for (size_t fold = 0; fold < FOLDS; fold++) {
        double point[FIT_MOST_UNKNOWNS] = {0};
        for (size_t index = 0; index < model->problem_count; index++) {
            model->problems[index].is_held_out = index % FOLDS == fold;
        }
        BENCH_TRY(fit_minimise(&system, point));
        add_scores(total, model, point, true);
    }
    return true;
}

static void print_coefficients(const fit_model *model, const double *point) {
    for (size_t index = 0; index < model->coefficient_count; index++) {
        const kiln_coefficient *own = &model->coefficients[index];
        const char *file = strstr(own->file, "runtime/");
        printf("%s:%d: %s %g -> %.3g\n", file != NULL ? file : own->file, (int)own->line, own->name,
               own->value, own->value * exp(point[index]));
    }
}

static int compare_regrets(const void *first, const void *second) {
    const verdict *a = first;
    const verdict *b = second;
    return (a->regret < b->regret) - (a->regret > b->regret);
}

static void print_run(const char *name, const fit_run *run) {
    printf("  %-7s %9.1f us, estimated %9.1f: %s, split %d\n", name, run->time, run->estimate,
           run->options.instance, run->options.split);
}

/* Where the models lack a term, as the last estimates have it. */
static bool print_worst(const fit_model *model) {
    verdict *all = bench_allocate(model->problem_count * sizeof *all);
    BENCH_TRY(all != NULL);
    for (size_t index = 0; index < model->problem_count; index++) {
        all[index] = judge(&model->problems[index]);
    }
    qsort(all, model->problem_count, sizeof *all, compare_regrets);
    for (size_t index = 0; index < model->problem_count && index < WORST_SHOWN; index++) {
        if (all[index].regret > 0) {
            printf("%.2f %s\n", exp(all[index].regret), all[index].problem->line);
            print_run("chosen", all[index].chosen);
            print_run("fastest", all[index].fastest);
        }
    }
    free(all);
    return true;
}

static bool fit(fit_model *model, bool validates) {
    const fit_system system = fit_system_of(model);
    double point[FIT_MOST_UNKNOWNS] = {0};
    score before = {0};
    score after = {0};
    score held_out = {0};
    add_scores(&before, model, point, false);
    BENCH_TRY(fit_minimise(&system, point));
    add_scores(&after, model, point, false);
    BENCH_TRY(print_worst(model) && (!validates || cross_validate(model, &held_out)));
    printf("\n");
    print_coefficients(model, point);
    printf("\nthe choice over the fastest, and the estimates' error:\n%-9s %8s %8s %14s\n", "",
           "mean", "worst", "typical error");
    print_score("before", before);
    print_score("after", after);
    if (validates) {
        print_score("held out", held_out);
    }
    return true;
}

static bool find_device(const bench_report *report, const char *chip, kiln_device_info *device) {
    if (report->devices.count != 1) {
        return bench_fail("the files have results from %zu devices; give those of one",
                          report->devices.count);
    }
    chip = chip != NULL ? chip : report->chip;
    BENCH_TRY(chip != NULL || bench_fail("no row has the column chip; give its value as --chip"));
    return bench_parse_chip(chip, device);
}

static bool read_and_fit(bench_flags *flags, bench_report *report, fit_model *model) {
    const char *paths[BENCH_MOST_WORDS + 1];
    const char *chip = NULL;
    const bool validates = bench_take_switch(flags, "--cross-validate");
    kiln_device_info device;
    BENCH_TRY(bench_take_text(flags, "--only", &model->only) &&
              bench_take_text(flags, "--chip", &chip) && bench_take_files(flags, paths));
    BENCH_TRY(report_read_files(report, paths) && find_device(report, chip, &device));
    BENCH_TRY(fit_open_model(model, report, &device));
    printf("%zu runs of %zu problems on %s; %zu more that this build cannot plan\n\n",
           model->run_count, model->problem_count, device.target, model->unplanned_count);
    if (model->run_count == 0) {
        return bench_fail("nothing to fit: use a build with the swept instances, for %s",
                          device.target);
    }
    if (model->coefficient_count == 0) {
        return bench_fail("these runs' cost models have no coefficient whose FILE:NAME matches %s",
                          model->only);
    }
    return fit(model, validates);
}

bench_exit bench_command_fit(bench_flags *flags) {
    bench_report report = bench_start_report();
    fit_model model = {.only = "*"};
    const bool succeeded = read_and_fit(flags, &report, &model);
    fit_close_model(&model);
    bench_free_report(&report);
    return succeeded ? BENCH_PASSED : bench_complain(BENCH_WRONG_CALL);
}
