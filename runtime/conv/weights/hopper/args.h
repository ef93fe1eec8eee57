/* What the Hopper kernels and their host logic both see. */
#ifndef KILN_CONV_WEIGHTS_HOPPER_ARGS_H
#define KILN_CONV_WEIGHTS_HOPPER_ARGS_H

#include "conv/args.h"
#include "core/divisor.h"
#include "device/prefetch_range.h"
#include "platform/hopper_host.h"

typedef struct kiln_conv_hopper_tuning {
    int32_t tile_filters;
    int32_t tile_panels; /* a panel is `panel_channels` channels at one tap */
    int32_t panel_channels;
    int32_t row_channels;     /* that one copy brings of a pixel */
    bool shares_x, shares_dy; /* with the neighbouring block along y, or along x */
    int32_t ring_bytes;       /* shared memory for the stages */
    int32_t sums_bytes;       /* of that, which the finished tile takes */
} kiln_conv_hopper_tuning;

enum { KILN_CONV_HOPPER_MOST_STAGES = 16, KILN_CONV_HOPPER_MOST_TEAM = 8 };

/* The grid is column tiles x filter tiles of all groups x split. Block z takes steps z, z + split
 * and so on, so that the blocks sweep through memory side by side, backwards. */
typedef struct kiln_conv_hopper_work {
    int32_t filters, channels; /* in one group */
    int32_t taps;
    kiln_divisor filter_tiles;   /* in one group */
    kiln_divisor channel_panels; /* at one tap */
    int32_t steps;
    uint32_t stages, stage_bytes;
    int32_t team_shift; /* 2 to this power of blocks along z form a cluster and make one part */
    bool is_brief;      /* see kiln_conv_hopper_is_brief() */
} kiln_conv_hopper_work;

typedef struct kiln_conv_im2col_axis {
    kiln_divisor output, window;
    int32_t stride, dilation, pad;
} kiln_conv_im2col_axis;

/* The copy engine needs rows that start on a vector. Where a matrix's pixels do not, 2 to the power
 * of `shift` pixels form one row that does. Block z takes only the pixels at one place in such
 * rows, its phase, z modulo their number. Its copies start at the vector before, so its tile lies
 * up to 7 filters and channels early. */
typedef struct kiln_conv_im2col_phases {
    int32_t shift;
    int32_t filters;           /* of dw; the work's count those before the first too */
    int32_t x_pitch, dy_pitch; /* elements from one pixel to the next; 0 without phases */
} kiln_conv_im2col_phases;

typedef struct kiln_conv_im2col_geometry {
    kiln_conv_im2col_phases phases;
    int32_t spatial_rank;                       /* 0: x is a plain matrix, like dy */
    kiln_conv_im2col_axis axes[KILN_CONV_AXES]; /* in the copy engine's order, the width first */
} kiln_conv_im2col_geometry;

typedef struct kiln_conv_halo_axis {
    kiln_divisor patches, dilation;
    int32_t size; /* of a patch, less its halo */
    int32_t pad;
} kiln_conv_halo_axis;

/* A step takes one patch, whose width times its images is the depth of one product. */
typedef struct kiln_conv_halo_geometry {
    kiln_conv_halo_axis width, height;
    int32_t images;
    int32_t x_height, dy_height;
    kiln_divisor planes; /* of dy */
    int32_t depth_stride, depth_dilation, depth_pad;
    int32_t x_bytes, dy_bytes; /* of a patch with its halo */
    int32_t x_plane_bytes, dy_row_bytes;
} kiln_conv_halo_geometry;

typedef union kiln_conv_hopper_geometry {
    kiln_conv_im2col_geometry im2col;
    kiln_conv_halo_geometry halo;
    kiln_divisor image_steps; /* of hopper_pointwise */
} kiln_conv_hopper_geometry;

typedef struct kiln_conv_hopper_args {
    kiln_tensor_map x, dy;
    kiln_prefetch_range x_ahead, dy_ahead;
    kiln_conv_output output;
    kiln_conv_hopper_work work;
    kiln_conv_hopper_geometry geometry;
    bool redoes_nans; /* there is no merge to do it */
    kiln_conv_inputs inputs;
} kiln_conv_hopper_args;

#endif
