#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Far more than any struct will need: a larger `size` was never initialised. */
enum { MOST_STRUCT_BYTES = 1 << 16 };

static _Thread_local char last_error[KILN_MESSAGE_BYTES];

const char *kiln_last_error(void) {
    return last_error;
}

const char *kiln_status_name(kiln_status status) {
    switch (status) {
    case KILN_OK:
        return "ok";
    case KILN_INVALID_ARGUMENT:
        return "invalid argument";
    case KILN_UNSUPPORTED:
        return "unsupported";
    case KILN_NO_DEVICE:
        return "no device";
    case KILN_OUT_OF_MEMORY:
        return "out of memory";
    case KILN_DEVICE_ERROR:
        return "device error";
    }
    return "unknown status";
}

void kiln_set_error(const char *format, ...) {
    char message[KILN_MESSAGE_BYTES]; /* the arguments may quote last_error */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, sizeof message);
}

static kiln_status read_size(const char *name, const void *given, size_t least_bytes,
                             size_t *bytes) {
    if (given == NULL) {
        return kiln_invalid("%s is NULL", name);
    }
    memcpy(bytes, given, sizeof *bytes);
    if (*bytes < least_bytes || *bytes > MOST_STRUCT_BYTES) {
        return kiln_invalid("%s.size is %zu; set it to the struct's sizeof", name, *bytes);
    }
    return KILN_OK;
}

kiln_status kiln_read_struct(const char *name, const void *given, size_t least_bytes, void *known,
                             size_t known_bytes) {
    size_t bytes = 0;
    KILN_TRY(read_size(name, given, least_bytes, &bytes));
    for (size_t at = known_bytes; at < bytes; at++) {
        if (((const char *)given)[at] != 0) {
            return kiln_fail(KILN_UNSUPPORTED,
                             "%s sets a field at byte %zu, which needs a later release of Kiln",
                             name, at);
        }
    }
    memset(known, 0, known_bytes);
    memcpy(known, given, bytes < known_bytes ? bytes : known_bytes);
    return KILN_OK;
}

kiln_status kiln_write_struct(const char *name, void *given, size_t least_bytes, const void *known,
                              size_t known_bytes) {
    size_t bytes = 0;
    KILN_TRY(read_size(name, given, least_bytes, &bytes));
    memset(given, 0, bytes);
    memcpy(given, known, bytes < known_bytes ? bytes : known_bytes);
    memcpy(given, &bytes, sizeof bytes);
    return KILN_OK;
}
