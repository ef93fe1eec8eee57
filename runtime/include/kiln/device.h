/* The current device, for programs that would rather not call HIP or CUDA themselves. Memory and
 * streams from those runtimes work with every operation just as well. */
#ifndef KILN_DEVICE_H
#define KILN_DEVICE_H

#include <kiln/plan.h>
#include <kiln/status.h>
#include <stddef.h>
#include <stdint.h>

typedef struct kiln_device_info {
    size_t size;
    char name[128];
    char platform[16]; /* "amd", "nvidia" or "host" */
    char target[16];   /* "gfx942", "sm_90"...; on the host platform, the chip that it models */
    int32_t compute_units;
    int32_t wave_size;
    int32_t threads_per_unit;
    int32_t clock_megahertz;
    int64_t shared_bytes_per_block;
    int64_t shared_bytes_per_unit;
    int64_t l2_bytes; /* the last cache before memory: on most of AMD's chips, the Infinity Cache */
    int64_t memory_bytes;
    double peak_bytes_per_second; /* from the memory's clock and width, not measured */
} kiln_device_info;

/* Fills `info`, whose `size` the caller has set. */
KILN_API kiln_status kiln_device_get_info(kiln_device_info *info);

/* The memory is aligned to 256 bytes. */
KILN_API kiln_status kiln_device_allocate(void **memory, size_t bytes);
KILN_API kiln_status kiln_device_free(void *memory);

/* These follow earlier work on the default stream and return when they are complete. A copy may go
 * in any direction between host and device memory. */
KILN_API kiln_status kiln_device_copy(void *destination, const void *source, size_t bytes);
KILN_API kiln_status kiln_device_fill(void *memory, uint8_t byte, size_t bytes);

KILN_API kiln_status kiln_stream_create(kiln_stream *stream);
KILN_API kiln_status kiln_stream_destroy(kiln_stream stream);

/* Waits for the stream's work, and reports a kernel that faulted. */
KILN_API kiln_status kiln_stream_wait(kiln_stream stream);

#endif
