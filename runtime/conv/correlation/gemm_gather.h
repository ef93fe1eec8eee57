/* The forward pass and the data gradient as templates/matrix/kernel.j2 asks for them. The source is
 * the image. */
#ifndef KILN_CONV_CORRELATION_GEMM_GATHER_H
#define KILN_CONV_CORRELATION_GEMM_GATHER_H

#include "conv/correlation/gemm_args.h"
#include "matrix/gather.h"

typedef kiln_correlation_gemm_args gemm_args;

typedef struct gemm_tile {
    int group, first_filter, first_pixel;
    int first_sample; /* from which the source's places count, so that they fit in 32 bits */
    int phases[KILN_CONV_AXES];
    int depth, steps;
} gemm_tile;

KILN_DEVICE const kiln_correlation_gemm_phase *phase_of(const gemm_args *args, const gemm_tile *own,
                                                        int axis) {
    return &args->phases[args->axes[axis].first_phase + own->phases[axis]];
}

/* The tiles that read the same pixels are neighbours, and find them in the L2. */
KILN_DEVICE gemm_tile find_tile(const gemm_args *args) {
    uint32_t rest = blockIdx.x;
    gemm_tile found;
    found.first_filter = kiln_take_digit(&rest, args->filter_tiles) * args->tile_filters;
    found.depth = args->channels;
    KILN_UNROLL
    for (int axis = KILN_CONV_WIDTH; axis >= 0; axis--) {
        found.phases[axis] = kiln_take_digit(&rest, args->axes[axis].phases);
        const kiln_correlation_gemm_phase *phase = phase_of(args, &found, axis);
        found.depth *= phase->has_taps * (int)phase->taps.value;
    }
    found.group = kiln_take_digit(&rest, args->groups);
    found.first_pixel = (int)rest * args->tile_pixels;
    found.first_sample = (int)kiln_divide((uint32_t)found.first_pixel, args->sample_pixels);
    found.steps =
        (int)kiln_divide((uint32_t)found.depth + args->tile_depth.value - 1, args->tile_depth);
    return found;
}

/* One channel at one tap. */
KILN_DEVICE kiln_depth find_depth(const gemm_args *args, const gemm_tile *own, int depth) {
    uint32_t rest = (uint32_t)depth;
    int channel = kiln_take_digit(&rest, args->inner_channels);
    int64_t source =
        own->first_sample * args->source_sample_stride + own->group * args->source_group_stride;
    int64_t weights = own->group * args->weights_group_stride;
    uint32_t bounds = 0;
    KILN_UNROLL
    for (int index = KILN_CONV_WIDTH; index >= 0; index--) {
        const kiln_window_axis *window = &args->windows[index];
        const kiln_correlation_gemm_axis *axis = &args->axes[index];
        const kiln_correlation_gemm_phase *phase = phase_of(args, own, index);
        const int tap = kiln_take_digit(&rest, phase->taps);
        source += (tap * (int)window->dilation.value - phase->pad) * window->stride_bytes;
        weights += (phase->first_tap + tap * axis->tap_step) * axis->weights_stride;
        bounds += kiln_tap_bounds(window, tap);
    }
    channel += (int)rest;
    source += channel * args->source_channel_stride;
    weights += channel * args->weights_channel_stride;
    return kiln_make_depth(depth < own->depth, args->source, source, bounds, args->weights,
                           weights);
}

/* One pixel's window. */
KILN_DEVICE kiln_image_place find_image_place(const gemm_args *args, const gemm_tile *own,
                                              int place) {
    uint32_t rest = (uint32_t)(own->first_pixel + place);
    kiln_image_place found = {0, rest < (uint32_t)args->pixels ? KILN_PLACE_EXISTS : 0};
    KILN_UNROLL
    for (int index = KILN_CONV_WIDTH; index >= 0; index--) {
        const kiln_window_axis *window = &args->windows[index];
        const int start = kiln_take_digit(&rest, args->axes[index].outputs) * window->stride;
        found.offset += (uint32_t)start * (uint32_t)window->stride_bytes;
        found.bounds += kiln_window_bounds(window, start - phase_of(args, own, index)->pad);
    }
    found.offset += (rest - (uint32_t)own->first_sample) * (uint32_t)args->source_sample_stride;
    return found;
}

KILN_DEVICE uint32_t find_plain_place(const gemm_args *args, const gemm_tile *own, int place) {
    const int filter = own->first_filter + place;
    return filter < args->filters ? (uint32_t)filter * args->weights_filter_stride : KILN_NO_PLACE;
}

/* A shorter phase has pixels past the target's end. */
KILN_DEVICE int64_t find_image_offset(const gemm_args *args, const gemm_tile *own, int place) {
    const int pixel = own->first_pixel + place;
    uint32_t rest = (uint32_t)pixel;
    bool exists = pixel < args->pixels;
    int64_t offset = 0;
    KILN_UNROLL
    for (int index = KILN_CONV_WIDTH; index >= 0; index--) {
        const kiln_correlation_gemm_axis *axis = &args->axes[index];
        const int target =
            own->phases[index] + kiln_take_digit(&rest, axis->outputs) * (int)axis->phases.value;
        exists &= target < axis->target;
        offset += target * axis->target_stride;
    }
    return exists ? offset + rest * args->target_sample_stride : KILN_NO_OFFSET;
}

/* The target's, counted over all groups. */
KILN_DEVICE int find_channel(const gemm_args *args, const gemm_tile *own, int place) {
    return own->group * args->filters + own->first_filter + place;
}

KILN_DEVICE int64_t find_plain_offset(const gemm_args *args, const gemm_tile *own, int place) {
    if (own->first_filter + place >= args->filters) {
        return KILN_NO_OFFSET;
    }
    return find_channel(args, own, place) * args->target_filter_stride;
}

#endif
