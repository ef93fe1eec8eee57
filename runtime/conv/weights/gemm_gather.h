/* The weight gradient as templates/matrix/kernel.j2 asks for it. x is the image. */
#ifndef KILN_CONV_WEIGHTS_GEMM_GATHER_H
#define KILN_CONV_WEIGHTS_GEMM_GATHER_H

#include "conv/weights/gemm_args.h"
#include "matrix/gather.h"

typedef kiln_conv_gemm_args gemm_args;

typedef struct gemm_tile {
    int group, first_filter, first_column;
    int part, first_position, steps;
} gemm_tile;

/* The tiles of one part of the positions are neighbours, and find their inputs in the L2. */
KILN_DEVICE gemm_tile find_tile(const gemm_args *args) {
    uint32_t rest = blockIdx.x;
    gemm_tile found;
    found.first_column = kiln_take_digit(&rest, args->column_tiles) * args->tile_columns;
    found.first_filter = kiln_take_digit(&rest, args->filter_tiles) * args->tile_filters;
    found.group = kiln_take_digit(&rest, args->groups);
    found.part = (int)rest;
    found.first_position =
        (found.part * args->part_steps + kiln_least(found.part, args->longer_parts)) *
        args->tile_depth;
    found.steps = args->part_steps + (found.part < args->longer_parts);
    return found;
}

/* One position: its window in x, and its pixel in dy. */
KILN_DEVICE kiln_depth find_depth(const gemm_args *args, const gemm_tile *own, int depth) {
    const int position = own->first_position + depth;
    uint32_t rest = (uint32_t)kiln_least(position, args->positions - 1);
    int64_t x_offset = own->group * args->x_group_stride;
    int64_t dy_offset = own->group * args->dy_group_stride;
    uint32_t bounds = 0;
    KILN_UNROLL
    for (int index = KILN_CONV_WIDTH; index >= 0; index--) {
        const kiln_window_axis *window = &args->windows[index];
        const kiln_conv_gemm_axis *axis = &args->axes[index];
        const int output = kiln_take_digit(&rest, axis->output);
        const int start = output * window->stride - axis->pad;
        x_offset += start * window->stride_bytes;
        dy_offset += output * axis->dy_stride;
        bounds += kiln_window_bounds(window, start);
    }
    return kiln_make_depth(position < args->positions, args->x,
                           x_offset + rest * args->x_sample_stride, bounds, args->dy,
                           dy_offset + rest * args->dy_sample_stride);
}

/* One channel at one tap. */
KILN_DEVICE kiln_image_place find_image_place(const gemm_args *args, const gemm_tile *own,
                                              int place) {
    uint32_t rest = (uint32_t)(own->first_column + place);
    kiln_image_place found = {0, rest < (uint32_t)args->columns ? KILN_PLACE_EXISTS : 0};
    const uint32_t inner_channel = (uint32_t)kiln_take_digit(&rest, args->inner_channels);
    KILN_UNROLL
    for (int index = KILN_CONV_WIDTH; index >= 0; index--) {
        const kiln_window_axis *window = &args->windows[index];
        const int tap = kiln_take_digit(&rest, args->axes[index].window);
        found.offset += (uint32_t)tap * window->dilation.value * (uint32_t)window->stride_bytes;
        found.bounds += kiln_tap_bounds(window, tap);
    }
    found.offset += (inner_channel + rest) * args->x_channel_stride;
    return found;
}

KILN_DEVICE uint32_t find_plain_place(const gemm_args *args, const gemm_tile *own, int place) {
    const int filter = own->first_filter + place;
    return filter < args->filters ? (uint32_t)filter * args->dy_channel_stride : KILN_NO_PLACE;
}

KILN_DEVICE int64_t find_image_offset(const gemm_args *args, const gemm_tile *own, int place) {
    const int column = own->first_column + place;
    uint32_t rest = (uint32_t)column;
    const int inner_channel = kiln_take_digit(&rest, args->inner_channels);
    const int tap = kiln_take_digit(&rest, args->taps);
    if (column >= args->columns) {
        return KILN_NO_OFFSET;
    }
    return args->first_tap_offset + tap * args->tap_stride +
           (inner_channel + (int)rest) * args->channel_stride;
}

KILN_DEVICE int64_t find_plain_offset(const gemm_args *args, const gemm_tile *own, int place) {
    const int filter = own->first_filter + place;
    if (filter >= args->filters) {
        return KILN_NO_OFFSET;
    }
    return own->part * args->part_stride +
           (own->group * args->filters + filter) * args->filter_stride;
}

#endif
