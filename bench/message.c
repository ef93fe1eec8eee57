#include "bench/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char latest[BENCH_MESSAGE_BYTES];

void bench_set_message(const char *format, ...) {
    char message[BENCH_MESSAGE_BYTES]; /* the arguments may quote the latest one */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(latest, message, sizeof latest);
}

const char *bench_message(void) {
    return latest;
}

bool bench_ok(kiln_status status) {
    return status == KILN_OK || bench_fail("%s", kiln_last_error());
}

void *bench_allocate(size_t bytes) {
    void *memory = malloc(bytes > 0 ? bytes : 1);
    if (memory == NULL) {
        bench_set_message("no host memory for %zu bytes", bytes);
    }
    return memory;
}
