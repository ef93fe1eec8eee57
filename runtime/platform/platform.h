/* What the runtime needs from a platform, besides the public <kiln/device.h> and kiln_measure_time.
 */
#ifndef KILN_PLATFORM_PLATFORM_H
#define KILN_PLATFORM_PLATFORM_H

#include "core/instance.h"

#include <kiln/device.h>
#include <kiln/measure.h>
#include <stdbool.h>

/* The least of the vendors' limits. AMD's is on threads along x, which must stay under 2^32. */
#define KILN_MAX_GRID_X ((INT64_C(1) << 22) - 1)
#define KILN_MAX_GRID_YZ 65535

typedef struct kiln_grid {
    int64_t x, y, z;  /* blocks; a y or z of 0 counts as 1 */
    bool cooperative; /* all blocks are resident at once, and may wait for each other */
} kiln_grid;

/* The calling thread's device. `info` stays valid and unchanged for the life of the process. */
kiln_status kiln_platform_device(int *ordinal, const kiln_device_info **info);

/* Readies a kernel for launches on the current device. */
kiln_status kiln_platform_prepare(const kiln_kernel *kernel);

/* `arguments` points to the kernel's one struct, which is copied before this returns. */
kiln_status kiln_platform_launch(const kiln_kernel *kernel, kiln_grid grid, const void *arguments,
                                 kiln_stream stream);

/* Refuses a grid that is empty or past the limits above. */
kiln_status kiln_check_grid(kiln_grid *grid);

/* Checks the arguments of kiln_measure_time. */
kiln_status kiln_check_measurement(kiln_enqueue_function *enqueue, int32_t replays,
                                   const double *microseconds);

#endif
