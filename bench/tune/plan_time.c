/* kiln-bench plan-time SUITE...: how long a plan takes to make, as tuning files grow. */
#include "bench/commands.h"
#include "bench/generate.h"
#include "bench/suite.h"

#include <inttypes.h>
#include <kiln/tunings.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BATCHES = 9, BATCH_PLANS = 100, FILE_SIZES = 4 };

static const size_t entry_counts[FILE_SIZES] = {0, 1000, 10000, 100000};

/* Entries for other problems, so that each plan searches the file and then the cost model too. */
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

static bool time_suite(const bench_suite *suite, size_t entries) {
    const bench_settings settings = bench_default_settings();
    kiln_tunings *tunings = NULL;
    BENCH_TRY(make_tunings(entries, &tunings));
    double total = 0;
    double worst = 0;
    size_t done = 0;
    const char *slowest = "";
    for (; done < suite->count; done++) {
        bench_job job;
        double microseconds = 0;
        if (!bench_parse_job(&job, suite->lines[done].text, &settings) ||
            !time_plans(&job, tunings, &microseconds)) {
            bench_set_message("%s:%ld: %s", suite->lines[done].path, suite->lines[done].number,
                              bench_message());
            break;
        }
        total += microseconds;
        slowest = microseconds > worst ? suite->lines[done].text : slowest;
        worst = fmax(worst, microseconds);
    }
    kiln_tunings_destroy(tunings);
    BENCH_TRY(done == suite->count);
    printf("%7zu entries: mean %.2f us, slowest %.2f us (%s)\n", entries, total / (double)done,
           worst, slowest);
    return true;
}

bench_exit bench_command_plan_time(bench_flags *flags) {
    const char *paths[BENCH_MOST_WORDS + 1];
    if (!bench_take_files(flags, NULL, paths)) {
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
