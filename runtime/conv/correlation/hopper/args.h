/* What Hopper's correlation kernels and their host logic both see.
 *
 * A tile is some filters of one group, by some outputs of a phase. A block stays on its compute
 * unit and takes every so many tiles, each in all its phases. One tile in one phase is a job. */
#ifndef KILN_CONV_CORRELATION_HOPPER_ARGS_H
#define KILN_CONV_CORRELATION_HOPPER_ARGS_H

#include "conv/correlation/args.h"
#include "core/divisor.h"
#include "device/prefetch_range.h"
#include "platform/hopper_host.h"

enum {
    KILN_HOPPER_MOST_STAGES = 64,                                   /* in each ring */
    KILN_HOPPER_MOST_PREPARED_STAGES = KILN_HOPPER_MOST_STAGES / 2, /* with a function before */
    KILN_HOPPER_MOST_PHASES = 16,                                   /* along each axis */
    KILN_HOPPER_PATCH_ROW = 8 /* pixels that wgmma reads from consecutive rows */
};

typedef struct kiln_hopper_tuning {
    int32_t tile_filters, tile_pixels;
    int32_t panel_bytes; /* of one pixel's channels in a stage */
    int32_t consumers;   /* warpgroups that share a tile */
    int32_t turns;       /* such sets, which take turns at the tensor cores */
    int32_t blocks;      /* in a cluster, which loads its weights once */
    int32_t ring_bytes;  /* shared memory for the stages of both rings */
    int32_t box_rows;    /* of the weights' map */
    bool splits;
    bool is_depth_slow; /* in the weights */
    int32_t whole_inputs;
} kiln_hopper_tuning;

typedef struct kiln_hopper_phase {
    int32_t taps;
    int32_t first_tap; /* this axis's share of the index among all the weights' taps */
    int32_t offset;    /* of the first tap's source from the axis's origin */
} kiln_hopper_phase;

/* Output o of phase p is target p * phase_step + o * output_step. With tap t, it meets source
 * origin + o * stride + the phase's offset + t * dilation. */
typedef struct kiln_hopper_axis {
    kiln_divisor tiles; /* hopper_im2col: a phase's outputs; hopper_halo: its patches */
    kiln_divisor phases;
    int32_t phase_step, output_step;
    int32_t origin, stride, dilation;
    int32_t tap_step;
    int32_t target;       /* length */
    int64_t target_bytes; /* stride */
    kiln_hopper_phase of_phase[KILN_HOPPER_MOST_PHASES];
} kiln_hopper_axis;

/* A patch of hopper_halo is [rows along axis 1][columns along axis 0][images][channels]. Less its
 * halo, a row has KILN_HOPPER_PATCH_ROW pixels. */
typedef struct kiln_hopper_patch {
    int32_t image_shift;  /* there are 2 to this power of images */
    int32_t row_bytes;    /* with the halo */
    int32_t tap_bytes[2]; /* between the sources of neighbouring taps */
} kiln_hopper_patch;

typedef struct kiln_hopper_work {
    kiln_hopper_axis axes[KILN_CONV_AXES]; /* in the source's map's order, fastest first */
    int32_t spatial_rank;                  /* of hopper_im2col's map; 0 for a plain matrix */
    kiln_hopper_patch patch;

    int32_t batch, channels, filters;
    kiln_divisor phases; /* that a block takes of each tile */
    kiln_divisor filter_tiles, groups;
    int32_t tiles;         /* of a cluster's size, in all */
    int32_t panels;        /* of channels, at each tap */
    int32_t last_slices;   /* the wgmma instructions that the last panel needs */
    int32_t last_box_rows; /* of the weights, or 0 if their boxes are all whole */
    int32_t split_shift;   /* 2 to this power of blocks share each tile's panels */
    int32_t load_products; /* that a stage of the source adds to a chain, at most */

    kiln_divisor source_stages, weights_stages;
    int32_t source_bytes, source_stage_bytes;
    bool keeps_weights; /* the ring holds all that a tile needs, and the block's tiles share them */
    kiln_l2_policy source_policy;

    int64_t target_image_bytes, target_filter_bytes; /* strides */
    kiln_dtype target_dtype;
    bool accumulates;
    bool prepares; /* a function is applied to each stage of the source */
} kiln_hopper_work;

typedef struct kiln_hopper_fusion {
    kiln_prologue_args prologue;
    kiln_epilogue_args epilogue;
    /* These tell a patch's padding from its sources. */
    int32_t source_lengths[KILN_CONV_AXES];
    kiln_divisor patch_row; /* pixels, with the halo */
} kiln_hopper_fusion;

typedef struct kiln_hopper_args {
    kiln_tensor_map source, weights, last_weights;
    void *target;
    kiln_prefetch_range source_ahead, weights_ahead;
    kiln_hopper_work work;
    kiln_hopper_fusion fusion;
} kiln_hopper_args;

#endif
