/* The host platform's device: a small chip with the modelled target's wave size and shared memory.
 * Its memory is the process's, and work is complete when the call that enqueued it returns. */
#include "core/algorithm.h"
#include "platform/host/simulator.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ALLOCATION_ALIGNMENT = 256 };

/* Few units, so that small problems take several rounds of blocks as large ones do on a GPU. The
 * rates are those of six units of a real chip, so that the cost model chooses as it would there. */
static const kiln_device_info device = {
    .name = "CPU model of " KILN_HOST_TARGET,
    .platform = "host",
    .target = KILN_HOST_TARGET,
    .compute_units = 6,
    .wave_size = KILN_WAVE_SIZE,
    .threads_per_unit = 2048,
    .clock_megahertz = 1700,
    .shared_bytes_per_block = KILN_HOST_SHARED_BYTES,
    .shared_bytes_per_unit = KILN_HOST_SHARED_BYTES,
    .l2_bytes = 1 << 18,
    .memory_bytes = INT64_C(1) << 36,
    .peak_bytes_per_second = 1.5e11,
};

kiln_status kiln_platform_device(int *ordinal, const kiln_device_info **info) {
    *ordinal = 0;
    *info = &device;
    return KILN_OK;
}

kiln_status kiln_platform_prepare(const kiln_kernel *kernel) {
    if (kernel->shared_bytes > device.shared_bytes_per_block) {
        return kiln_fail(KILN_DEVICE_ERROR, "a kernel needs %d bytes of shared memory, over %s's",
                         kernel->shared_bytes, device.target);
    }
    return KILN_OK;
}

kiln_status kiln_platform_launch(const kiln_kernel *kernel, kiln_grid grid, const void *arguments,
                                 kiln_stream stream) {
    (void)stream;
    return kiln_host_launch(kernel, grid, arguments);
}

kiln_status kiln_device_allocate(void **memory, size_t bytes) {
    if (memory == NULL) {
        return kiln_invalid("memory is NULL");
    }
    if (bytes > (size_t)device.memory_bytes ||
        posix_memalign(memory, ALLOCATION_ALIGNMENT, bytes) != 0) {
        return kiln_fail(KILN_OUT_OF_MEMORY, "no memory for %zu bytes", bytes);
    }
    return KILN_OK;
}

kiln_status kiln_device_free(void *memory) {
    free(memory);
    return KILN_OK;
}

kiln_status kiln_device_copy(void *destination, const void *source, size_t bytes) {
    if (bytes == 0) {
        return KILN_OK;
    }
    if (destination == NULL || source == NULL) {
        return kiln_invalid("%s is NULL", destination == NULL ? "destination" : "source");
    }
    memmove(destination, source, bytes);
    return KILN_OK;
}

kiln_status kiln_device_fill(void *memory, uint8_t byte, size_t bytes) {
    if (bytes == 0) {
        return KILN_OK;
    }
    if (memory == NULL) {
        return kiln_invalid("memory is NULL");
    }
    memset(memory, byte, bytes);
    return KILN_OK;
}

kiln_status kiln_stream_create(kiln_stream *stream) {
    if (stream == NULL) {
        return kiln_invalid("stream is NULL");
    }
    *stream = NULL;
    return KILN_OK;
}

kiln_status kiln_stream_destroy(kiln_stream stream) {
    (void)stream;
    return KILN_OK;
}

kiln_status kiln_stream_wait(kiln_stream stream) {
    (void)stream;
    return KILN_OK;
}

static double now_in_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

kiln_status kiln_measure_time(kiln_enqueue_function *enqueue, void *context, int32_t replays,
                              double *microseconds) {
    KILN_TRY(kiln_check_measurement(enqueue, replays, microseconds));
    for (int32_t index = 0; index < replays; index++) {
        const double start = now_in_microseconds();
        KILN_TRY(enqueue(context, NULL));
        microseconds[index] = now_in_microseconds() - start;
    }
    return KILN_OK;
}
