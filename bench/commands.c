#include "bench/commands.h"

#include "bench/lines.h"
#include "bench/results.h"

#include <errno.h>
#include <sys/stat.h>

/* What the sweeps of one command have in common. */
typedef struct campaign {
    bench_settings settings;
    const char *csv_path;
    FILE *csv;
    size_t passed, failed, unchecked, bad_lines;
} campaign;

bench_exit bench_complain(bench_exit outcome) {
    fprintf(stderr, "kiln-bench: %s\n", bench_message());
    return outcome;
}

static bench_exit worse(bench_exit a, bench_exit b) {
    return a > b ? a : b;
}

static bool take_run_flags(bench_flags *flags, campaign *run) {
    *run = (campaign){.settings = bench_default_settings()};
    return bench_take_text(flags, "--csv", &run->csv_path) &&
           bench_take_settings(flags, &run->settings);
}

/* The file is made when there is something to put in it, so a wrong call leaves an old one alone.
 */
static bool write_csv(campaign *run, const bench_sweep *sweep, const char *line) {
    if (run->csv_path != NULL && run->csv == NULL) {
        run->csv = fopen(run->csv_path, "w");
        BENCH_TRY(run->csv != NULL || bench_fail("%s: %s", run->csv_path, strerror(errno)));
        bench_write_csv_header(run->csv);
    }
    if (run->csv != NULL) {
        bench_write_csv_rows(run->csv, sweep, line);
        BENCH_TRY(!ferror(run->csv) || bench_fail("%s: %s", run->csv_path, strerror(errno)));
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

static bench_exit finish(campaign *run, bench_exit outcome) {
    if (run->csv != NULL) {
        fclose(run->csv);
    }
    return outcome;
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
    if (!take_run_flags(flags, &run) || !bench_flags_finish(flags)) {
        return bench_complain(BENCH_WRONG_CALL);
    }
    const bench_exit outcome = sweep_and_report(&run, &problem, &run.settings, line);
    return finish(&run, outcome == BENCH_PASSED ? outcome : bench_complain(outcome));
}

/* A line may have run flags of its own, which go before the command's. */
static bench_exit run_line(campaign *run, const char *line) {
    char words[BENCH_LINE_BYTES];
    bench_flags flags;
    bench_problem problem;
    bench_settings settings = run->settings;
    snprintf(words, sizeof words, "%s", line);
    if (!bench_flags_from_line(&flags, words) || !bench_parse_problem(&flags, &problem) ||
        !bench_take_settings(&flags, &settings) || !bench_flags_finish(&flags)) {
        return BENCH_WRONG_CALL;
    }
    return sweep_and_report(run, &problem, &settings, line);
}

static bench_exit blame_line(campaign *run, const bench_lines *lines, bench_exit outcome) {
    if (outcome != BENCH_PASSED) {
        fprintf(stderr, "%s:%ld: %s\n", lines->path, lines->number, bench_message());
        run->bad_lines++;
    }
    return outcome;
}

static bench_exit run_file(campaign *run, const char *path) {
    bench_lines lines;
    if (!bench_open_lines(&lines, path, BENCH_MOST_SUITE_BYTES)) {
        bench_set_message("%s: %s", path, bench_message());
        return bench_complain(BENCH_WRONG_CALL);
    }
    bench_exit outcome = BENCH_PASSED;
    while (bench_next_line(&lines)) {
        const bool is_whole = !lines.is_cut || strchr(lines.text, '#') != NULL;
        const char *line = bench_strip_comment(lines.text);
        if (!is_whole) {
            bench_set_message("the line is past the limit of %d bytes", BENCH_LINE_BYTES - 1);
            outcome = blame_line(run, &lines, BENCH_WRONG_CALL);
        } else if (*line != '\0') {
            outcome = worse(outcome, blame_line(run, &lines, run_line(run, line)));
        }
    }
    if (lines.is_broken) {
        outcome = blame_line(run, &lines, BENCH_WRONG_CALL);
    }
    bench_close_lines(&lines);
    return outcome;
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool take_suites(bench_flags *flags, const char *csv_path, const char **paths) {
    int count = 0;
    while ((paths[count] = bench_take_positional(flags)) != NULL) {
        if (csv_path != NULL && is_same_file(csv_path, paths[count])) {
            return bench_fail("--csv would overwrite the suite %s", paths[count]);
        }
        count++;
    }
    BENCH_TRY(bench_flags_finish(flags));
    return count > 0 || bench_fail("suite needs a file, or - for standard input");
}

bench_exit bench_command_suite(bench_flags *flags) {
    const char *paths[BENCH_MOST_WORDS + 1];
    campaign run;
    if (!take_run_flags(flags, &run) || !take_suites(flags, run.csv_path, paths)) {
        return bench_complain(BENCH_WRONG_CALL);
    }
    bench_exit outcome = BENCH_PASSED;
    for (const char **path = paths; *path != NULL; path++) {
        outcome = worse(outcome, run_file(&run, *path));
    }
    printf("runs: %zu pass, %zu fail, %zu unchecked; lines in error: %zu\n", run.passed, run.failed,
           run.unchecked, run.bad_lines);
    if (outcome == BENCH_PASSED && run.passed + run.unchecked == 0) {
        bench_set_message("nothing ran: there is no problem line");
        outcome = bench_complain(BENCH_FAILED);
    }
    return finish(&run, outcome);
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
