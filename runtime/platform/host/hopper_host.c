/* Hopper's tensor maps and launches on the CPU. */
#include "platform/hopper_host.h"

#include "platform/host/hopper_model.h"

kiln_status kiln_platform_encode_map(const kiln_map_layout *layout, const void *address,
                                     kiln_tensor_map *map) {
    return kiln_hopper_encode_map(layout, address, map);
}

kiln_status kiln_platform_launch_early(const kiln_kernel *kernel, kiln_grid grid, kiln_grid cluster,
                                       const void *arguments, kiln_stream stream) {
    (void)stream;
    return kiln_host_launch_clusters(kernel, grid, cluster, arguments);
}
