/* What the kernels of `depthwise_direct` are told, in all three directions.
 *
 * A job is a patch of targets in one plane: a few rows and columns, all of one undilated class.
 * The weight gradient's source is x, and its target dy. Distances in memory are in bytes. */
#ifndef KILN_CONV_DIRECT_ARGS_H
#define KILN_CONV_DIRECT_ARGS_H

#include "conv/args.h"
#include "conv/depthwise_weights.h"
#include "conv/fusion/args.h"
#include "core/divisor.h"

typedef struct kiln_direct_tuning {
    int32_t window;
    int32_t vector;                      /* sources of a row in one load */
    int32_t columns, rows, strided_rows; /* of a patch, with a stride of 1 and of 2 */
} kiln_direct_tuning;

/* One image along the height or the width. */
typedef struct kiln_direct_extent {
    int32_t length;
    int32_t first; /* that the first patch has; it may lie outside */
    int32_t stride;
    uint32_t step; /* between neighbours in a class */
} kiln_direct_extent;

typedef struct kiln_direct_image {
    const char *data;
    int64_t sample_stride, channel_stride;
    kiln_direct_extent rows, columns;
} kiln_direct_image;

typedef struct kiln_direct_layer {
    kiln_direct_image source, target;
    int32_t channels, stride;
    /* The digits of a job in a plane, fastest first. */
    kiln_divisor column_classes, patches_across, row_classes;
    kiln_divisor plane_jobs;
} kiln_direct_layer;

typedef struct kiln_direct_correlation_args {
    kiln_direct_layer layer;
    /* Digits of a thread's number, before and after its job. One is the channels, and the other 1.
     */
    kiln_divisor near_channels, far_channels;
    uint32_t threads;
    int32_t store_bytes; /* at a time, from a row of a patch */
    kiln_depthwise_weights weights;
    kiln_epilogue_args epilogue;
} kiln_direct_correlation_args;

/* The threads of a block that work on one channel are a team. Some bits of a thread's index are its
 * place in the team, and the others its channel. */
typedef struct kiln_direct_weights_args {
    kiln_direct_layer layer;
    int32_t team_shift, team_size;
    int32_t channel_shift, block_channels;
    uint32_t jobs; /* of one channel */
    kiln_conv_output output;
} kiln_direct_weights_args;

#endif
