/* What the kernels for channels-first depthwise layers are told, in all three directions.
 *
 * A plane is one channel of one sample. A tile is a few whole planes of a sample, or a band of one
 * plane, so it is one range of memory whatever the width. A block copies that range into shared
 * memory as it lies. A thread stays with one plane of the tile, and its job is a patch of targets.
 *
 * Sources, targets and classes are as in conv/correlation/grouped/args.h. The weight gradient has
 * the forward pass's, with dy as the target. */
#ifndef KILN_CONV_PLANES_ARGS_H
#define KILN_CONV_PLANES_ARGS_H

#include "conv/args.h"
#include "conv/depthwise_weights.h"
#include "conv/fusion/args.h"
#include "core/divisor.h"

typedef struct kiln_planes_tuning {
    int32_t rows, run; /* of a patch; it has one row where the planes do */
    int32_t taps;      /* along a row, that it takes at once */
} kiln_planes_tuning;

typedef struct kiln_planes_axis {
    int32_t source, target, window; /* lengths */
    int32_t down, dilation, pad;
    kiln_divisor up;
    /* In a patch, targets are `classes` apart. They meet sources `source_spacing` apart, and so do
     * taps that are `tap_spacing` apart. */
    kiln_divisor classes, tap_spacing;
    int32_t source_spacing;
    kiln_divisor patches; /* of one class in a tile */
} kiln_planes_axis;

typedef struct kiln_planes_tiles {
    const void *source;
    void *target;
    int64_t source_sample_stride, target_sample_stride; /* in elements */
    kiln_planes_axis height, width;
    bool is_flat; /* planes have one row, and bands cut the width instead of the height */
    int32_t channels, taps;
    int32_t planes;      /* in a tile */
    kiln_divisor stacks; /* of so many channels */
    kiln_divisor bands;
    int32_t band;                     /* its length in targets */
    kiln_divisor slots;               /* threads for each plane */
    int32_t jobs;                     /* in a plane of a tile */
    int32_t target_place, taps_place; /* bytes into shared memory; the source is first */
} kiln_planes_tiles;

typedef struct kiln_planes_correlation_args {
    kiln_planes_tiles tiles;
    kiln_depthwise_weights weights;
    kiln_divisor taps, window_columns;
    bool accumulates;
    kiln_epilogue_args epilogue;
} kiln_planes_correlation_args;

typedef struct kiln_planes_weights_args {
    kiln_planes_tiles tiles;
    int32_t stack_tiles; /* the batch times the bands */
    kiln_divisor taps;
    kiln_conv_output output;
} kiln_planes_weights_args;

#endif
