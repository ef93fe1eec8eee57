/* The commands of kiln-bench. Each takes the words after its own, and reports its errors. */
#ifndef BENCH_COMMANDS_H
#define BENCH_COMMANDS_H

#include "bench/flags.h"

/* Takes the operation's verb too. */
bench_exit bench_command_problem(bench_flags *flags);
bench_exit bench_command_suite(bench_flags *flags);
bench_exit bench_command_list(bench_flags *flags);

/* Prints the message, and returns `outcome`. */
bench_exit bench_complain(bench_exit outcome);

#endif
