/* What the halo kernels share with their host logic.
 *
 * A block owns a slab of channels and takes tiles of output positions in turn. For each it copies a
 * box of dy and the box of x under it into shared memory, and uses them for every tap. A tile is
 * made of strips, each `run` neighbouring outputs along w, and has a power of two of them along
 * every axis. A dilated axis without a stride is dealt out into phases, each an undilated problem
 * on every so many positions, so that dilation does not widen the halo.
 *
 * A column is one place in the window with a few channels of x there. A bundle is the fewest groups
 * whose channels make whole columns and whose filters make whole pieces. A job multiplies some of a
 * bundle's columns by some of its filters, and drops the products that cross from group to group.
 * A worker, a wave or a thread, keeps one job's sums in registers. If a block has workers to spare,
 * they form several crews that share out the strips. */
#ifndef KILN_CONV_WEIGHTS_HALO_ARGS_H
#define KILN_CONV_WEIGHTS_HALO_ARGS_H

#include "core/divisor.h"

#include <stdint.h>

enum { KILN_HALO_W, KILN_HALO_H, KILN_HALO_D, KILN_HALO_N, KILN_HALO_AXES };

typedef enum kiln_halo_form { KILN_HALO_GROUPED, KILN_HALO_FMA, KILN_HALO_STEM } kiln_halo_form;

typedef struct kiln_halo_tuning {
    kiln_halo_form form;
    int32_t run;             /* outputs in a strip, along w */
    int32_t images;          /* that a strip spans, whose elements of x lie interleaved */
    int32_t slide;           /* neighbouring taps along w that share a column's loads */
    int32_t step_strips;     /* that a worker takes at once */
    int32_t column_channels; /* in a column */
    int32_t piece_filters;   /* in a piece */
    int32_t job_columns;
    int32_t job_filters;
    int32_t stages;
    int32_t stage_bytes;
} kiln_halo_tuning;

/* One operand's box. A pixel is the slab's channels at one position, and is copied in units. The
 * pixels of a stem's x are too short for that: there, each unit of a row counts as a pixel. */
typedef struct kiln_halo_box {
    int32_t strides[KILN_HALO_AXES];       /* bytes, in the tensor */
    int32_t lengths[KILN_HALO_AXES];       /* of the tensor; beyond them the box holds zeros */
    int32_t origins[KILN_HALO_AXES];       /* where the first tile's box starts */
    int32_t steps[KILN_HALO_AXES];         /* from one tile's box to the next */
    int32_t gaps[KILN_HALO_AXES];          /* from one of the box's pixels to the next */
    int32_t pitches[KILN_HALO_AXES];       /* bytes between pixels, in shared memory */
    int32_t strip_pitches[KILN_HALO_AXES]; /* the same between strips */
    int32_t output_pitch;                  /* and between a strip's outputs */
    int32_t start;                         /* of the box in a stage */
    int32_t width;                         /* in the tensor, gaps included */
    kiln_divisor height, depth;
    int32_t unit_bytes;     /* 16, 4 or 2 */
    int32_t slab_bytes;     /* from one slab's channels to the next */
    int32_t channel_bytes;  /* of all slabs */
    kiln_divisor units;     /* in a pixel */
    kiln_divisor row_lanes; /* threads that share a row: `units` for each of several pixels */
    int32_t lanes;          /* for all rows */
    int32_t lane_step;      /* along w, from one of a thread's pixels to the next */
    int32_t lane_pitch;     /* the bytes of that step, in shared memory */
    int64_t lane_stride;    /* and in the tensor */
} kiln_halo_box;

typedef struct kiln_halo_args {
    const char *x, *dy;
    float *partials; /* [split][filters][taps][channels in a group] */
    int32_t part_stride, filter_stride;
    kiln_halo_box x_box, dy_box;
    int32_t first_dy_lane; /* threads before it copy x */

    int32_t tiles;
    kiln_divisor phases[KILN_HALO_N], tile_counts[KILN_HALO_N];
    /* A strip's number holds its place along each axis in these bits. */
    int32_t strip_shifts[KILN_HALO_AXES], strip_masks[KILN_HALO_AXES];
    int32_t strips;
    int32_t tile_products; /* the most that one tile adds to a sum of one crew */

    /* Blocks count slabs, then passes over a slab's jobs, then splits. */
    kiln_divisor slabs, passes;
    int32_t split;
    int32_t slab_channels, slab_filters;

    /* Jobs count parts of a bundle's filters, then bundles, then parts of its columns. */
    kiln_divisor crew_jobs, filter_parts, bundles;
    int32_t crews;
    int32_t bundle_channels, bundle_filters;

    /* Columns count parts of a bundle's channels, then slides along w, then taps along h and d. */
    kiln_divisor channel_parts, slides, window_height;
    int32_t columns;
    int32_t first_tap;                /* bytes from a strip's place in the box of x */
    int32_t tap_pitches[KILN_HALO_N]; /* bytes */

    kiln_divisor group_channels, group_filters;
    int32_t filters, window_width;
} kiln_halo_args;

#endif
