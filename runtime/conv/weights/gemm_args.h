/* What the portable implicit GEMM's kernels and their host logic both see. In each group, dy's
 * filters are the product's rows, the pairs of a tap and a channel are its columns, and the
 * positions are its depth. */
#ifndef KILN_CONV_WEIGHTS_GEMM_ARGS_H
#define KILN_CONV_WEIGHTS_GEMM_ARGS_H

#include "conv/args.h"
#include "core/divisor.h"

typedef struct kiln_conv_gemm_tuning {
    int32_t tile_filters, tile_columns, tile_depth;
    int32_t x_vector, dy_vector; /* elements in one copy */
    bool uses_matrix_cores;
} kiln_conv_gemm_tuning;

typedef struct kiln_conv_gemm_axis {
    kiln_divisor output, window;
    int32_t input, stride, dilation, pad;
    int32_t reach; /* from the window's first input to its last, both counted */
    int32_t field; /* the axis's lowest bit, in a word that has a field for each axis */
    int64_t x_stride, dy_stride;
} kiln_conv_gemm_axis;

/* The strides of x and dy are in bytes. */
typedef struct kiln_conv_gemm_args {
    const char *x, *dy;
    kiln_conv_output output;
    kiln_conv_gemm_axis axes[KILN_CONV_AXES];
    int64_t x_sample_stride, dy_sample_stride;
    int32_t x_channel_stride, dy_channel_stride;
    kiln_divisor channels, column_tiles, filter_tiles;
    int32_t filters, columns, positions;
    int32_t part_steps, longer_parts; /* the first `longer_parts` parts have one more step */
    uint32_t guards;                  /* the bit above each field */
    bool stores_vectors; /* the output is f32, overwritten, in rows of whole and aligned vectors */
} kiln_conv_gemm_args;

#endif
