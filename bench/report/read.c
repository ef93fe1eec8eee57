#include "bench/files/lines.h"
#include "bench/report/csv.h"
#include "bench/report/report.h"

#include <string.h>
#include <strings.h>

typedef enum column {
    PROBLEM,
    INSTANCE,
    CHOSEN,
    STATUS,
    TIME,
    FLOOR,
    GBPS,
    TFLOPS,
    SPLIT,
    DEVICE,
    CHIP,
    SUITE,
    FIRST_PEER,
    COLUMN_COUNT = FIRST_PEER + REPORT_PEER_COUNT
} column;

static const char *const column_names[COLUMN_COUNT] = {
    "problem", "instance", "chosen", "status", "time_us",  "floor_us", "gbps",       "tflops",
    "split_k", "device",   "chip",   "suite",  "cudnn_us", "eager_us", "compile_us",
};

const char *const report_peer_names[REPORT_PEER_COUNT] = {"cuDNN", "PyTorch eager",
                                                          "torch.compile"};

typedef struct reader {
    bench_report *report;
    report_csv csv;
    int width;                   /* of the header, or 0 before it */
    int positions[COLUMN_COUNT]; /* -1 for a column that it lacks */
    bool is_of_peers;
} reader;

typedef struct key {
    char text[2 * REPORT_ROW_BYTES];
} key;

/* No cell holds a line end. */
static const char *join(key *joined, const char *first, const char *second) {
    snprintf(joined->text, sizeof joined->text, "%s\n%s", first, second);
    return joined->text;
}

static int find_cell(const report_csv *csv, const char *text, int from) {
    for (int index = from; index < csv->count; index++) {
        if (strcasecmp(csv->cells[index], text) == 0) {
            return index;
        }
    }
    return -1;
}

static bool is_header(const report_csv *csv) {
    return csv->count > 1 && find_cell(csv, column_names[PROBLEM], 0) >= 0;
}

static bool read_header(reader *in) {
    bool has_peer = false;
    for (int index = 0; index < COLUMN_COUNT; index++) {
        in->positions[index] = find_cell(&in->csv, column_names[index], 0);
        if (find_cell(&in->csv, column_names[index], in->positions[index] + 1) >= 0) {
            return bench_fail("the header has the column %s twice", column_names[index]);
        }
        has_peer |= index >= FIRST_PEER && in->positions[index] >= 0;
    }
    in->width = in->csv.count;
    in->csv.separator = in->csv.last_separator;
    in->is_of_peers = has_peer && in->positions[INSTANCE] < 0;
    for (int index = INSTANCE; index <= TIME && !in->is_of_peers; index++) {
        BENCH_TRY(in->positions[index] >= 0 ||
                  bench_fail("the header has no column %s, as kiln-bench --csv writes, and no "
                             "cudnn_us, eager_us or compile_us, as the peers have",
                             column_names[index]));
    }
    return true;
}

static const char *cell(const reader *in, column wanted) {
    const int position = in->positions[wanted];
    return position >= 0 && position < in->csv.count ? in->csv.cells[position] : "";
}

static bool get_number(reader *in, column wanted, double *value) {
    return report_parse_number(&in->csv, column_names[wanted], cell(in, wanted), value);
}

static bool keep(bench_names *texts, const char *text, const char **kept) {
    *kept = bench_add_name(texts, text); /* with no record, that is the name */
    return *kept != NULL;
}

const report_peers *report_find_peers(const bench_report *report, const char *device,
                                      const char *line) {
    key joined;
    return bench_find_name(&report->peers, join(&joined, device, line));
}

static bool read_peers(reader *in) {
    bench_report *report = in->report;
    key joined;
    report_peers *peers =
        bench_add_name(&report->peers, join(&joined, cell(in, DEVICE), cell(in, PROBLEM)));
    BENCH_TRY(peers != NULL && bench_add_name(&report->peer_devices, cell(in, DEVICE)) != NULL);
    BENCH_TRY(peers->suite != NULL || keep(&report->texts, cell(in, SUITE), &peers->suite));
    for (int peer = 0; peer < REPORT_PEER_COUNT; peer++) {
        double time = 0;
        BENCH_TRY(get_number(in, (column)(FIRST_PEER + peer), &time));
        peers->times[peer] = peers->times[peer] > 0 ? peers->times[peer] : time;
    }
    return true;
}

static bool read_problem(reader *in, double time, report_problem **found) {
    bench_report *report = in->report;
    key joined;
    double floor = 0;
    double gbps = 0;
    double tflops = 0;
    BENCH_TRY(get_number(in, FLOOR, &floor) && get_number(in, GBPS, &gbps) &&
              get_number(in, TFLOPS, &tflops));
    report_problem *problem =
        bench_add_name(&report->problems, join(&joined, cell(in, DEVICE), cell(in, PROBLEM)));
    BENCH_TRY(problem != NULL && keep(&report->texts, cell(in, PROBLEM), &problem->line) &&
              keep(&report->devices, cell(in, DEVICE), &problem->device));
    BENCH_TRY(*cell(in, CHIP) == '\0' || keep(&report->texts, cell(in, CHIP), &report->chip));
    problem->runs.record_bytes = sizeof(report_run);
    problem->floor = problem->floor > 0 ? problem->floor : floor;
    if (problem->bytes == 0) {
        problem->bytes = gbps * time * 1e3;
        problem->flops = tflops * time * 1e6;
    }
    *found = problem;
    return true;
}

/* A repeated run counts by its first time, and by its worst news. */
static void merge_run(report_run *run, report_run row) {
    if (run->instance == NULL) {
        *run = row;
    }
    run->time = run->time > 0 ? run->time : row.time;
    if (run->status != REPORT_FAIL && row.status != REPORT_UNCHECKED) {
        run->status = row.status;
    }
}

static bool read_run(reader *in) {
    report_run row = {0};
    report_problem *problem = NULL;
    int status = 0;
    int chosen = 0;
    BENCH_TRY(*cell(in, INSTANCE) != '\0' || bench_fail("instance is empty"));
    BENCH_TRY(
        bench_parse_choice("status", cell(in, STATUS), "pass|unchecked|fail|unsupported", &status));
    BENCH_TRY(bench_parse_choice("chosen", cell(in, CHOSEN), "0|1|false|true|0.0|1.0", &chosen) ||
              bench_fail("chosen is '%.40s'; use 0 or 1", cell(in, CHOSEN)));
    BENCH_TRY(get_number(in, TIME, &row.time) && get_number(in, SPLIT, &row.split));
    BENCH_TRY(read_problem(in, row.time, &problem));
    row.status = (report_status)status;
    row.instance = bench_add_name(&in->report->instances, cell(in, INSTANCE));
    BENCH_TRY(row.instance != NULL);
    row.instance->name = bench_name_of(&in->report->instances, row.instance);
    if (row.status == REPORT_UNSUPPORTED) {
        return true;
    }
    char split[32];
    key joined;
    snprintf(split, sizeof split, "%.0f", row.split);
    report_run *run = bench_add_name(&problem->runs, join(&joined, row.instance->name, split));
    BENCH_TRY(run != NULL);
    merge_run(run, row);
    problem->chosen = problem->chosen == NULL && chosen % 2 == 1 ? run : problem->chosen;
    return true;
}

/* Rows above the first header are titles. A later header starts a file that was appended. */
static bool read_row(reader *in) {
    const report_csv *csv = &in->csv;
    if (is_header(csv)) {
        return read_header(in);
    }
    if (in->width == 0 || csv->cells[0][0] == '#') {
        return true;
    }
    int filled = csv->count;
    while (filled > in->width && csv->cells[filled - 1][0] == '\0') {
        filled--;
    }
    if (filled != in->width) {
        return bench_fail("the row has %d cell%s, but the header has %d", filled,
                          filled == 1 ? "" : "s", in->width);
    }
    BENCH_TRY(*cell(in, PROBLEM) != '\0' || bench_fail("problem is empty"));
    return in->is_of_peers ? read_peers(in) : read_run(in);
}

static bool read_file(bench_report *report, FILE *file, const char *path) {
    reader in = {.report = report, .csv.file = file};
    bool succeeded = true;
    while (succeeded && report_next_row(&in.csv)) {
        succeeded = read_row(&in);
    }
    if (!succeeded || in.csv.is_broken) {
        return bench_fail("%s:%ld: %s", path, in.csv.line, bench_message());
    }
    return in.width > 0 ||
           bench_fail("%s:1: there is no header with the column problem; give a file from "
                      "kiln-bench --csv or from python3 -m bench.peers measure",
                      path);
}

bool report_read_files(bench_report *report, const char *const *paths) {
    for (; *paths != NULL; paths++) {
        bench_lines lines;
        const bool succeeded = (bench_open_lines(&lines, *paths, REPORT_MOST_BYTES) ||
                                bench_fail("%s: %s", *paths, bench_message())) &&
                               read_file(report, lines.file, *paths);
        bench_close_lines(&lines);
        BENCH_TRY(succeeded);
    }
    return report->problems.count > 0 ||
           bench_fail("no file has results of Kiln's; make one with kiln-bench suite --csv");
}
