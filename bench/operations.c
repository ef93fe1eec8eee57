/* The operations that the bench knows. The build lists them in BENCH_EACH_OPERATION, and a file in
 * operations/ defines each. */
#include "bench/problem.h"

#define OPERATION(name) extern const bench_operation bench_##name;
BENCH_EACH_OPERATION
#undef OPERATION

#define OPERATION(name) &bench_##name,
const bench_operation *const bench_operations[] = {BENCH_EACH_OPERATION NULL};
