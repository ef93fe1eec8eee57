/* A group's problems: for each a strip of times, which unfolds into a ranked table. */
#include "bench/report/draw.h"

#include <stdlib.h>
#include <string.h>

enum { STRIP_WIDTH = 340 };

/* A strip is in multiples of the floor, or without one, of the fastest time. */
static double unit_of(const report_problem *problem) {
    if (problem->floor > 0 || problem->fastest == NULL) {
        return problem->floor;
    }
    return problem->fastest->time;
}

/* Slow instances pile up at the end, rather than squeeze the part that matters. */
static report_axis find_axis(const report_group *group) {
    report_axis axis = {.start = 20, .end = STRIP_WIDTH - 16, .least = 1, .most = 4};
    for (const report_problem *problem = group->first; problem != NULL; problem = problem->next) {
        if (problem->fastest != NULL) {
            report_cover(&axis, 1.03 * problem->fastest->time / unit_of(problem));
            report_cover(&axis, problem->time / unit_of(problem) * 1.03);
            report_cover(&axis, problem->time * problem->speed_up / unit_of(problem));
        }
    }
    report_round_axis(&axis, 2);
    return axis;
}

static void write_heading(FILE *file, const report_axis *axis) {
    fprintf(file, "<div class='row heading'><span>problem</span><svg viewBox='0 0 %d 16'>",
            STRIP_WIDTH);
    for (int tick = 0; tick < axis->tick_count; tick++) {
        fprintf(file, "<text x='%.1f' y='12'>%.3g&#215;</text>",
                report_place(axis, axis->ticks[tick]), axis->ticks[tick]);
    }
    fputs("</svg><span>floor &#181;s</span><span>Kiln &#181;s</span><span>peer &#181;s</span>"
          "<span>speed-up</span></div>\n",
          file);
}

static void write_marks(FILE *file, const report_axis *axis, const report_problem *problem) {
    const double unit = unit_of(problem);
    if (problem->floor > 0) {
        report_print(file, "<path class='roof' d='M%f 0v26'/>", report_place(axis, 1));
    }
    for (size_t index = 0; index < problem->runs.count; index++) {
        const report_run *run = problem->runs.records[index];
        if (report_is_timed(run)) {
            report_print(file, "<path class='run' d='M%f 7v12'/>",
                         report_place(axis, run->time / unit));
        }
    }
    for (int peer = 0; problem->peers != NULL && peer < REPORT_PEER_COUNT; peer++) {
        const double time = problem->peers->times[peer];
        if (time > 0) {
            report_print(file,
                         "<path class='peer%s' d='M%f 8l5 5-5 5-5-5z'>"
                         "<title>%s: %g &#181;s</title></path>",
                         peer == problem->best_peer ? "" : " slower",
                         report_place(axis, time / unit), report_peer_names[peer], time);
        }
    }
    if (problem->time > 0) {
        report_print(file,
                     "<circle class='choice' cx='%f' cy='13' r='5'><title>%s</title></circle>",
                     report_place(axis, problem->time / unit), problem->chosen->instance->name);
    }
}

static void write_strip(FILE *file, const report_axis *axis, const report_problem *problem) {
    fprintf(file, "<svg viewBox='0 0 %d 26'><path class='grid' d='", STRIP_WIDTH);
    for (int tick = 0; tick < axis->tick_count; tick++) {
        report_print(file, "M%f 0v26", report_place(axis, axis->ticks[tick]));
    }
    fputs("'/>", file);
    if (unit_of(problem) > 0) {
        write_marks(file, axis, problem);
    }
    fputs("</svg>", file);
}

static void write_summary(FILE *file, const report_axis *axis, const report_problem *problem) {
    size_t failures = 0;
    for (size_t index = 0; index < problem->runs.count; index++) {
        const report_run *run = problem->runs.records[index];
        failures += run->status == REPORT_FAIL;
    }
    report_print(file, "<summary class='row'><span><code>%s</code>", problem->line);
    if (failures > 0) {
        report_print(file, " <b class='bad'>%zu failed</b>", failures);
    }
    fputs("</span>", file);
    write_strip(file, axis, problem);
    report_print(file,
                 "<span>%g</span><span>%g</span><span>%g</span><b class='%s'>%g</b></summary>\n",
                 problem->floor, problem->time,
                 problem->peers != NULL ? problem->peers->times[problem->best_peer] : 0,
                 problem->speed_up > 0 && problem->speed_up < 1 ? "bad" : "", problem->speed_up);
}

static int compare_runs(const void *first, const void *second) {
    const report_run *a = *(const report_run *const *)first;
    const report_run *b = *(const report_run *const *)second;
    if (report_is_timed(a) != report_is_timed(b)) {
        return report_is_timed(a) ? -1 : 1;
    }
    if (a->time != b->time) {
        return a->time < b->time ? -1 : 1;
    }
    const int by_name = strcmp(a->instance->name, b->instance->name);
    return by_name != 0 ? by_name : (a->split > b->split) - (a->split < b->split);
}

static void write_times(FILE *file, const report_problem *problem, double time) {
    report_print(file, "<td>%g</td><td>%g</td><td>%g</td></tr>\n", time,
                 problem->floor > 0 ? time / problem->floor : 0,
                 problem->fastest != NULL ? time / problem->fastest->time : 0);
}

static bool write_table(FILE *file, const report_problem *problem) {
    static const char *const statuses[] = {"pass", "unchecked", "fail"};
    const size_t count = problem->runs.count;
    const report_run **runs = (const report_run **)bench_allocate(count * sizeof(report_run *));
    BENCH_TRY(runs != NULL);
    for (size_t index = 0; index < count; index++) {
        runs[index] = problem->runs.records[index];
    }
    qsort((void *)runs, count, sizeof(report_run *), compare_runs);
    fputs("<table><tr><th>instance</th><th>status</th><th>split</th><th>&#181;s</th>"
          "<th>&#215; floor</th><th>&#215; fastest</th></tr>\n",
          file);
    for (int peer = 0; problem->peers != NULL && peer < REPORT_PEER_COUNT; peer++) {
        if (problem->peers->times[peer] > 0) {
            report_print(file, "<tr class='peer'><td>%s</td><td>peer</td><td></td>",
                         report_peer_names[peer]);
            write_times(file, problem, problem->peers->times[peer]);
        }
    }
    for (size_t index = 0; index < count; index++) {
        const report_run *run = runs[index];
        const bool is_chosen = run == problem->chosen;
        report_print(file, "<tr class='%s'><td><code>%s</code>%s</td><td class='%s'>%s</td>",
                     is_chosen ? "choice" : "", run->instance->name, is_chosen ? " (chosen)" : "",
                     run->status == REPORT_FAIL ? "bad" : "", statuses[run->status]);
        fprintf(file, run->split > 0 ? "<td>%.0f</td>" : "<td></td>", run->split);
        write_times(file, problem, run->time);
    }
    fputs("</table>", file);
    free((void *)runs);
    return true;
}

bool report_write_group(FILE *file, const bench_report *report, const report_group *group) {
    const report_axis axis = find_axis(group);
    report_print(file, "<h3>%s</h3>\n<div class='wide'>", bench_name_of(&report->groups, group));
    write_heading(file, &axis);
    for (const report_problem *problem = group->first; problem != NULL; problem = problem->next) {
        fputs("<details>", file);
        write_summary(file, &axis, problem);
        BENCH_TRY(write_table(file, problem));
        fputs("</details>\n", file);
    }
    fputs("</div>\n", file);
    return true;
}
