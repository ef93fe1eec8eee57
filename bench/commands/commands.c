#include "bench/commands/commands.h"

#include "bench/files/output.h"
#include "bench/sweep/results.h"
#include "bench/sweep/suite.h"

/* What the sweeps of one command have in common. */
typedef struct campaign {
    bench_settings settings;
    const char *csv_path;
    bench_output csv; /* opened with the first row */
    size_t passed, failed, unchecked, bad_lines;
} campaign;

bench_exit bench_complain(bench_exit outcome) {
    fprintf(stderr, "kiln-bench: %s\n", bench_message());
    return outcome;
}

static bool take_run_flags(bench_flags *flags, campaign *run) {
    *run = (campaign){.settings = bench_default_settings()};
    return bench_take_text(flags, "--csv", &run->csv_path) &&
           bench_take_settings(flags, &run->settings);
}

static bool check_csv(const campaign *run) {
    return run->csv_path == NULL || bench_check_output(run->csv_path, BENCH_RESULTS);
}

static bool write_csv(campaign *run, const bench_sweep *sweep, const char *line) {
    if (run->csv_path != NULL && run->csv.file == NULL) {
        BENCH_TRY(bench_open_output(&run->csv, run->csv_path, BENCH_RESULTS));
        bench_write_csv_header(run->csv.file);
    }
    if (run->csv.file != NULL) {
        bench_write_csv_rows(run->csv.file, sweep, line);
    }
    return true;
}

static bench_exit sweep_and_report(campaign *run, const bench_problem *problem,
                                   const bench_settings *settings, const char *line) {
    bench_sweep sweep = {.problem = problem, .settings = settings};
    bench_exit outcome = bench_run_sweep(&sweep);
    if (outcome != BENCH_WRONG_CALL && sweep.count > 0) {
        bench_print_table(&sweep, line);
        for (size_t index = 0; index < sweep.count; index++) {
            run->passed += sweep.results[index].status == BENCH_PASS;
            run->failed += sweep.results[index].status == BENCH_FAIL;
            run->unchecked += sweep.results[index].status == BENCH_UNCHECKED;
        }
        outcome = write_csv(run, &sweep, line) ? outcome : BENCH_WRONG_CALL;
    }
    bench_free_sweep(&sweep);
    return outcome;
}

/* An earlier run's file gives way only to one that covers all that was asked, and has a result. */
static bench_exit finish(campaign *run, bench_exit outcome, bool is_whole) {
    const bool has_results = run->passed + run->failed + run->unchecked > 0;
    if (run->csv.file == NULL) {
        return outcome;
    }
    if (!has_results || !is_whole) {
        bench_abandon_output(&run->csv, has_results);
        return outcome;
    }
    return bench_finish_output(&run->csv) ? outcome : bench_complain(BENCH_WRONG_CALL);
}

bench_exit bench_command_problem(bench_flags *flags) {
    bench_problem problem;
    campaign run;
    if (!bench_parse_problem(flags, &problem)) {
        return bench_complain(BENCH_WRONG_CALL);
    }
    char line[BENCH_LINE_BYTES] = ""; /* the words that the problem took */
    for (int index = 0; index < flags->count; index++) {
        const size_t used = strlen(line);
        if (flags->is_taken[index]) {
            snprintf(line + used, sizeof line - used, "%s%s", used > 0 ? " " : "",
                     flags->words[index]);
        }
    }
    if (!take_run_flags(flags, &run) || !bench_flags_finish(flags) || !check_csv(&run)) {
        return bench_complain(BENCH_WRONG_CALL);
    }
    const bench_exit outcome = sweep_and_report(&run, &problem, &run.settings, line);
    return finish(&run, outcome == BENCH_PASSED ? outcome : bench_complain(outcome), true);
}

static bench_exit run_suite(campaign *run, const bench_suite *suite) {
    bench_exit outcome = suite->unreadable > 0 ? BENCH_WRONG_CALL : BENCH_PASSED;
    run->bad_lines = suite->unreadable;
    for (size_t index = 0; index < suite->count; index++) {
        const bench_suite_line *line = &suite->lines[index];
        bench_job job;
        const bench_exit own = bench_parse_job(&job, line->text, &run->settings)
                                   ? sweep_and_report(run, &job.problem, &job.settings, line->text)
                                   : BENCH_WRONG_CALL;
        if (own != BENCH_PASSED) {
            bench_blame_line(line);
            run->bad_lines++;
        }
        outcome = bench_worse(outcome, own);
    }
    printf("runs: %zu pass, %zu fail, %zu unchecked; lines in error: %zu\n", run->passed,
           run->failed, run->unchecked, run->bad_lines);
    if (outcome == BENCH_PASSED && run->passed + run->unchecked == 0) {
        bench_set_message("nothing ran: there is no problem line");
        outcome = bench_complain(BENCH_FAILED);
    }
    return finish(run, outcome, suite->unreadable == 0);
}

bool bench_take_files(bench_flags *flags, const char **paths) {
    int count = 0;
    while ((paths[count] = bench_take_positional(flags)) != NULL) {
        count++;
    }
    BENCH_TRY(bench_flags_finish(flags));
    return count > 0 || bench_fail("name at least one file to read");
}

bench_exit bench_command_suite(bench_flags *flags) {
    const char *paths[BENCH_MOST_WORDS + 1];
    campaign run;
    if (!take_run_flags(flags, &run) || !bench_take_files(flags, paths)) {
        return bench_complain(BENCH_WRONG_CALL);
    }
    bench_suite suite = bench_read_suites(paths);
    const bench_exit outcome =
        check_csv(&run) ? run_suite(&run, &suite) : bench_complain(BENCH_WRONG_CALL);
    bench_free_suite(&suite);
    return outcome;
}

bench_exit bench_command_list(bench_flags *flags) {
    const char *verb = bench_take_positional(flags);
    const bench_operation *wanted = verb != NULL ? bench_find_operation(verb) : NULL;
    if ((verb != NULL && wanted == NULL) || !bench_flags_finish(flags)) {
        return bench_complain(BENCH_WRONG_CALL);
    }
    for (const bench_operation *const *operation = bench_operations; *operation; operation++) {
        const kiln_operation *instances = (*operation)->instances();
        const size_t count =
            wanted == NULL || wanted == *operation ? kiln_instance_count(instances) : 0;
        for (size_t index = 0; index < count; index++) {
            puts(kiln_instance_name(instances, index));
        }
    }
    return BENCH_PASSED;
}
