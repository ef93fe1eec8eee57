#include "bench/commands/commands.h"
#include "bench/sweep/settings.h"

#include <malloc.h>
#include <stdio.h>
#include <strings.h>

static const struct {
    const char *name;
    bench_exit (*run)(bench_flags *flags);
    const char *usage;
} commands[] = {
    {"suite", bench_command_suite, "FILE... [RUN-FLAGS]   sweep each line; - is standard input"},
    {"tune", bench_command_tune,
     "SUITE... --output FILE [--shard I/N] [--retune] [--timeout SECONDS] [RUN-FLAGS]\n"
     "                                        record the fastest passing instances"},
    {"merge", bench_command_merge, "FILE... --output FILE merge tuning files"},
    {"plan-time", bench_command_plan_time, "SUITE...          time the making of plans"},
    {"fit", bench_command_fit,
     "CSV... [--only GLOB] [--cross-validate] [--chip CHIP]\n"
     "                                       refit the cost models to a sweep's times"},
    {"list", bench_command_list, "[OPERATION]            instance names, one a line"},
    {"import", bench_command_import,
     "FILE...              problem lines for MIOpenDriver and ckProfiler commands"},
    {"report", bench_command_report,
     "CSV... [--output FILE] [--format html|svg|markdown] [--by suite|operation]\n"
     "                                       a page of results, or its summary as a chart or "
     "tables"},
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

/* Such as "x -> y [indices]". */
static void print_operands(FILE *file, const kiln_operation *operation) {
    const kiln_operand_field *field = kiln_operand_field_at(operation, 0);
    bool has_arrow = false;
    for (size_t index = 0; field != NULL; field = kiln_operand_field_at(operation, ++index)) {
        fprintf(file, field->is_optional ? "%s [%s]" : "%s %s",
                field->is_output && !has_arrow ? " ->" : "", field->name);
        has_arrow |= field->is_output;
    }
}

static void print_help(FILE *file) {
    fprintf(file,
            "kiln-bench OPERATION PROBLEM-FLAGS [RUN-FLAGS]   sweep the instances on a problem\n");
    for (int index = 0; index < COMMAND_COUNT; index++) {
        fprintf(file, "kiln-bench %s %s\n", commands[index].name, commands[index].usage);
    }
    fprintf(file,
            "\nProblem flags:\n"
            "  --dtype f16|bf16|f32|f64 (f32)   --shape N,C,... (in logical order)\n"
            "  --layout nc|ncw|nwc|nchw|nhwc|ncdhw|ndhwc|channels-first|channels-last (row-major)\n"
            "  --type NAME=DTYPE   --strides NAME=S,S,...   (for one operand)\n");
    for (const bench_operation *const *operation = bench_operations; *operation; operation++) {
        fprintf(file, "\n  %-16s", (*operation)->verb);
        print_operands(file, (*operation)->instances());
        fprintf(file, "\n%s", (*operation)->help);
    }
    fprintf(
        file,
        "\nRun flags:\n%s\nExit status: 0 if all that ran passed, 1 on a mismatch or if nothing "
        "ran,\n2 for a wrong call or an invalid problem.\n",
        bench_settings_help);
}

int main(int argc, char **argv) {
    /* Keep freed memory for the next problem: faulting gigabytes in anew takes longer than the
     * sweep. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);

    bench_flags flags;
    if (!bench_flags_from_arguments(&flags, argc - 1, argv + 1)) {
        return bench_complain(BENCH_WRONG_CALL);
    }
    if (flags.count == 0 || bench_has_flag(&flags, "--help") || bench_has_flag(&flags, "-h")) {
        print_help(flags.count == 0 ? stderr : stdout);
        return flags.count == 0 ? BENCH_WRONG_CALL : BENCH_PASSED;
    }
    for (int index = 0; index < COMMAND_COUNT; index++) {
        if (strcasecmp(flags.words[0], commands[index].name) == 0) {
            flags.is_taken[0] = true;
            return commands[index].run(&flags);
        }
    }
    return bench_command_problem(&flags);
}
