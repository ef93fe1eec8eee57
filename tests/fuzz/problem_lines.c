/* A suite's lines, through the parser and on to a plan. */
#include "bench/files/lines.h"
#include "bench/sweep/suite.h"
#include "tests/fuzz/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    const bench_settings settings = bench_default_settings();
    bench_lines lines = {.file = open_input(data, bytes), .most_bytes = BENCH_MOST_SUITE_BYTES};
    while (lines.file != NULL && bench_next_line(&lines)) {
        bench_job job;
        kiln_plan *plan = NULL;
        if (bench_parse_job(&job, bench_strip_comment(lines.text), &settings)) {
            const kiln_plan_options options =
                bench_plan_options(&job.settings, &job.problem, NULL, job.settings.splits[0]);
            (void)job.problem.operation->plan(&job.problem, &options, &plan);
        }
        kiln_plan_destroy(plan);
    }
    bench_close_lines(&lines);
    return 0;
}
