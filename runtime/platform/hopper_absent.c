/* What stands in for Hopper's tensor maps and launches on other chips. */
#include "core/error.h"
#include "platform/hopper_host.h"

#ifndef KILN_HOST_SM_90
kiln_status kiln_platform_encode_map(const kiln_map_layout *layout, const void *address,
                                     kiln_tensor_map *map) {
    (void)layout, (void)address, (void)map;
    return kiln_fail(KILN_UNSUPPORTED, "this platform has no tensor copy engine");
}

kiln_status kiln_platform_launch_early(const kiln_kernel *kernel, kiln_grid grid, kiln_grid cluster,
                                       const void *arguments, kiln_stream stream) {
    int ordinal = 0;
    const kiln_device_info *device = NULL;
    KILN_TRY(kiln_platform_device(&ordinal, &device));
    KILN_TRY(kiln_check_clusters(device, &grid, &cluster));
    return kiln_platform_launch(kernel, grid, arguments, stream);
}
#endif
