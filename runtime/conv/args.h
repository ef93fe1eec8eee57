/* What the weight gradient's kernels and their host logic both see. */
#ifndef KILN_CONV_ARGS_H
#define KILN_CONV_ARGS_H

#include <kiln/tensor.h>
#include <stdbool.h>

enum { KILN_CONV_X, KILN_CONV_DY, KILN_CONV_DW, KILN_CONV_INPUTS = KILN_CONV_DW };

/* Every problem has three spatial axes. Those that it lacks come first and have length 1. */
enum { KILN_CONV_DEPTH, KILN_CONV_HEIGHT, KILN_CONV_WIDTH, KILN_CONV_AXES };

/* Output o and tap t meet input o * stride - pad + t * dilation. The stride of a single output and
 * the dilation of a single tap are 1. */
typedef struct kiln_conv_axis {
    int64_t input, output, window;
    int64_t stride, dilation, pad;
} kiln_conv_axis;

/* In elements. An axis of length 1 has the stride that packed channels-last order would give it. */
typedef struct kiln_conv_strides {
    int64_t outer; /* between samples or, in dw, between filters */
    int64_t space[KILN_CONV_AXES];
    int64_t channel;
} kiln_conv_strides;

typedef struct kiln_conv_shape {
    int64_t batch, groups;
    int64_t channels, filters; /* in one group */
    kiln_conv_axis axes[KILN_CONV_AXES];
    int64_t taps;      /* the product of the windows */
    int64_t positions; /* the batch times the outputs: the length of every sum */
    kiln_conv_strides x, dy, dw;
} kiln_conv_shape;

/* Where a kernel's sums go: to f32 partials in the workspace, or to dw itself. Part p's sum for
 * filter k (counted over all groups), tap t (row-major) and the group's channel c is element
 *
 *     p * part_stride + k * filter_stride + t * tap_stride + c * channel_stride
 *
 * Every part must write all of its sums, zeros included. */
typedef struct kiln_conv_output {
    void *data;
    kiln_dtype dtype;
    bool accumulates;
    int64_t part_stride, filter_stride, tap_stride, channel_stride;
} kiln_conv_output;

/* All that plain_sum.h needs. */
typedef struct kiln_conv_inputs {
    const void *x, *dy;
    kiln_conv_shape shape;
} kiln_conv_inputs;

typedef struct kiln_conv_general_args {
    kiln_conv_inputs inputs;
    kiln_conv_output output;
    bool writes_dw; /* with dw's own strides, whose taps need not be evenly spaced */
} kiln_conv_general_args;

/* The general kernel's block takes this many sums at a time. */
enum { KILN_CONV_GENERAL_SUMS = 32 };

#endif
