#include "bench/commands/commands.h"
#include "bench/files/output.h"
#include "bench/report/report.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

enum { HTML, SVG, MARKDOWN };

typedef struct request {
    const char *paths[BENCH_MOST_WORDS + 1];
    const char *output; /* NULL for standard output */
    int format, is_by_operation;
} request;

static bool take_request(bench_flags *flags, request *wanted) {
    BENCH_TRY(bench_take_text(flags, "--output", &wanted->output));
    if (wanted->output != NULL && strcmp(wanted->output, "-") == 0) {
        wanted->output = NULL;
    }
    const char *suffix = wanted->output != NULL ? strrchr(wanted->output, '.') : NULL;
    wanted->format = suffix != NULL && strcasecmp(suffix, ".svg") == 0 ? SVG : HTML;
    BENCH_TRY(bench_take_choice(flags, "--format", "html|svg|markdown", &wanted->format));
    if (wanted->format == MARKDOWN && wanted->output != NULL) {
        return bench_fail("the tables are for pasting into a page, and go to standard output");
    }
    return bench_take_choice(flags, "--by", "suite|operation", &wanted->is_by_operation) &&
           bench_take_files(flags, wanted->paths);
}

static bool draw(FILE *file, const bench_report *report, int format) {
    if (format == SVG) {
        report_write_summary(file, report);
        return true;
    }
    return format == HTML ? report_write_page(file, report) : report_write_tables(file, report);
}

static bool write_output(const bench_report *report, const request *wanted) {
    if (wanted->output == NULL) {
        return draw(stdout, report, wanted->format) &&
               ((fflush(stdout) == 0 && !ferror(stdout)) ||
                bench_fail("standard output: %s", strerror(errno)));
    }
    bench_output output;
    BENCH_TRY(bench_open_output(&output, wanted->output,
                                wanted->format == SVG ? BENCH_CHART : BENCH_PAGE));
    if (!draw(output.file, report, wanted->format)) {
        bench_abandon_output(&output, false);
        return false;
    }
    return bench_finish_output(&output);
}

static bool make_report(bench_flags *flags, bench_report *report) {
    request wanted = {0};
    BENCH_TRY(take_request(flags, &wanted));
    BENCH_TRY(report_read_files(report, wanted.paths));
    BENCH_TRY(report_analyse(report, wanted.is_by_operation));
    if (wanted.format != HTML && report->means.speed_up.count == 0) {
        return bench_fail("the summary needs a line that both Kiln's choice and a peer were timed "
                          "on, on the same device; add the peers' CSV");
    }
    return write_output(report, &wanted);
}

bench_exit bench_command_report(bench_flags *flags) {
    bench_report report = bench_start_report();
    const bool succeeded = make_report(flags, &report);
    bench_free_report(&report);
    return succeeded ? BENCH_PASSED : bench_complain(BENCH_WRONG_CALL);
}
