/* What a correlation's gather and host logic both see, on the portable matrix engine. In each group
 * and phase, the product's places are the target's pixels and its filters, and its depth is the
 * pairs of a tap and a channel. */
#ifndef KILN_CONV_CORRELATION_GEMM_ARGS_H
#define KILN_CONV_CORRELATION_GEMM_ARGS_H

#include "conv/args.h"
#include "matrix/hopper_args.h"

enum { KILN_CORRELATION_GEMM_PHASES = 36 }; /* of the three axes, added up */

typedef struct kiln_correlation_gemm_phase {
    kiln_divisor taps; /* 1 where there are none */
    int32_t has_taps, first_tap, pad;
} kiln_correlation_gemm_phase;

typedef struct kiln_correlation_gemm_axis {
    kiln_divisor phases;
    kiln_divisor outputs; /* of the longest phase */
    int32_t first_phase;  /* in the list */
    int32_t target, tap_step;
    int64_t weights_stride, target_stride;
} kiln_correlation_gemm_axis;

/* The strides of the source and the weights are in bytes, and the target's in elements. */
typedef struct kiln_correlation_gemm_args {
    const char *source, *weights;
    kiln_matrix_output output;
    kiln_window_axis windows[KILN_CONV_AXES];
    kiln_correlation_gemm_axis axes[KILN_CONV_AXES];
    uint32_t guards;
    int64_t source_sample_stride, source_group_stride, source_channel_stride;
    int64_t weights_group_stride, weights_channel_stride;
    uint32_t weights_filter_stride;
    int64_t target_sample_stride, target_filter_stride;
    int32_t channels;
    kiln_divisor inner_channels; /* that are faster than the taps in the depth: all, or 1 */
    kiln_divisor filter_tiles, groups, sample_pixels;
    kiln_divisor tile_depth;
    int32_t filters, pixels; /* of one phase */
    int32_t tile_filters, tile_pixels;
    kiln_correlation_gemm_phase phases[KILN_CORRELATION_GEMM_PHASES];
} kiln_correlation_gemm_args;

typedef struct kiln_correlation_threads_args {
    kiln_matrix_hopper_args engine;
    kiln_correlation_gemm_args gather;
} kiln_correlation_threads_args;

#endif
