/* What the channels-last kernels for depthwise layers and small groups are told.
 *
 * A thread has a vector of neighbouring filters, and makes a run of targets along the width for
 * them. Along any axis, with a data gradient's taps counted from the last,
 *
 *     source * up = target * down + tap * dilation - pad
 *
 * where the layer's stride is `down` in a forward pass and `up` in a data gradient. A run's targets
 * are so far apart that the next target and the next tap lead to the same source. Targets that are
 * closer belong to different classes.
 *
 * Distances in memory are in bytes, but in elements for the weights. */
#ifndef KILN_CONV_CORRELATION_GROUPED_ARGS_H
#define KILN_CONV_CORRELATION_GROUPED_ARGS_H

#include "conv/correlation/args.h"
#include "core/divisor.h"

typedef struct kiln_grouped_axis {
    int32_t source, target, window; /* lengths */
    int32_t down, dilation, pad;
    kiln_divisor up;
    int32_t tap_stride;
    int64_t source_stride, target_stride;
} kiln_grouped_axis;

typedef struct kiln_grouped_layer {
    const void *source, *weights;
    void *target;
    int64_t source_sample_stride, target_sample_stride;
    kiln_grouped_axis axes[KILN_CONV_AXES];
    kiln_divisor channels, filters; /* in one group */
    int32_t all_filters;
    int32_t first_tap, channel_stride, filter_stride, group_stride; /* of the weights */
    bool accumulates;

    /* A block has the weights of one tile of filters, which is `lanes` vectors. */
    kiln_divisor tiles, lanes;
    /* A job is a thread's work. Its digits, fastest first: */
    kiln_divisor column_classes, runs, row_classes, bands, planes; /* and the sample */
    int32_t jobs;
    uint32_t source_step, target_step; /* between a run's neighbours */
    kiln_epilogue_args epilogue;
} kiln_grouped_layer;

/* The templates whose job is a run in each row of a band. */
typedef enum kiln_walk_form {
    KILN_WALK_PLAIN,       /* `depthwise` */
    KILN_WALK_QUADS,       /* `grouped` */
    KILN_WALK_STAGED_QUADS /* the same through a ring */
} kiln_walk_form;

typedef struct kiln_walk_tuning {
    kiln_walk_form form;
    int32_t planes, window, stride;
    int32_t vector, run;
    bool accumulates; /* where a problem asks for it */
} kiln_walk_tuning;

typedef struct kiln_walk_args {
    kiln_grouped_layer layer;
    /* Where the first job starts. */
    int32_t target_column, source_column, target_row, source_row;
    int32_t band_steps; /* that finish targets */
    kiln_prologue_args prologue;
} kiln_walk_args;

/* Template `any_window`, whose job is one run. */
typedef struct kiln_any_window_tuning {
    int32_t vector, run, taps;
    bool shares_source;
} kiln_any_window_tuning;

typedef struct kiln_any_window_args {
    kiln_grouped_layer layer;
    kiln_divisor window_rows, window_columns;
    kiln_divisor terms; /* of one sum */
    /* Along the width, taps `tap_spacing` apart meet sources `source_spacing` apart. */
    kiln_divisor tap_spacing, source_spacing;
    int32_t slots;  /* jobs that a block does at a time */
    int32_t rounds; /* and how often */
    bool widens;    /* the target is f32, and the source is not */
} kiln_any_window_args;

/* Template `wide_groups`. A tile is 32 filters of one group, and a slab as many of its channels. A
 * job is a wave's: one phase of a few pixels for each lane. The layer's `runs` and `bands` are the
 * columns and rows of a phase. */
enum { KILN_WIDE_SLAB = 32, KILN_WIDE_LANE_PIXELS = 4 };

typedef struct kiln_wide_groups_args {
    kiln_grouped_layer layer;
    int32_t batch;
    kiln_divisor group_tiles, slabs, window_columns;
    int32_t slab_taps; /* the slabs times the taps */
    int32_t part_jobs; /* of a block */
} kiln_wide_groups_args;

#endif
