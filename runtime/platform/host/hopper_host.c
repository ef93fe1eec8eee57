/* Hopper's tensor maps and launches on the CPU. */
#include "platform/hopper_host.h"

#include "core/error.h"
#include "platform/host/simulator.h"

#ifdef KILN_HOST_SM_90
kiln_status kiln_platform_encode_map(const kiln_map_layout *layout, const void *address,
                                     kiln_tensor_map *map) {
    (void)layout, (void)address, (void)map;
    return kiln_fail(KILN_UNSUPPORTED, "this platform has no tensor copy engine");
}

kiln_status kiln_platform_launch_early(const kiln_kernel *kernel, kiln_grid grid, kiln_grid cluster,
                                       const void *arguments, kiln_stream stream) {
    (void)stream;
    return kiln_host_launch_clusters(kernel, grid, cluster, arguments);
}
#endif
