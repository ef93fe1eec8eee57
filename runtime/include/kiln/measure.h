/* What a benchmark or a checker needs from the device. */
#ifndef KILN_MEASURE_H
#define KILN_MEASURE_H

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

/* Bytes read plus bytes written each second by a streaming kernel, far out of cache. */
KILN_API kiln_status kiln_measure_bandwidth(double *bytes_per_second);

/* A 64-bit digest of device memory, computed on the device, to see cheaply whether it changed.
 * `memory` and `bytes` must be multiples of 16. */
KILN_API kiln_status kiln_measure_digest(const void *memory, size_t bytes, uint64_t *digest);

#endif
