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

/* Other work may leave room for only one of a grid's blocks at a time: see device/team.h. */
typedef struct kiln_grid {
    int64_t x, y, z; /* blocks; a y or z of 0 counts as 1 */
} kiln_grid;

/* The calling thread's device. `info` stays valid and unchanged for the life of the process. */
kiln_status kiln_platform_device(int *ordinal, const kiln_device_info **info);

/* Readies a kernel for launches on the current device. */
kiln_status kiln_platform_prepare(const kiln_kernel *kernel);

/* `arguments` points to the kernel's one struct, which is copied before this returns. */
kiln_status kiln_platform_launch(const kiln_kernel *kernel, kiln_grid grid, const void *arguments,
                                 kiln_stream stream);

/* Whether the device's wide accesses may be misaligned: see platform/loose.h. */
static inline bool kiln_platform_is_loose(const kiln_device_info *device) {
    return device->target[0] == 'g'; /* AMD's are gfx942 and so on */
}

/* The most blocks in a cluster (platform/cluster.h): 1 on a device that has none. A cluster runs
 * within one group of about 16 compute units, so large ones leave some units idle. */
#define KILN_MOST_CLUSTER_BLOCKS 16
int kiln_platform_most_cluster_blocks(const kiln_device_info *device);

#define KILN_NO_CLUSTER ((kiln_grid){.x = 1, .y = 1, .z = 1})

/* Like kiln_platform_launch, on any device, in clusters of that many blocks along each axis. Where
 * the device can, the kernel starts before the stream's previous one ends, so
 * it must call kiln_await_previous_kernel(). */
kiln_status kiln_platform_launch_early(const kiln_kernel *kernel, kiln_grid grid, kiln_grid cluster,
                                       const void *arguments, kiln_stream stream);

/* Refuses a grid that is empty or past the limits above. */
kiln_status kiln_check_grid(kiln_grid *grid);

/* The same, and refuses clusters that are too large for the device or do not divide the grid. */
kiln_status kiln_check_clusters(const kiln_device_info *device, kiln_grid *grid,
                                kiln_grid *cluster);

/* Checks the arguments of kiln_measure_time. */
kiln_status kiln_check_measurement(kiln_enqueue_function *enqueue, int32_t replays,
                                   const double *microseconds);

#endif
