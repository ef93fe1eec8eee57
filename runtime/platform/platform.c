/* The parts of the platform layer that no vendor shapes. */
#include "platform/platform.h"

#include "core/arithmetic.h"
#include "core/error.h"

#include <inttypes.h>

kiln_status kiln_device_get_info(kiln_device_info *info) {
    int ordinal = 0;
    const kiln_device_info *known = NULL;
    KILN_TRY(kiln_platform_device(&ordinal, &known));
    return kiln_write_struct("info", info,
                             KILN_SIZE_THROUGH(kiln_device_info, peak_bytes_per_second), known,
                             sizeof *known);
}

kiln_status kiln_check_grid(kiln_grid *grid) {
    grid->y = kiln_max(grid->y, 1);
    grid->z = kiln_max(grid->z, 1);
    if (grid->x < 1 || grid->x > KILN_MAX_GRID_X || kiln_max(grid->y, grid->z) > KILN_MAX_GRID_YZ) {
        return kiln_fail(KILN_DEVICE_ERROR,
                         "a grid of %" PRId64 " x %" PRId64 " x %" PRId64
                         " blocks is outside the launch limits",
                         grid->x, grid->y, grid->z);
    }
    return KILN_OK;
}

kiln_status kiln_check_measurement(kiln_enqueue_function *enqueue, int32_t replays,
                                   const double *microseconds) {
    if (enqueue == NULL || microseconds == NULL) {
        return kiln_invalid("%s is NULL", enqueue == NULL ? "enqueue" : "microseconds");
    }
    if (replays < 1) {
        return kiln_invalid("replays is %d; it must be at least 1", replays);
    }
    return KILN_OK;
}
