#include "core/algorithm.h"

#include "core/arithmetic.h"

/* An H100 streams 3.06 of its 3.35 TB/s. */
static const double STREAMING_SHARE = 0.91;

int64_t kiln_resident_blocks(const kiln_device_info *device, const kiln_kernel *kernel) {
    if (kernel->blocks_per_unit <= 1) {
        return device->compute_units;
    }
    /* What a unit has beyond whole blocks of the largest size is set aside for each block. */
    const int64_t reserved = device->shared_bytes_per_unit % device->shared_bytes_per_block;
    const int64_t by_memory =
        device->shared_bytes_per_unit / kiln_max(kernel->shared_bytes + reserved, 1);
    const int64_t by_threads = device->threads_per_unit / kernel->threads;
    const int64_t blocks = kiln_min(kernel->blocks_per_unit, kiln_min(by_memory, by_threads));
    return kiln_max(blocks, 1) * device->compute_units;
}

double kiln_memory_microseconds(const kiln_device_info *device, double bytes) {
    return bytes * 1e6 / (STREAMING_SHARE * device->peak_bytes_per_second);
}
