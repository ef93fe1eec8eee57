/* What Hopper's kernels need from the host: tensor maps for the copy engine. */
#ifndef KILN_PLATFORM_HOPPER_HOST_H
#define KILN_PLATFORM_HOPPER_HOST_H

#include "platform/platform.h"

/* The copy engine's limits. Addresses and strides are multiples of KILN_MAP_ALIGNMENT bytes. */
#define KILN_MAP_ALIGNMENT 16
#define KILN_MAP_MAX_RANK 5
#define KILN_MAP_MAX_STRIDE_BYTES ((INT64_C(1) << 40) - 1)
#define KILN_MAP_MAX_BOX 256
#define KILN_MAP_MAX_STEP 8
#define KILN_MAP_MAX_PIXELS 1024

/* Whether the L2 drops a copy's lines before others, or in their turn. */
typedef enum kiln_l2_policy { KILN_L2_STREAM, KILN_L2_NORMAL } kiln_l2_policy;

/* Opaque. It travels in a kernel's arguments. */
typedef struct __attribute__((aligned(64))) kiln_tensor_map {
    uint64_t words[16];
} kiln_tensor_map;

/* A tensor, and the piece of it that one copy moves. Axis 0 is dense. Its part of the piece, 16,
 * 32, 64 or 128 bytes, is one row in shared memory, and rows are swizzled at that width
 * (kiln_swizzle). Whatever lies outside the tensor arrives as zeros. */
typedef struct kiln_map_layout {
    int32_t rank;
    bool has_words;      /* elements of 4 bytes, not 2 */
    bool rounds_to_tf32; /* they are floats, which a load rounds to the nearest tf32 */
    uint64_t lengths[KILN_MAP_MAX_RANK];
    uint64_t stride_bytes[KILN_MAP_MAX_RANK];
    uint32_t box[KILN_MAP_MAX_RANK];
    uint32_t steps[KILN_MAP_MAX_RANK]; /* the piece takes every so many elements */

    /* If not 0, a copy is not a box but this many pixels of box[0] channels. The axes are then
     * channels, space and images, and the pixels follow a window's origin as it moves by `steps`
     * from `lower` to length - 1 + `upper` along each spatial axis, and on to the next image. */
    uint32_t pixels;
    int32_t lower[KILN_MAP_MAX_RANK];
    int32_t upper[KILN_MAP_MAX_RANK];
} kiln_map_layout;

static inline int kiln_map_element_bytes(const kiln_map_layout *layout) {
    return layout->has_words ? 4 : 2;
}

static inline int kiln_map_row_bytes(const kiln_map_layout *layout) {
    return (int)layout->box[0] * kiln_map_element_bytes(layout);
}

/* Axes are added fastest first, once `has_words` is set. The stride is in elements. */
static inline void kiln_map_add_axis(kiln_map_layout *map, int64_t length, int64_t stride,
                                     int64_t box) {
    map->lengths[map->rank] = (uint64_t)length;
    map->stride_bytes[map->rank] = (uint64_t)(stride * kiln_map_element_bytes(map));
    map->box[map->rank] = (uint32_t)box;
    map->steps[map->rank++] = 1;
}

/* The corners are signed fields of this many bits, and a tap's offset an unsigned one. */
static inline int kiln_map_window_bits(int spatial_rank) {
    return 16 / spatial_rank;
}

kiln_status kiln_platform_encode_map(const kiln_map_layout *layout, const void *address,
                                     kiln_tensor_map *map);

/* Whether kiln_platform_launch_early() does start kernels early. */
static inline bool kiln_platform_starts_early(const kiln_device_info *device) {
    return kiln_platform_most_cluster_blocks(device) > 1;
}

#endif
