/* platform/hopper_host.h on the platforms that hold no Hopper instance. */
#include "core/error.h"
#include "platform/hopper_host.h"

kiln_status kiln_platform_encode_map(const kiln_map_layout *layout, const void *address,
                                     kiln_tensor_map *map) {
    (void)layout, (void)address, (void)map;
    return kiln_fail(KILN_UNSUPPORTED, "this platform has no tensor copy engine");
}

bool kiln_platform_starts_early(const kiln_device_info *device) {
    (void)device;
    return false;
}

kiln_status kiln_platform_launch_early(const kiln_kernel *kernel, kiln_grid grid, kiln_grid cluster,
                                       const void *arguments, kiln_stream stream) {
    (void)kernel, (void)grid, (void)cluster, (void)arguments, (void)stream;
    return kiln_fail(KILN_UNSUPPORTED, "this platform has no clusters of blocks");
}
