/* What a benchmark or a checker needs from the device. */
#ifndef KILN_MEASURE_H
#define KILN_MEASURE_H

#include <kiln/device.h>
#include <kiln/plan.h>
#include <kiln/status.h>
#include <stddef.h>
#include <stdint.h>

/* Puts work on `stream`, without waiting for it. */
typedef kiln_status kiln_enqueue_function(void *context, kiln_stream stream);

/* Captures what `enqueue` does in a graph, replays it `replays` times back to back, and gives the
 * time of each replay. The host platform calls `enqueue` for each replay. */
KILN_API kiln_status kiln_measure_time(kiln_enqueue_function *enqueue, void *context,
                                       int32_t replays, double *microseconds);

/* The same, while a kernel on another stream holds `units` compute units, with all their shared
 * memory. That kernel leaves after the last replay, or else once at least `patience_microseconds`
 * (a minute at most) have passed; the call then fails with KILN_DEVICE_ERROR, since the work waited
 * for it. Time the same work alone first: a kernel's or a graph's first launch may wait for an
 * idle device. The host platform does not support this. */
KILN_API kiln_status kiln_measure_time_beside(int32_t units, double patience_microseconds,
                                              kiln_enqueue_function *enqueue, void *context,
                                              int32_t replays, double *microseconds);

/* Bytes read plus bytes written each second by a streaming kernel, far out of cache. */
KILN_API kiln_status kiln_measure_bandwidth(double *bytes_per_second);

/* A 64-bit digest of device memory, computed on the device, to see cheaply whether it changed.
 * `memory` and `bytes` must be multiples of 16. */
KILN_API kiln_status kiln_measure_digest(const void *memory, size_t bytes, uint64_t *digest);

/* A number in a cost model, with its place in the source. */
typedef struct kiln_coefficient {
    const char *name, *file;
    int32_t line;
    double value;
} kiln_coefficient;

typedef double kiln_coefficient_function(void *context, const kiln_coefficient *coefficient);

/* For refitting the cost models. Until this is called with NULL, plans are made for `device`, which
 * need not be present, with each coefficient as `value_of` gives it. Such plans have estimates, but
 * cannot run. It holds for the whole process, so no other thread may make plans meanwhile. */
KILN_API kiln_status kiln_measure_suppose(const kiln_device_info *device,
                                          kiln_coefficient_function *value_of, void *context);

#endif
