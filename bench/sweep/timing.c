#include "bench/sweep/timing.h"

#include "bench/names.h"
#include "bench/sweep/suite.h"

#include <kiln/measure.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A graph lasts at least GRAPH, so that the gap between replays is lost in it, and all replays
 * about TOTAL. A call that takes over SLOW is timed alone: the caches make no difference to it. */
static const double GRAPH_MICROSECONDS = 1000;
static const double TOTAL_MICROSECONDS = 8000;
static const double SLOW_MICROSECONDS = 3000;
enum { LEAST_REPLAYS = 3, MOST_REPLAYS = 9, REST_MICROSECONDS = 12000 };

/* A neighbour stays for the making of the graph, START and then CAPTURE a call, and for PATIENCE
 * times as long as the calls should take on the units that it leaves them. */
static const double START_MICROSECONDS = 40000;
static const double CAPTURE_MICROSECONDS = 50;
static const double PATIENCE = 5;

typedef struct series {
    const bench_trial *trial;
    const kiln_plan *plan;
    int64_t calls;
    double alone_microseconds; /* of a call. If not 0, the series runs beside the neighbour. */
} series;

static kiln_status enqueue_series(void *context, kiln_stream stream) {
    const series *own = context;
    kiln_status status = KILN_OK;
    for (int64_t call = 0; call < own->calls && status == KILN_OK; call++) {
        status = bench_trial_enqueue(own->trial, own->plan, call % own->trial->sets, stream);
    }
    return status;
}

static bool replay_series(series *own, int replays, double *times) {
    const int32_t units = (int32_t)own->trial->settings->beside_units;
    if (units == 0 || own->alone_microseconds == 0) {
        return bench_ok(kiln_measure_time(enqueue_series, own, replays, times));
    }
    const kiln_device_info *device = &own->trial->device;
    const double share = (double)(device->compute_units - units) / device->compute_units;
    const double call = CAPTURE_MICROSECONDS + PATIENCE * replays * own->alone_microseconds / share;
    const double patience = fmin(START_MICROSECONDS + call * (double)own->calls, 60e6);
    return bench_ok(kiln_measure_time_beside(units, patience, enqueue_series, own, replays, times));
}

bool bench_replay_once(const bench_trial *trial, const kiln_plan *plan, double *microseconds) {
    series own = {trial, plan, 1, *microseconds};
    return replay_series(&own, 1, microseconds);
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median time of a call. One more replay goes first, to warm up. */
static bool time_series(series *own, int replays, double *microseconds) {
    double times[MOST_REPLAYS + 1];
    BENCH_TRY(replay_series(own, replays + 1, times));
    qsort(times + 1, (size_t)replays, sizeof *times, compare_times);
    *microseconds = times[1 + replays / 2] / (double)own->calls;
    return true;
}

/* Matrix work runs into a GPU's power limit within milliseconds. Without a rest, each instance of a
 * sweep would start at a lower clock than the one before it. */
static void rest(const bench_trial *trial) {
    if (trial->problem->flops > 0 && strcmp(trial->device.platform, "host") != 0) {
        nanosleep(&(struct timespec){.tv_nsec = REST_MICROSECONDS * 1000L}, NULL);
    }
}

bool bench_time(bench_trial *trial, const kiln_plan *plan, double *microseconds) {
    series own = {trial, plan, 1, 0};
    BENCH_TRY(bench_trial_fit_workspace(trial, plan));
    rest(trial);
    BENCH_TRY(time_series(&own, 1, microseconds));
    own.alone_microseconds = *microseconds;
    if (*microseconds > SLOW_MICROSECONDS) {
        return trial->settings->beside_units == 0 || time_series(&own, 1, microseconds);
    }
    const double round = fmax(*microseconds, 1) * (double)trial->sets;
    const double rounds = ceil(GRAPH_MICROSECONDS / round);
    const int replays =
        (int)fmin(fmax(TOTAL_MICROSECONDS / (rounds * round), LEAST_REPLAYS), MOST_REPLAYS);
    /* Only a call a hundred times slower than memory is cut short of a whole round. */
    own.calls = (int64_t)fmin(rounds * (double)trial->sets, 2 * TOTAL_MICROSECONDS / *microseconds);
    /* The first graph of its size may wait for an idle device while the driver finds room for it.
     */
    BENCH_TRY(trial->settings->beside_units == 0 ||
              bench_ok(kiln_measure_time(enqueue_series, &own, 1, microseconds)));
    return time_series(&own, replays | 1, microseconds);
}

/* A filtered build may lack the instances for this. Its floors are then those of memory alone. */
static bool measure_flops_rate(const char *peak_problem, double *flops_per_second) {
    bench_settings settings = bench_default_settings();
    settings.verifies = false;
    bench_job job;
    BENCH_TRY(bench_parse_job(&job, peak_problem, &settings));

    kiln_plan *plan = NULL;
    bench_trial trial;
    double microseconds = 0;
    const kiln_status status = job.problem.operation->plan(&job.problem, NULL, &plan);
    if (status == KILN_UNSUPPORTED) {
        *flops_per_second = INFINITY;
        return true;
    }
    BENCH_TRY(bench_ok(status));
    const bool succeeded = bench_trial_open(&trial, &job.problem, &settings) &&
                           bench_trial_prepare(&trial) && bench_time(&trial, plan, &microseconds);
    bench_trial_close(&trial);
    kiln_plan_destroy(plan);
    *flops_per_second = succeeded ? job.problem.flops * 1e6 / microseconds : 0;
    return succeeded;
}

bool bench_floor(const bench_problem *problem, double *microseconds) {
    static double bytes_per_second;
    static bench_names flops_per_second = {.record_bytes = sizeof(double)}; /* by peak problem */
    BENCH_TRY(bytes_per_second > 0 || bench_ok(kiln_measure_bandwidth(&bytes_per_second)));
    *microseconds = bench_least_bytes(problem) * 1e6 / bytes_per_second;

    /* The host platform would take hours over a problem that fills a GPU. */
    kiln_device_info device = {.size = sizeof device};
    BENCH_TRY(bench_ok(kiln_device_get_info(&device)));
    if (problem->flops > 0 && problem->operation->peak_problem != NULL &&
        strcmp(device.platform, "host") != 0) {
        const char *line = problem->operation->peak_problem(problem);
        double *rate = bench_add_name(&flops_per_second, line);
        BENCH_TRY(rate != NULL && (*rate > 0 || measure_flops_rate(line, rate)));
        *microseconds = fmax(*microseconds, problem->flops * 1e6 / *rate);
    }
    return true;
}
