/* Each entry of the last release's tuning file still has its problem's key. In a build for sm_90, a
 * plan for an H100 also follows it. */
#include "bench/sweep/chip.h"
#include "bench/tune/store.h"
#include "tests/support/check.h"

#include <kiln/measure.h>

enum { ENTRIES = 170 };

static const char h100[] = "sm_90:132:32:2048:1980:232448:233472:52428800:85e9:3.35e12";

static double as_it_is(void *context, const kiln_coefficient *coefficient) {
    (void)context;
    return coefficient->value;
}

static void check_entry(const kiln_tunings *tunings, kiln_tuning_entry entry, bool is_followed) {
    const bench_settings settings = bench_default_settings();
    const kiln_plan_options options = {.size = sizeof options, .tunings = tunings};
    kiln_plan_info info = {.size = sizeof info};
    kiln_plan *plan = NULL;
    bench_job job;
    if (CHECK_THAT(bench_parse_job(&job, entry.problem, &settings) &&
                       bench_ok(job.problem.operation->plan(&job.problem, &options, &plan)),
                   "%s: %s", entry.problem, bench_message())) {
        CHECK_OK(kiln_plan_get_info(plan, &info));
        CHECK_THAT(info.problem_key == entry.problem_key, "%s has a new key", entry.problem);
        CHECK_THAT(!is_followed || (strcmp(info.instance, entry.instance) == 0 &&
                                    strstr(info.reason, "winner in tests/released") != NULL),
                   "%s takes %s, because %s", entry.problem, info.instance, info.reason);
    }
    kiln_plan_destroy(plan);
}

int main(void) {
    kiln_tunings *tunings = NULL;
    kiln_device_info device = {.size = sizeof device};
    CHECK_OK(kiln_tunings_load("tests/released/h100.txt", &tunings));
    CHECK(kiln_tunings_count(tunings) == ENTRIES);
    CHECK_OK(kiln_device_get_info(&device));
    const bool is_sm_90 = strcmp(device.target, "sm_90") == 0;
    if (is_sm_90 && CHECK(bench_parse_chip(h100, &device))) {
        snprintf(device.name, sizeof device.name, "NVIDIA H100 80GB HBM3");
        CHECK_OK(kiln_measure_suppose(&device, as_it_is, NULL));
    }
    for (size_t index = 0; index < kiln_tunings_count(tunings); index++) {
        check_entry(tunings, bench_tuning_at(tunings, index), is_sm_90);
    }
    kiln_tunings_destroy(tunings);
    return test_status();
}
