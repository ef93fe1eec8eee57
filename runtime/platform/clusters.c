/* Which devices have clusters of blocks, and which launches fit them. */
#include "core/error.h"
#include "platform/platform.h"

#include <inttypes.h>
#include <string.h>

int kiln_platform_most_cluster_blocks(const kiln_device_info *device) {
    return strcmp(device->target, "sm_90") == 0 ? KILN_MOST_CLUSTER_BLOCKS : 1;
}

kiln_status kiln_check_clusters(const kiln_device_info *device, kiln_grid *grid,
                                kiln_grid *cluster) {
    KILN_TRY(kiln_check_grid(grid));
    KILN_TRY(kiln_check_grid(cluster));
    const int64_t blocks = cluster->x * cluster->y * cluster->z;
    if (blocks > kiln_platform_most_cluster_blocks(device)) {
        return kiln_fail(KILN_DEVICE_ERROR, "%s has no clusters of %" PRId64 " blocks",
                         device->target, blocks);
    }
    if (grid->x % cluster->x != 0 || grid->y % cluster->y != 0 || grid->z % cluster->z != 0) {
        return kiln_fail(KILN_DEVICE_ERROR,
                         "clusters of %" PRId64 " x %" PRId64 " x %" PRId64
                         " blocks do not divide their grid",
                         cluster->x, cluster->y, cluster->z);
    }
    return KILN_OK;
}
