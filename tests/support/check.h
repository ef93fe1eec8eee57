/* Assertions, and sweeps from problem lines. A failed check is reported and the test goes on. */
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

#include "bench/elements.h"
#include "bench/sweep/suite.h"
#include "bench/sweep/sweep.h"
#include "bench/sweep/verify.h"

enum { TEST_SKIPPED = 77 };

#define CHECK(condition) check_that((condition), __FILE__, __LINE__, "%s", #condition)
#define CHECK_THAT(condition, ...) check_that((condition), __FILE__, __LINE__, __VA_ARGS__)
#define CHECK_OK(call) CHECK_THAT((call) == KILN_OK, "%s: %s", #call, kiln_last_error())

/* The call gives `status`, with a message that contains `words`. */
#define CHECK_FAILS(call, status, words)                                                           \
    CHECK_THAT((call) == (status) && strstr(kiln_last_error(), words) != NULL,                     \
               "%s should give %s with '%s', but the last error is: %s", #call, #status, words,    \
               kiln_last_error())

bool check_that(bool holds, const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* For main to return. A test that checked nothing fails. */
int test_status(void);

bool is_host_platform(void);

/* Every applicable instance passes on this line, which may have run flags. `hooks` may be NULL. */
void check_line(const bench_hooks *hooks, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The same where the reference's result is not the only one allowed: the hooks do the judging. */
void run_line(const bench_hooks *hooks, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The line is refused as invalid, with a message that contains `words`. */
void check_line_is_invalid(const char *words, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For hooks: an operand's dense host tensor, and its elements by logical, row-major position. */
const kiln_tensor *trial_tensor(const bench_trial *trial, const char *name);
double trial_get(const bench_trial *trial, const char *name, int64_t position);
void trial_set(bench_trial *trial, const char *name, int64_t position, double value);

/* A seeded sequence. Bounds are inclusive. */
typedef struct test_random {
    uint64_t seed, drawn;
} test_random;

int64_t random_between(test_random *random, int64_t least, int64_t most);

/* Appends to a problem line of BENCH_LINE_BYTES. */
void append(char *line, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Appends " FLAG" and the values between commas. FLAG ends in a space or in "=". */
void append_list(char *line, const char *flag, const int64_t *values, int count);

/* Appends --reduce-dims with at least one of the axes. */
void append_reduced_axes(char *line, test_random *random, int rank);

/* Appends " --strides NAME=..." with axes in random order, some with gaps and some reversed. */
void append_random_strides(char *line, test_random *random, const char *name,
                           const int64_t *lengths, int rank);

#endif
