#include "bench/sweep/results.h"

#include "bench/sweep/chip.h"

static const char *const status_names[] = {
    [BENCH_PASS] = "pass",
    [BENCH_UNCHECKED] = "unchecked",
    [BENCH_FAIL] = "fail",
    [BENCH_UNSUPPORTED] = "unsupported",
};

static double gigabytes_per_second(const bench_sweep *sweep, const bench_result *result) {
    return bench_least_bytes(sweep->problem) / result->microseconds * 1e-3;
}

static double teraflops(const bench_sweep *sweep, const bench_result *result) {
    return sweep->problem->flops / result->microseconds * 1e-6;
}

static void print_row(const bench_sweep *sweep, const bench_result *result) {
    printf("%c %-9s", result->is_chosen ? '*' : ' ', status_names[result->status]);
    if (result->microseconds > 0) {
        printf(" %11.1f %8.2f %8.4g", result->microseconds,
               result->microseconds / fmax(sweep->floor_microseconds, 1e-3),
               sweep->problem->flops > 0 ? teraflops(sweep, result)
                                         : gigabytes_per_second(sweep, result));
    } else {
        printf(" %11s %8s %8s", "-", "-", "-");
    }
    if (result->status == BENCH_PASS) {
        printf(" %9.2g", result->verdict.max_error);
    } else {
        printf(" %9s", "-");
    }
    printf(" %10zu %5d  %s\n", result->info.workspace_bytes, result->info.split, result->instance);
    if (result->status == BENCH_FAIL) {
        printf("      %s\n", result->verdict.cause);
    }
}

static void print_explanation(const bench_sweep *sweep) {
    for (size_t index = 0; index < sweep->count; index++) {
        const bench_result *result = &sweep->results[index];
        if (result->status == BENCH_UNSUPPORTED) {
            printf("  %s\n", result->verdict.cause);
        } else {
            printf("  %s applies, estimated at %.1f us\n", result->instance,
                   result->info.estimated_microseconds);
        }
    }
    kiln_plan_info choice = {.size = sizeof choice};
    if (sweep->choice != NULL && kiln_plan_get_info(sweep->choice, &choice) == KILN_OK) {
        printf("  the library chooses %s, because %s\n", choice.instance, choice.reason);
    }
}

void bench_print_table(const bench_sweep *sweep, const char *line) {
    printf("%s\n  on %s", line, sweep->device.name);
    if (sweep->settings->beside_units > 0) {
        printf(" less %d compute units", (int)sweep->settings->beside_units);
    }
    if (sweep->floor_microseconds > 0) {
        printf(", floor %.1f us", sweep->floor_microseconds);
    }
    printf("; * marks the library's choice\n");
    printf("  %-9s %11s %8s %8s %9s %10s %5s  %s\n", "status", "time us", "x floor",
           sweep->problem->flops > 0 ? "TFLOP/s" : "GB/s", "max error", "workspace", "split",
           "instance");
    for (size_t index = 0; index < sweep->count; index++) {
        if (sweep->results[index].status != BENCH_UNSUPPORTED) {
            print_row(sweep, &sweep->results[index]);
        }
    }
    if (sweep->settings->explains) {
        print_explanation(sweep);
    }
    printf("\n");
    fflush(stdout);
}

void bench_write_csv_header(FILE *file) {
    fputs("problem,instance,chosen,status,time_us,floor_us,gbps,tflops,max_error,workspace_bytes,"
          "device,split_k,error_share,estimate_us,chip\n",
          file);
}

/* A problem line starts with a verb, so no spreadsheet takes one for a formula. */
static void write_text(FILE *file, const char *text) {
    fputc('"', file);
    for (; *text != '\0'; text++) {
        fprintf(file, *text == '"' ? "\"%c" : "%c", *text);
    }
    fputc('"', file);
}

static void write_number(FILE *file, bool is_known, double value) {
    fputc(',', file);
    if (is_known) {
        fprintf(file, "%.6g", value);
    }
}

void bench_write_csv_rows(FILE *file, const bench_sweep *sweep, const char *line) {
    for (size_t index = 0; index < sweep->count; index++) {
        const bench_result *result = &sweep->results[index];
        const bool is_timed = result->microseconds > 0;
        const bool is_planned = result->plan != NULL;
        const bool is_verified = is_planned && sweep->settings->verifies;
        write_text(file, line);
        fprintf(file, ",%s,%d,%s", result->instance, result->is_chosen,
                status_names[result->status]);
        write_number(file, is_timed, result->microseconds);
        write_number(file, sweep->floor_microseconds > 0, sweep->floor_microseconds);
        write_number(file, is_timed, gigabytes_per_second(sweep, result));
        write_number(file, is_timed, teraflops(sweep, result));
        write_number(file, is_verified, result->verdict.max_error);
        fprintf(file, is_planned ? ",%zu," : ",,", result->info.workspace_bytes);
        write_text(file, sweep->device.name);
        fprintf(file, is_planned ? ",%d" : ",", result->info.split);
        write_number(file, is_verified, result->verdict.max_error_share);
        write_number(file, is_planned, result->info.estimated_microseconds);
        fputc(',', file);
        if (index == 0) {
            bench_write_chip(file, &sweep->device);
        }
        fputc('\n', file);
    }
    fflush(file);
}
