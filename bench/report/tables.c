/* The summary as Markdown tables, as docs/performance.md has them. */
#include "bench/report/report.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { SLOWEST_LINES = 12 };

/* Any character that could be markup is escaped. */
static void write_text(FILE *file, const char *text) {
    for (; *text != '\0'; text++) {
        const bool is_markup = ispunct((unsigned char)*text) && strchr(",-.=", *text) == NULL;
        fprintf(file, is_markup ? "\\%c" : "%c", *text);
    }
}

static void write_figure(FILE *file, int decimals, double value) {
    fprintf(file, value > 0 ? " %.*f |" : " - |", decimals, value);
}

static void write_group(FILE *file, const char *name, const report_group *group) {
    size_t lines = 0;
    double worst = 0;
    for (const report_problem *problem = group->first; problem != NULL; problem = problem->next) {
        lines++;
        if (problem->speed_up > 0 && (worst == 0 || problem->speed_up < worst)) {
            worst = problem->speed_up;
        }
    }
    fputs("| ", file);
    write_text(file, name);
    const size_t compared = group->means.speed_up.count;
    fprintf(file, compared < lines ? " | %zu of %zu |" : " | %zu |", compared, lines);
    write_figure(file, 2, report_mean_value(group->means.speed_up));
    write_figure(file, 2, worst);
    write_figure(file, 2, report_mean_value(group->means.over_floor));
    fputc('\n', file);
}

static void write_problem(FILE *file, const report_problem *problem) {
    fputs("| ", file);
    write_text(file, problem->line);
    fputs(" |", file);
    write_figure(file, 1, problem->time);
    write_figure(file, 1, problem->floor);
    fprintf(file, " %s |", report_peer_names[problem->best_peer]);
    write_figure(file, 1, problem->peers->times[problem->best_peer]);
    write_figure(file, 2, problem->speed_up);
    fputc('\n', file);
}

static int compare_speed_ups(const void *first, const void *second) {
    const report_problem *a = *(report_problem *const *)first;
    const report_problem *b = *(report_problem *const *)second;
    const int by_speed = (a->speed_up > b->speed_up) - (a->speed_up < b->speed_up);
    return by_speed != 0 ? by_speed : strcmp(a->line, b->line);
}

static bool write_slowest(FILE *file, const bench_report *report) {
    size_t count = 0;
    void **compared = (void **)bench_allocate(report->problems.count * sizeof *compared);
    BENCH_TRY(compared != NULL);
    for (size_t index = 0; index < report->problems.count; index++) {
        compared[count] = report->problems.records[index];
        count += ((const report_problem *)compared[count])->speed_up > 0;
    }
    qsort((void *)compared, count, sizeof *compared, compare_speed_ups);
    fputs("| line with the least speed-up | Kiln us | floor us | best peer | peer us | speed-up |\n"
          "|---|---:|---:|---|---:|---:|\n",
          file);
    for (size_t index = 0; index < count && index < SLOWEST_LINES; index++) {
        write_problem(file, compared[index]);
    }
    free((void *)compared);
    return true;
}

bool report_write_tables(FILE *file, const bench_report *report) {
    fputs("| suite | lines | speed-up over the best peer, geometric mean | worst line | time over "
          "the floor |\n|---|---:|---:|---:|---:|\n",
          file);
    for (size_t index = 0; index < report->groups.count; index++) {
        const report_group *group = report->groups.records[index];
        write_group(file, bench_name_of(&report->groups, group), group);
    }
    fputc('\n', file);
    BENCH_TRY(write_slowest(file, report));
    fprintf(file, "\nRuns: %zu passed, %zu unchecked, %zu failed.\n",
            report->runs_by_status[REPORT_PASS], report->runs_by_status[REPORT_UNCHECKED],
            report->runs_by_status[REPORT_FAIL]);
    return true;
}
