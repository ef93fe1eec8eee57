/* The kernel that copies an input with any strides to packed channels-last order. */
#ifndef KILN_CONV_WEIGHTS_LAYOUT_REPACK_H
#define KILN_CONV_WEIGHTS_LAYOUT_REPACK_H

#include "conv/args.h"
#include "core/divisor.h"
#include "core/instance.h"

enum {
    KILN_CONV_REPACK_THREADS = 256,
    KILN_CONV_REPACK_VECTORS = 512, /* of 16 bytes, in a block's tile */
    KILN_CONV_REPACK_MOST_SHIFT = 3
};

typedef struct kiln_conv_repack_args {
    const void *source;
    void *copy;
    kiln_conv_strides strides;
    kiln_divisor lengths[KILN_CONV_AXES];
    int32_t pixels;
    int32_t channels, copied_channels; /* the copy's further channels are zero */
    int32_t width_shift;               /* a tile has 2 to this power of each pixel's vectors */
} kiln_conv_repack_args;

#ifndef __cplusplus
extern const kiln_kernel kiln_conv_repack_16_bit_kernel, kiln_conv_repack_32_bit_kernel;
#endif

#endif
