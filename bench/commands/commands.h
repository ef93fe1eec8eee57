/* The commands of kiln-bench. Each takes the words after its own, and reports its errors. */
#ifndef BENCH_COMMANDS_COMMANDS_H
#define BENCH_COMMANDS_COMMANDS_H

#include "bench/flags.h"

/* Takes the operation's verb too. */
bench_exit bench_command_problem(bench_flags *flags);
bench_exit bench_command_suite(bench_flags *flags);
bench_exit bench_command_list(bench_flags *flags);
bench_exit bench_command_tune(bench_flags *flags);
bench_exit bench_command_merge(bench_flags *flags);
bench_exit bench_command_plan_time(bench_flags *flags);
bench_exit bench_command_fit(bench_flags *flags);
bench_exit bench_command_import(bench_flags *flags);
bench_exit bench_command_report(bench_flags *flags);

/* Takes all that is left as at least one file to read. `paths` has room for BENCH_MOST_WORDS and
 * the NULL that ends it. */
bool bench_take_files(bench_flags *flags, const char **paths);

/* Prints the message, and returns `outcome`. */
bench_exit bench_complain(bench_exit outcome);

#endif
