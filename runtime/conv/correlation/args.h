/* The forward pass and the data gradient in one form, which their kernels and host logic both see.
 * Each correlates a source with the weights, and writes a target:
 *
 *                      source   target   channels   filters
 *     forward          x        y        C          K
 *     data gradient    dy       dx       K          C
 *
 * A forward pass is one correlation. A data gradient of stride s is s of them along each axis, its
 * phases. Each has a stride of 1, makes every s-th target and uses some of the taps, so that no
 * inserted zero is multiplied. */
#ifndef KILN_CONV_CORRELATION_ARGS_H
#define KILN_CONV_CORRELATION_ARGS_H

#include "conv/args.h"
#include "conv/fusion/args.h"

enum { KILN_CORRELATION_SOURCE, KILN_CORRELATION_WEIGHTS, KILN_CORRELATION_TARGET };

/* Output o of phase p is target p + o * phases, unless the phases are zones (zones.h).
 * With its tap t, which is the weights' tap first_tap + t * tap_step, it meets
 * source o * stride - pad + t * dilation. */
typedef struct kiln_correlation_axis {
    int64_t source, target, window; /* lengths */
    int64_t phases;
    int64_t stride, dilation, tap_step;
} kiln_correlation_axis;

/* One phase along one axis. It may have no taps, and its targets are then zero. Its pad may be
 * negative. */
typedef struct kiln_correlation_phase {
    int64_t outputs, taps, first_tap, pad;
} kiln_correlation_phase;

typedef struct kiln_correlation_shape {
    int64_t batch, groups;
    int64_t channels, filters; /* of the source and of the target, in one group */
    kiln_correlation_axis axes[KILN_CONV_AXES];
    int64_t taps;   /* the product of the windows */
    int64_t pixels; /* the batch times the target's lengths */
    kiln_conv_strides source, target;
    kiln_conv_strides weights; /* `outer` is between a group's filters */
    int64_t weights_group_stride;
} kiln_correlation_shape;

typedef struct kiln_correlation_general_args {
    const void *source, *weights;
    void *target;
    kiln_dtype target_dtype;
    bool accumulates, is_transposed;
    kiln_correlation_shape shape;
    kiln_conv_axis layer_axes[KILN_CONV_AXES];
    kiln_prologue_args prologue;
    kiln_epilogue_args epilogue;
} kiln_correlation_general_args;

#endif
