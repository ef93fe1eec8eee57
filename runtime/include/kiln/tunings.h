/* Tuning files: the measured best instance for each problem and device. docs/tuning.md has the
 * format.
 *
 * A plan looks in its options' `tunings`, then in the file that the environment variable
 * KILN_TUNINGS named when the first plan was made, then in the files compiled into the library. */
#ifndef KILN_TUNINGS_H
#define KILN_TUNINGS_H

#include <kiln/plan.h>

#define KILN_TUNINGS_VERSION 1
#define KILN_MAX_TUNINGS_BYTES (64 << 20)

typedef struct kiln_tuning_entry {
    size_t size;
    uint64_t problem_key; /* as in kiln_plan_info */
    const char *device;   /* as in kiln_device_info */
    const char *instance;
    const char *problem; /* the entry's comment, for people */
    double microseconds;
    int32_t split; /* 0 leaves it to the instance */
} kiln_tuning_entry;

/* A damaged file gives KILN_INVALID_ARGUMENT, with a message that begins FILE:LINE. */
KILN_API kiln_status kiln_tunings_load(const char *path, kiln_tunings **tunings);

/* The same from memory. `name` stands for the file in messages. */
KILN_API kiln_status kiln_tunings_parse(const char *text, size_t bytes, const char *name,
                                        kiln_tunings **tunings);

/* Plans made with the tunings do not need them any more. NULL is allowed. */
KILN_API void kiln_tunings_destroy(kiln_tunings *tunings);

KILN_API size_t kiln_tunings_count(const kiln_tunings *tunings);

/* Fills `entry`, whose `size` the caller has set. Its strings last as long as `tunings`. */
KILN_API kiln_status kiln_tunings_get(const kiln_tunings *tunings, size_t index,
                                      kiln_tuning_entry *entry);

#endif
