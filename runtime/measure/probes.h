/* The kernels behind <kiln/measure.h>. */
#ifndef KILN_MEASURE_PROBES_H
#define KILN_MEASURE_PROBES_H

#include "core/instance.h"

enum { KILN_PROBE_STREAM, KILN_PROBE_DIGEST, KILN_PROBE_NEIGHBOUR, KILN_PROBE_COUNT_REPLAY };
enum { KILN_PROBE_THREADS = 256, KILN_PROBE_VECTOR_BYTES = 16, KILN_PROBE_STREAM_DEPTH = 2 };

typedef struct kiln_probe_args {
    const char *source;
    void *destination;
    int64_t vectors;
} kiln_probe_args;

enum { KILN_NEIGHBOUR_THREADS = 1024, KILN_NEIGHBOUR_MOST_UNITS = 512 };

typedef enum kiln_neighbour_state {
    KILN_NEIGHBOUR_QUEUED,
    KILN_NEIGHBOUR_RESIDENT,
    KILN_NEIGHBOUR_DISMISSED, /* it stayed until the last replay had ended */
    KILN_NEIGHBOUR_GAVE_UP
} kiln_neighbour_state;

typedef struct kiln_neighbour_words {
    uint32_t ended_replays;
    uint32_t states[KILN_NEIGHBOUR_MOST_UNITS]; /* a kiln_neighbour_state for each block */
} kiln_neighbour_words;

typedef struct kiln_neighbour_args {
    kiln_neighbour_words *words;
    uint32_t replays;
    int64_t polls; /* after this many a block leaves, dismissed or not */
} kiln_neighbour_args;

#ifndef __cplusplus
extern const kiln_kernel kiln_probe_kernels[];
#endif

#endif
