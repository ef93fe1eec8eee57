/* What `one_pixel` and its host logic both see. */
#ifndef KILN_CONV_WEIGHTS_ONE_PIXEL_ARGS_H
#define KILN_CONV_WEIGHTS_ONE_PIXEL_ARGS_H

#include "conv/args.h"
#include "core/divisor.h"

/* A thread has a sum for each of so many filters, and loads so many samples at once. */
enum { KILN_CONV_ONE_PIXEL_FILTERS = 4, KILN_CONV_ONE_PIXEL_SAMPLES = 8 };

/* The strides are in bytes. */
typedef struct kiln_conv_one_pixel_matrix {
    const void *data;
    uint32_t sample_stride, channel_stride;
} kiln_conv_one_pixel_matrix;

typedef struct kiln_conv_one_pixel_args {
    kiln_conv_one_pixel_matrix x, dy;
    kiln_divisor channels;
    int32_t filters, batch;
    kiln_conv_output output;
} kiln_conv_one_pixel_args;

#endif
