/* The kernels behind <kiln/measure.h>. */
#ifndef KILN_MEASURE_PROBES_H
#define KILN_MEASURE_PROBES_H

#include "core/instance.h"

enum { KILN_PROBE_STREAM, KILN_PROBE_DIGEST };
enum { KILN_PROBE_THREADS = 256, KILN_PROBE_VECTOR_BYTES = 16, KILN_PROBE_STREAM_DEPTH = 2 };

typedef struct kiln_probe_args {
    const char *source;
    void *destination;
    int64_t vectors;
} kiln_probe_args;

#endif
