/* kiln-bench plan-time SUITE...: how long a plan takes to make, as tuning files grow. */
#include "bench/commands/commands.h"
#include "bench/generate.h"
#include "bench/sweep/suite.h"

#include <inttypes.h>
#include <kiln/tunings.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCHES = 9, BATCH_PLANS = 100, FILE_SIZES = 4 };

static const size_t entry_counts[FILE_SIZES] = {0, 1000, 10000, 100000};

/* Entries for other problems, so that each plan searches the whole file and goes on. */
static bool make_tunings(size_t count, kiln_tunings **tunings) {
    char *text = NULL;
    size_t bytes = 0;
    FILE *file = open_memstream(&text, &bytes);
    BENCH_TRY(file != NULL || bench_fail("no memory for a tuning file"));
    fprintf(file, "kiln-tunings %d\n[a device]\n", KILN_TUNINGS_VERSION);
    for (size_t index = 0; index < count; index++) {
        fprintf(file, "%016" PRIx64 " an_instance 0 1\n", bench_random(0, index));
    }
    fclose(file);
    const bool succeeded = bench_ok(kiln_tunings_parse(text, bytes, "made-up tunings", tunings));
    free(text);
    return succeeded;
}

static double now_in_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

/* The best batch's mean, which leaves out the first plan's loading of the kernels. */
static bool time_plans(const bench_job *job, const kiln_tunings *tunings, double *microseconds) {
    kiln_plan_options options = bench_plan_options(&job->settings, &job->problem, NULL, 0);
    options.tunings = tunings;
    *microseconds = INFINITY;
    for (int batch = 0; batch < BATCHES; batch++) {
        const double start = now_in_microseconds();
        for (int turn = 0; turn < BATCH_PLANS; turn++) {
            kiln_plan *plan = NULL;
            BENCH_TRY(bench_ok(job->problem.operation->plan(&job->problem, &options, &plan)));
            kiln_plan_destroy(plan);
        }
        *microseconds = fmin(*microseconds, (now_in_microseconds() - start) / BATCH_PLANS);
    }
    return true;
}

/* The times of the lines that get their instance in one way. */
typedef struct group {
    const char *name;
    size_t count;
    double total, worst;
    const char *slowest;
} group;

enum { BY_COST_MODEL, BY_ENTRY, GROUPS };

static bool follows_an_entry(const bench_job *job) {
    const kiln_plan_options options = bench_plan_options(&job->settings, &job->problem, NULL, 0);
    kiln_plan_info info = {.size = sizeof info};
    kiln_plan *plan = NULL;
    const bool follows = job->problem.operation->plan(&job->problem, &options, &plan) == KILN_OK &&
                         kiln_plan_get_info(plan, &info) == KILN_OK &&
                         strstr(info.reason, "is the winner in") != NULL;
    kiln_plan_destroy(plan);
    return follows;
}

static bool time_line(const bench_suite_line *line, const kiln_tunings *tunings,
                      group groups[GROUPS]) {
    const bench_settings settings = bench_default_settings();
    bench_job job;
    double microseconds = 0;
    if (!bench_parse_job(&job, line->text, &settings) ||
        !time_plans(&job, tunings, &microseconds)) {
        return bench_fail("%s:%ld: %s", line->path, line->number, bench_message());
    }
    group *own = &groups[follows_an_entry(&job) ? BY_ENTRY : BY_COST_MODEL];
    own->count++;
    own->total += microseconds;
    own->slowest = microseconds >= own->worst ? line->text : own->slowest;
    own->worst = fmax(own->worst, microseconds);
    return true;
}

static bool time_suite(const bench_suite *suite, size_t entries) {
    group groups[GROUPS] = {{.name = "by the cost model"}, {.name = "by a tuning entry"}};
    kiln_tunings *tunings = NULL;
    bool succeeded = make_tunings(entries, &tunings);
    for (size_t index = 0; succeeded && index < suite->count; index++) {
        succeeded = time_line(&suite->lines[index], tunings, groups);
    }
    kiln_tunings_destroy(tunings);
    for (const group *own = groups; succeeded && own < groups + GROUPS; own++) {
        if (own->count > 0) {
            printf("%7zu entries: mean %.2f us, slowest %.2f us, of %zu %s (%s)\n", entries,
                   own->total / (double)own->count, own->worst, own->count, own->name,
                   own->slowest);
        }
    }
    return succeeded;
}

bench_exit bench_command_plan_time(bench_flags *flags) {
    const char *paths[BENCH_MOST_WORDS + 1];
    if (!bench_take_files(flags, paths)) {
        return bench_complain(BENCH_WRONG_CALL);
    }
    bench_suite suite = bench_read_suites(paths);
    bool succeeded = (suite.count > 0 && suite.unreadable == 0) || bench_fail("nothing ran");
    for (int size = 0; succeeded && size < FILE_SIZES; size++) {
        succeeded = time_suite(&suite, entry_counts[size]);
    }
    bench_free_suite(&suite);
    return succeeded ? BENCH_PASSED : bench_complain(BENCH_WRONG_CALL);
}
