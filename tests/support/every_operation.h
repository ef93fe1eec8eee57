/* For tests that cover each operation of the bench, whichever those are, from several threads. */
#ifndef TESTS_SUPPORT_EVERY_OPERATION_H
#define TESTS_SUPPORT_EVERY_OPERATION_H

#include "bench/sweep/suite.h"

enum { MOST_OPERATIONS = 16, THREADS = 8 };

int count_operations(void);

/* An ordinary f16 layer of that operation, with square channels-last images. It aborts on failure.
 */
void make_layer(bench_job *job, int operation, int batch, int channels, int side);

kiln_status plan_layer(const bench_job *job, const kiln_plan_options *options, kiln_plan **plan);

/* Calls `work` with each number below THREADS, all at once, and waits for them. */
void run_threads(void (*work)(int number));

#endif
