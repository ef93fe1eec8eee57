/* The bench's functions return false on failure and leave the cause here. */
#ifndef BENCH_MESSAGE_H
#define BENCH_MESSAGE_H

#include <kiln/status.h>
#include <stdbool.h>
#include <stddef.h>

enum { BENCH_MESSAGE_BYTES = 640 };

/* The process's exit statuses. Of several, the highest counts. */
typedef enum bench_exit { BENCH_PASSED = 0, BENCH_FAILED = 1, BENCH_WRONG_CALL = 2 } bench_exit;

static inline bench_exit bench_worse(bench_exit a, bench_exit b) {
    return a > b ? a : b;
}

void bench_set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *bench_message(void);

#define bench_fail(...) (bench_set_message(__VA_ARGS__), false)

#define BENCH_TRY(succeeded)                                                                       \
    do {                                                                                           \
        if (!(succeeded)) {                                                                        \
            return false;                                                                          \
        }                                                                                          \
    } while (0)

/* Whether a call to the library succeeded. If not, its message becomes the bench's. */
bool bench_ok(kiln_status status);

/* Like malloc, but leaves a message, and never gives NULL for 0 bytes. */
void *bench_allocate(size_t bytes);

#endif
