/* Cutting a channels-first depthwise layer into tiles, for any direction. */
#ifndef KILN_CONV_PLANES_TILES_H
#define KILN_CONV_PLANES_TILES_H

#include "conv/planes/args.h"
#include "core/algorithm.h"

typedef struct kiln_planes_layer {
    int64_t batch, groups, channels, filters;
    const kiln_conv_axis *axes;
    const kiln_conv_strides *source, *target;
    int32_t element_bytes;
    bool is_empty, is_transposed;
    /* Each thread has a float in shared memory for each tap, instead of each plane. */
    bool sums_taps;
} kiln_planes_layer;

/* Fills `tiles` but for its pointers, and sets the schedule's time; or refuses. */
bool kiln_planes_cut(const kiln_request *request, kiln_schedule *schedule,
                     const kiln_planes_layer *layer, kiln_planes_tiles *tiles);

#endif
