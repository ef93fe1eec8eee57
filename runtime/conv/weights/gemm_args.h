/* What the weight gradient's gather and host logic both see, on the portable matrix engine. In each
 * group, dy's filters are the product's rows, the pairs of a tap and a channel are its columns, and
 * the positions are its depth. */
#ifndef KILN_CONV_WEIGHTS_GEMM_ARGS_H
#define KILN_CONV_WEIGHTS_GEMM_ARGS_H

#include "conv/args.h"
#include "matrix/args.h"

typedef struct kiln_conv_gemm_axis {
    kiln_divisor output, window;
    int32_t pad;
    int64_t dy_stride;
} kiln_conv_gemm_axis;

/* The strides of x and dy are in bytes, and the output's in elements. */
typedef struct kiln_conv_gemm_args {
    const char *x, *dy;
    kiln_matrix_output output;
    int64_t part_stride, filter_stride, tap_stride, channel_stride, first_tap_offset;
    kiln_window_axis windows[KILN_CONV_AXES];
    kiln_conv_gemm_axis axes[KILN_CONV_AXES];
    uint32_t guards;
    int64_t x_sample_stride, dy_sample_stride;
    int64_t x_group_stride, dy_group_stride;
    uint32_t x_channel_stride, dy_channel_stride;
    kiln_divisor inner_channels, taps; /* a column's digits; the rest is a channel too */
    kiln_divisor column_tiles, filter_tiles, groups;
    int32_t filters, columns, positions;
    int32_t tile_filters, tile_columns, tile_depth;
    int32_t part_steps, longer_parts; /* the first `longer_parts` parts have one more step */
} kiln_conv_gemm_args;

#endif
