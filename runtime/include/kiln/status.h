/* How calls report failure. The library never aborts, exits or prints. */
#ifndef KILN_STATUS_H
#define KILN_STATUS_H

#ifdef __cplusplus
#define KILN_API extern "C" __attribute__((visibility("default")))
#else
#define KILN_API extern __attribute__((visibility("default")))
#endif

typedef enum kiln_status {
    KILN_OK = 0,
    KILN_INVALID_ARGUMENT = 1, /* the problem or the call is wrong; nothing was written */
    KILN_UNSUPPORTED = 2,      /* the problem is valid, but the instance or build cannot run it */
    KILN_NO_DEVICE = 3,
    KILN_OUT_OF_MEMORY = 4,
    KILN_DEVICE_ERROR = 5
} kiln_status;

/* A short phrase for a status, such as "invalid argument". */
KILN_API const char *kiln_status_name(kiln_status status);

/* Why this thread's latest failed call failed, naming the field and value at fault. The text stays
 * until another call fails on the same thread. */
KILN_API const char *kiln_last_error(void);

#endif
