/* The platform layer on the HIP runtime. The NVIDIA platform maps these calls to CUDA's. */
#include "core/error.h"
#include "hip_api.h"
#include "platform/platform.h"

#include <kiln/measure.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_DEVICES = 64, DEFAULT_SHARED_BYTES = 48 << 10 };

static kiln_status status_of(hipError_t error, const char *doing) {
    if (error == hipSuccess) {
        return KILN_OK;
    }
    (void)hipGetLastError(); /* so that the caller's own next check does not trip over it */
    if (kiln_hip_means_no_device(error)) {
        return kiln_fail(KILN_NO_DEVICE, "no usable %s device: %s", KILN_PLATFORM_NAME,
                         hipGetErrorString(error));
    }
    return kiln_fail(error == hipErrorOutOfMemory ? KILN_OUT_OF_MEMORY : KILN_DEVICE_ERROR,
                     "%s failed: %s", doing, hipGetErrorString(error));
}

static kiln_status describe_device(int ordinal, kiln_device_info *info) {
    hipDeviceProp_t properties;
    int clock_kilohertz = 0;
    int memory_kilohertz = 0;
    KILN_TRY(status_of(hipGetDeviceProperties(&properties, ordinal), "querying the device"));
    KILN_TRY(
        status_of(hipDeviceGetAttribute(&clock_kilohertz, hipDeviceAttributeClockRate, ordinal),
                  "querying the clock"));
    KILN_TRY(status_of(
        hipDeviceGetAttribute(&memory_kilohertz, hipDeviceAttributeMemoryClockRate, ordinal),
        "querying the memory's clock"));
    *info = (kiln_device_info){
        .platform = KILN_PLATFORM_NAME,
        .compute_units = properties.multiProcessorCount,
        .wave_size = properties.warpSize,
        .threads_per_unit = properties.maxThreadsPerMultiProcessor,
        .clock_megahertz = clock_kilohertz / 1000,
        .l2_bytes = properties.l2CacheSize,
        .memory_bytes = (int64_t)properties.totalGlobalMem,
        .peak_bytes_per_second = 2e3 * memory_kilohertz * properties.memoryBusWidth / 8,
    };
    snprintf(info->name, sizeof info->name, "%.127s", properties.name);
    kiln_hip_describe_chip(&properties, info);
    return KILN_OK;
}

kiln_status kiln_platform_device(int *ordinal, const kiln_device_info **info) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static kiln_device_info devices[MOST_DEVICES];
    static atomic_bool described[MOST_DEVICES];

    KILN_TRY(status_of(hipGetDevice(ordinal), "finding the current device"));
    if (*ordinal >= MOST_DEVICES) {
        return kiln_fail(KILN_UNSUPPORTED, "device %d is past the limit of %d devices", *ordinal,
                         MOST_DEVICES);
    }
    kiln_status status = KILN_OK;
    if (!described[*ordinal]) {
        pthread_mutex_lock(&lock);
        if (!described[*ordinal]) {
            status = describe_device(*ordinal, &devices[*ordinal]);
            described[*ordinal] = status == KILN_OK;
        }
        pthread_mutex_unlock(&lock);
    }
    *info = &devices[*ordinal];
    return status;
}

kiln_status kiln_platform_prepare(const kiln_kernel *kernel) {
    if (kernel->shared_bytes <= DEFAULT_SHARED_BYTES) {
        return KILN_OK;
    }
    return status_of(hipFuncSetAttribute(kernel->entry, hipFuncAttributeMaxDynamicSharedMemorySize,
                                         kernel->shared_bytes),
                     "raising a kernel's shared memory");
}

kiln_status kiln_platform_launch(const kiln_kernel *kernel, kiln_grid grid, const void *arguments,
                                 kiln_stream stream) {
    KILN_TRY(kiln_check_grid(&grid));
    const dim3 blocks = {(unsigned)grid.x, (unsigned)grid.y, (unsigned)grid.z};
    const dim3 threads = {(unsigned)kernel->threads, 1, 1};
    const unsigned shared_bytes = (unsigned)kernel->shared_bytes;
    void *parameters[] = {(void *)arguments};
    return status_of(
        hipLaunchKernel(kernel->entry, blocks, threads, parameters, shared_bytes, stream),
        "a launch");
}

kiln_status kiln_device_allocate(void **memory, size_t bytes) {
    if (memory == NULL) {
        return kiln_invalid("memory is NULL");
    }
    return status_of(hipMalloc(memory, bytes), "allocating device memory");
}

kiln_status kiln_device_free(void *memory) {
    return status_of(hipFree(memory), "freeing device memory");
}

kiln_status kiln_device_copy(void *destination, const void *source, size_t bytes) {
    KILN_TRY(status_of(hipMemcpy(destination, source, bytes, hipMemcpyDefault), "a copy"));
    return kiln_stream_wait(NULL);
}

kiln_status kiln_device_fill(void *memory, uint8_t byte, size_t bytes) {
    KILN_TRY(status_of(hipMemset(memory, byte, bytes), "a fill"));
    return kiln_stream_wait(NULL);
}

kiln_status kiln_stream_create(kiln_stream *stream) {
    if (stream == NULL) {
        return kiln_invalid("stream is NULL");
    }
    hipStream_t made = NULL;
    KILN_TRY(status_of(hipStreamCreateWithFlags(&made, hipStreamNonBlocking), "making a stream"));
    *stream = made;
    return KILN_OK;
}

kiln_status kiln_stream_destroy(kiln_stream stream) {
    return status_of(hipStreamDestroy(stream), "destroying a stream");
}

kiln_status kiln_stream_wait(kiln_stream stream) {
    return status_of(hipStreamSynchronize(stream), "work on the device");
}

static kiln_status capture(kiln_enqueue_function *enqueue, void *context, hipStream_t stream,
                           hipGraphExec_t *executable) {
    KILN_TRY(status_of(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal),
                       "starting a capture"));
    kiln_status status = enqueue(context, stream);
    hipGraph_t graph = NULL;
    const hipError_t ended = hipStreamEndCapture(stream, &graph);
    if (status == KILN_OK) {
        status = status_of(ended, "a capture");
    }
    if (status == KILN_OK) {
        status = status_of(hipGraphInstantiateWithFlags(executable, graph, 0), "building a graph");
    }
    if (graph != NULL) {
        (void)hipGraphDestroy(graph);
    }
    return status;
}

/* All replays are queued before the first is awaited, so the device never waits for the host. */
static kiln_status replay(hipGraphExec_t executable, hipStream_t stream, hipEvent_t *marks,
                          int32_t replays, double *microseconds) {
    for (int32_t index = 0; index <= replays; index++) {
        KILN_TRY(status_of(hipEventCreate(&marks[index]), "making an event"));
    }
    KILN_TRY(status_of(hipEventRecord(marks[0], stream), "recording an event"));
    for (int32_t index = 1; index <= replays; index++) {
        KILN_TRY(status_of(hipGraphLaunch(executable, stream), "replaying a graph"));
        KILN_TRY(status_of(hipEventRecord(marks[index], stream), "recording an event"));
    }
    KILN_TRY(kiln_stream_wait(stream));
    for (int32_t index = 0; index < replays; index++) {
        float milliseconds = 0;
        KILN_TRY(status_of(hipEventElapsedTime(&milliseconds, marks[index], marks[index + 1]),
                           "reading an event"));
        microseconds[index] = 1e3 * milliseconds;
    }
    return KILN_OK;
}

kiln_status kiln_measure_time(kiln_enqueue_function *enqueue, void *context, int32_t replays,
                              double *microseconds) {
    KILN_TRY(kiln_check_measurement(enqueue, replays, microseconds));
    kiln_stream stream = NULL;
    hipGraphExec_t executable = NULL;
    KILN_TRY(kiln_stream_create(&stream));
    hipEvent_t *marks = (hipEvent_t *)calloc((size_t)replays + 1, sizeof(hipEvent_t));
    kiln_status status = marks != NULL ? capture(enqueue, context, stream, &executable)
                                       : kiln_fail(KILN_OUT_OF_MEMORY, "no memory for events");
    if (status == KILN_OK) {
        status = replay(executable, stream, marks, replays, microseconds);
        for (int32_t index = 0; index <= replays && marks[index] != NULL; index++) {
            (void)hipEventDestroy(marks[index]);
        }
        (void)hipGraphExecDestroy(executable);
    }
    free((void *)marks);
    (void)hipStreamDestroy(stream);
    return status;
}
