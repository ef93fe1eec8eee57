/* What hopper_stem's kernel and its host logic both see. */
#ifndef KILN_CONV_CORRELATION_HOPPER_STEM_ARGS_H
#define KILN_CONV_CORRELATION_HOPPER_STEM_ARGS_H

#include "conv/fusion/args.h"
#include "core/divisor.h"

/* A cell is one pixel's channels in shared memory, with zeros after the last. One wgmma takes the
 * cells of a few taps, and a warpgroup a pass of pixels at a time. */
enum {
    KILN_STEM_CELL_CHANNELS = 4,
    KILN_STEM_CELL_BYTES = 8,
    KILN_STEM_STEP_TAPS = 4,
    KILN_STEM_PASS_PIXELS = 128,
    KILN_STEM_PIXEL_BYTES = 16, /* in the table of a tile's pixels */
    KILN_STEM_MOST_SHIFT = 7    /* of a tile along one axis */
};

/* Width, height, depth, and then the batch, as an axis with a window of 1. */
enum { KILN_STEM_AXES = 4 };

typedef struct kiln_stem_tuning {
    int32_t tile_filters;
} kiln_stem_tuning;

typedef struct kiln_stem_axis {
    kiln_divisor tiles, window;
    kiln_divisor patch; /* the sources under a tile */
    int32_t shift;      /* a tile has 2 to this power of targets */
    int32_t source, target, stride, dilation, pad;
    int32_t source_stride, target_stride; /* elements; 0 where a tile is 1 long */
    int64_t source_step, target_step;     /* the same, but always set */
    int64_t tap_step;
} kiln_stem_axis;

/* Shared memory has the weights, a table of taps, a table of a tile's pixels, and a patch for each
 * warpgroup. A patch ends with a cell of zeros. */
typedef struct kiln_stem_args {
    const uint16_t *source, *weights;
    uint16_t *target;
    kiln_stem_axis axes[KILN_STEM_AXES];
    int32_t channels, filters;
    int32_t channel_stride; /* of the source */
    int64_t first_weight, weights_channel_stride, weights_filter_stride;
    int32_t tiles, tile_pixels, cells, taps, steps, filter_tiles;
    int32_t taps_offset, pixels_offset, patches_offset;
    kiln_epilogue_args epilogue;
} kiln_stem_args;

#endif
