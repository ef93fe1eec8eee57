#include "core/arithmetic.h"
#include "core/error.h"
#include "measure/probes.h"
#include "platform/platform.h"

#include <kiln/measure.h>

enum { STREAM_REPLAYS = 8, STREAM_CACHE_MULTIPLE = 20, MOST_DIGEST_BLOCKS = 256 };
enum { STREAM_BLOCK_VECTORS = KILN_PROBE_THREADS * KILN_PROBE_STREAM_DEPTH };

static kiln_status enqueue_stream(void *context, kiln_stream stream) {
    const kiln_probe_args *args = context;
    const kiln_grid grid = {.x = args->vectors / STREAM_BLOCK_VECTORS};
    return kiln_platform_launch(&kiln_probe_kernels[KILN_PROBE_STREAM], grid, args, stream);
}

kiln_status kiln_measure_bandwidth(double *bytes_per_second) {
    if (bytes_per_second == NULL) {
        return kiln_invalid("bytes_per_second is NULL");
    }
    int ordinal = 0;
    const kiln_device_info *device = NULL;
    KILN_TRY(kiln_platform_device(&ordinal, &device));
    const int64_t wanted = device->l2_bytes * STREAM_CACHE_MULTIPLE / KILN_PROBE_VECTOR_BYTES;
    const int64_t vectors = kiln_round_up(wanted, STREAM_BLOCK_VECTORS);
    const size_t bytes = (size_t)vectors * KILN_PROBE_VECTOR_BYTES;
    void *memory = NULL;
    KILN_TRY(kiln_device_allocate(&memory, 2 * bytes));

    kiln_probe_args args = {memory, (char *)memory + bytes, vectors};
    double microseconds[STREAM_REPLAYS];
    const kiln_status status =
        kiln_measure_time(enqueue_stream, &args, STREAM_REPLAYS, microseconds);
    *bytes_per_second = 0;
    for (int replay = 0; status == KILN_OK && replay < STREAM_REPLAYS; replay++) {
        const double rate = 2e6 * (double)bytes / microseconds[replay];
        *bytes_per_second = rate > *bytes_per_second ? rate : *bytes_per_second;
    }
    (void)kiln_device_free(memory);
    return status;
}

static kiln_status digest_with(kiln_probe_args args, int64_t blocks, uint64_t *digest) {
    const kiln_kernel *kernel = &kiln_probe_kernels[KILN_PROBE_DIGEST];
    KILN_TRY(kiln_platform_launch(kernel, (kiln_grid){.x = blocks}, &args, NULL));

    /* A second, one-block pass digests the sums of several blocks. */
    uint64_t sums[KILN_PROBE_THREADS];
    const kiln_probe_args second = {
        .source = args.destination,
        .destination = (char *)args.destination + (size_t)blocks * sizeof sums,
        .vectors = blocks * (int64_t)sizeof sums / KILN_PROBE_VECTOR_BYTES,
    };
    if (blocks > 1) {
        KILN_TRY(kiln_platform_launch(kernel, (kiln_grid){.x = 1}, &second, NULL));
    }
    KILN_TRY(
        kiln_device_copy(sums, blocks > 1 ? second.destination : args.destination, sizeof sums));
    *digest = 0;
    for (int thread = 0; thread < KILN_PROBE_THREADS; thread++) {
        *digest += sums[thread];
    }
    return KILN_OK;
}

kiln_status kiln_measure_digest(const void *memory, size_t bytes, uint64_t *digest) {
    if (memory == NULL || digest == NULL) {
        return kiln_invalid("%s is NULL", memory == NULL ? "memory" : "digest");
    }
    if (((uintptr_t)memory | bytes) % KILN_PROBE_VECTOR_BYTES != 0) {
        return kiln_invalid("memory is %p and bytes is %zu; both must be multiples of 16", memory,
                            bytes);
    }
    kiln_probe_args args = {.source = memory, .vectors = (int64_t)bytes / KILN_PROBE_VECTOR_BYTES};
    const int64_t blocks = kiln_clamp(args.vectors >> 14, 1, MOST_DIGEST_BLOCKS);
    KILN_TRY(kiln_device_allocate(&args.destination,
                                  (size_t)(blocks + 1) * KILN_PROBE_THREADS * sizeof(uint64_t)));
    const kiln_status status = digest_with(args, blocks, digest);
    (void)kiln_device_free(args.destination);
    return status;
}
