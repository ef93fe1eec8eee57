#include "bench/report/report.h"

#include <math.h>
#include <string.h>

bench_report bench_start_report(void) {
    return (bench_report){
        .instances.record_bytes = sizeof(report_instance),
        .problems.record_bytes = sizeof(report_problem),
        .peers.record_bytes = sizeof(report_peers),
        .groups.record_bytes = sizeof(report_group),
    };
}

void bench_free_report(bench_report *report) {
    for (size_t index = 0; index < report->problems.count; index++) {
        report_problem *problem = report->problems.records[index];
        bench_free_names(&problem->runs);
    }
    bench_names *const all[] = {&report->texts,     &report->devices,  &report->peer_devices,
                                &report->instances, &report->problems, &report->peers,
                                &report->groups};
    for (size_t index = 0; index < sizeof all / sizeof *all; index++) {
        bench_free_names(all[index]);
    }
}

double report_mean_value(report_mean mean) {
    return mean.count > 0 ? exp(mean.log_sum / (double)mean.count) : 0;
}

bool report_is_timed(const report_run *run) {
    return run != NULL && run->status != REPORT_FAIL && run->time > 0;
}

static void add_ratio(report_mean *mean, double numerator, double denominator) {
    if (numerator > 0 && denominator > 0) {
        mean->log_sum += log(numerator / denominator);
        mean->count++;
    }
}

/* A choice that ran alone says nothing about choosing. */
static void add_problem(report_means *means, const report_problem *problem) {
    add_ratio(&means->speed_up, problem->speed_up, 1);
    add_ratio(&means->over_floor, problem->time, problem->floor);
    if (problem->fastest != NULL && problem->runs.count > 1) {
        add_ratio(&means->over_fastest, problem->time, problem->fastest->time);
    }
}

static void rank_runs(bench_report *report, report_problem *problem) {
    for (size_t index = 0; index < problem->runs.count; index++) {
        const report_run *run = problem->runs.records[index];
        report->runs_by_status[run->status]++;
        run->instance->failed_runs += run->status == REPORT_FAIL;
        if (report_is_timed(run) &&
            (problem->fastest == NULL || run->time < problem->fastest->time)) {
            problem->fastest = run;
        }
    }
    for (size_t index = 0; problem->fastest != NULL && index < problem->runs.count; index++) {
        const report_run *run = problem->runs.records[index];
        report_instance *instance = run->instance;
        if (report_is_timed(run)) {
            const double ratio = run->time / problem->fastest->time;
            instance->wins += ratio == 1;
            if (instance->timed_runs++ == 0 || ratio < instance->nearest) {
                instance->nearest = ratio;
                instance->nearest_problem = problem;
            }
        }
    }
    problem->time = report_is_timed(problem->chosen) ? problem->chosen->time : 0;
}

/* Peers that name another device are no yardstick. Those that name none are taken on trust. */
static void match_peers(const bench_report *report, report_problem *problem) {
    const report_peers *peers = report_find_peers(report, problem->device, problem->line);
    peers = peers != NULL ? peers : report_find_peers(report, "", problem->line);
    double best = 0;
    for (int peer = 0; peers != NULL && peer < REPORT_PEER_COUNT; peer++) {
        if (peers->times[peer] > 0 && (best == 0 || peers->times[peer] < best)) {
            best = peers->times[peer];
            problem->best_peer = peer;
        }
    }
    problem->peers = peers;
    problem->speed_up = problem->time > 0 ? best / problem->time : 0;
}

static bool join_group(bench_report *report, report_problem *problem, bool is_by_operation) {
    const bool has_suite = !is_by_operation && problem->peers != NULL && *problem->peers->suite;
    const char *title = has_suite ? problem->peers->suite : problem->line;
    const int length = (int)strcspn(title, has_suite ? "" : " ");
    char name[256];
    if (report->devices.count > 1) {
        snprintf(name, sizeof name, "%.*s on %s", length, title, problem->device);
    } else {
        snprintf(name, sizeof name, "%.*s", length, title);
    }
    report_group *group = bench_add_name(&report->groups, name);
    BENCH_TRY(group != NULL);
    *(group->last != NULL ? &group->last->next : &group->first) = problem;
    group->last = problem;
    add_problem(&group->means, problem);
    return true;
}

bool report_analyse(bench_report *report, bool groups_by_operation) {
    for (size_t index = 0; index < report->problems.count; index++) {
        report_problem *problem = report->problems.records[index];
        rank_runs(report, problem);
        match_peers(report, problem);
        add_problem(&report->means, problem);
        BENCH_TRY(join_group(report, problem, groups_by_operation));
    }
    return true;
}
