/* What the kernels of `depthwise_matrix` are told, in all three directions.
 *
 * A strip is one undilated class of one plane of one sample. All strips are laid side by side,
 * `pitch` positions apart, so that one's padding is also the next one's. That very wide image is
 * cut into lines of 128 positions, which overlap as far as the window reaches. The lines are
 * stacked, `period` rows apart, and again share their padding. The result is one tall image, which
 * a block walks down, a row at each step, for one tile of channels.
 *
 * The target at (row, position) meets the source at (row + tap row, position + tap column). The
 * weight gradient's source is x, and its target dy. A strided layer is the same layer of stride 1,
 * in which y or dy has gaps: they read as zeros and are not written, so they move no memory.
 *
 * Distances in memory are in bytes, but in elements for the weights. */
#ifndef KILN_CONV_LINES_ARGS_H
#define KILN_CONV_LINES_ARGS_H

#include "conv/args.h"
#include "conv/depthwise_weights.h"
#include "conv/fusion/args.h"
#include "core/divisor.h"

enum { KILN_LINE_POSITIONS = 128 };

/* Rows and columns count the gaps. */
typedef struct kiln_line_image {
    const char *data;
    int64_t sample_stride;
    int32_t plane_stride, row_stride, column_stride;
    int64_t step_stride; /* between a strip's rows */
    int32_t rows, columns;
    int32_t row_gaps, column_gaps;   /* a coordinate with any of these bits is in a gap */
    int32_t first_row, first_column; /* of the first class; negative in the padding */
    int32_t pane_rows, pane_columns; /* by which each further pane moves it */
    int32_t positions;               /* of a line that are used */
} kiln_line_image;

typedef struct kiln_lines {
    kiln_line_image source, target;
    int32_t batch, channels;
    /* The weight gradient cuts a large window into panes, which go to different blocks. */
    int32_t pane_rows, pane_columns;
    /* The digits of a place in the wide image, fastest first, before the sample. */
    kiln_divisor pitch, column_classes, row_classes, planes;
    /* The digits of a block's number, before its part of the tall image. */
    kiln_divisor tiles, panes_across, panes_down;
    kiln_divisor period;
    int32_t rows, part_rows; /* of targets in the tall image, and in a part */
} kiln_lines;

typedef struct kiln_lines_tuning {
    int32_t rows, columns; /* the most that a pane may have */
    int32_t channels;      /* of a tile */
} kiln_lines_tuning;

typedef struct kiln_lines_correlation_args {
    kiln_lines lines;
    kiln_depthwise_weights weights;
    kiln_epilogue_args epilogue;
} kiln_lines_correlation_args;

typedef struct kiln_lines_weights_args {
    kiln_lines lines;
    int32_t window_rows, window_columns;
    kiln_conv_output output;
} kiln_lines_weights_args;

#endif
