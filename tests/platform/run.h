/* Runs the kernels of the platform's tests. */
#ifndef TESTS_PLATFORM_RUN_H
#define TESTS_PLATFORM_RUN_H

#include "kernels.h"
#include "tests/support/check.h"

#include <string.h>

/* 0 if there is no device. */
static inline int most_cluster_blocks(void) {
    int ordinal = 0;
    const kiln_device_info *device = NULL;
    return kiln_platform_device(&ordinal, &device) == KILN_OK
               ? kiln_platform_most_cluster_blocks(device)
               : 0;
}

static inline void *upload(const void *data, size_t bytes) {
    void *memory = NULL;
    CHECK_OK(kiln_device_allocate(&memory, bytes));
    CHECK_OK(kiln_device_copy(memory, data, bytes));
    return memory;
}

/* Also frees the device's memory. */
static inline void download(void *data, void *memory, size_t bytes) {
    CHECK_OK(kiln_device_copy(data, memory, bytes));
    CHECK_OK(kiln_device_free(memory));
}

static inline kiln_status run(const kiln_kernel *kernel, kiln_grid grid, kiln_grid cluster,
                              const void *arguments) {
    kiln_status status = kiln_platform_prepare(kernel);
    if (status == KILN_OK) {
        status = kiln_platform_launch_early(kernel, grid, cluster, arguments, NULL);
    }
    return status == KILN_OK ? kiln_stream_wait(NULL) : status;
}

/* Dense rows, of which a copy takes `box_rows` whole. */
static inline kiln_map_layout lay_matrix_out(int rows, int row_bytes, int box_rows,
                                             bool has_words) {
    const uint32_t columns = (uint32_t)row_bytes / (has_words ? 4 : 2);
    return (kiln_map_layout){.rank = 2,
                             .has_words = has_words,
                             .lengths = {columns, (uint64_t)rows},
                             .stride_bytes = {0, (uint64_t)row_bytes},
                             .box = {columns, (uint32_t)box_rows},
                             .steps = {1, 1}};
}

#endif
