/* Failing with a message, and reading the caller's size-prefixed structs. */
#ifndef KILN_CORE_ERROR_H
#define KILN_CORE_ERROR_H

#include <kiln/status.h>
#include <stddef.h>

#define KILN_MESSAGE_BYTES 512

/* Sets the text of kiln_last_error(). */
void kiln_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define kiln_fail(status, ...) (kiln_set_error(__VA_ARGS__), (status))
#define kiln_invalid(...) kiln_fail(KILN_INVALID_ARGUMENT, __VA_ARGS__)

/* Returns from the calling function unless `call` succeeds. */
#define KILN_TRY(call)                                                                             \
    do {                                                                                           \
        const kiln_status tried = (call);                                                          \
        if (tried != KILN_OK) {                                                                    \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

/* The size of a struct whose last field was `field`. Pass the last field of the struct's first
 * release as `least_bytes` below, and leave it when the struct grows. */
#define KILN_SIZE_THROUGH(type, field)                                                             \
    (offsetof(type, field) + sizeof(__typeof__(((type *)0)->field)))

/* Copies the caller's struct into `known`. Fields that the caller is too old to have become zero;
 * fields that this library is too old to have must be zero. */
kiln_status kiln_read_struct(const char *name, const void *given, size_t least_bytes, void *known,
                             size_t known_bytes);

/* Fills as much of the caller's struct as both sides know, and keeps its size. */
kiln_status kiln_write_struct(const char *name, void *given, size_t least_bytes, const void *known,
                              size_t known_bytes);

#endif
