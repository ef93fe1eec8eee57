/* What Hopper's copy engine asks of channels-first images, in any direction. */
#ifndef KILN_CONV_PLANES_MAP_H
#define KILN_CONV_PLANES_MAP_H

#include "conv/args.h"
#include "platform/hopper_host.h"

static inline bool kiln_map_takes_stride(int64_t bytes) {
    return bytes > 0 && bytes % KILN_MAP_ALIGNMENT == 0 && bytes <= KILN_MAP_MAX_STRIDE_BYTES;
}

/* Whether each channel of an image is one run of whole, aligned vectors. The axes are those of a
 * layer of one tap, whose inputs and outputs are the same. */
static inline bool kiln_has_mappable_planes(const kiln_conv_strides *strides,
                                            const kiln_conv_axis axes[KILN_CONV_AXES],
                                            int64_t element_bytes) {
    int64_t pixels = 1;
    for (int axis = KILN_CONV_WIDTH; axis >= 0; axis--) {
        if (axes[axis].input > 1 && strides->space[axis] != pixels) {
            return false;
        }
        pixels *= axes[axis].input;
    }
    return kiln_map_takes_stride(pixels * element_bytes) &&
           kiln_map_takes_stride(strides->channel * element_bytes) &&
           kiln_map_takes_stride(strides->outer * element_bytes);
}

#endif
