/* What `hopper_threads` and `hopper_direct` and their host logic see, beside a gather. */
#ifndef KILN_MATRIX_HOPPER_ARGS_H
#define KILN_MATRIX_HOPPER_ARGS_H

#include "conv/fusion/args.h"
#include "device/prefetch_range.h"
#include "matrix/args.h"

/* A panel has this many places and depths. It is a gather's step. */
enum { KILN_MATRIX_PANEL = 64 };

/* Blocks in the cluster that shares a tile. */
enum { KILN_MATRIX_MOST_TEAM = 8 };

/* A step of `hopper_direct` has this many depths, of which a lane has a run. */
enum { KILN_DIRECT_STEP = 32, KILN_DIRECT_RUN = 8, KILN_DIRECT_MOST_DEPTH = 8192 };

typedef struct kiln_matrix_hopper_tuning {
    kiln_matrix_tuning tile;      /* whose vectors are single elements */
    int32_t stage_panels, stages; /* of `hopper_threads` */
    int32_t steps;                /* of `hopper_direct` */
    int32_t whole_inputs;
} kiln_matrix_hopper_tuning;

typedef struct kiln_matrix_hopper_operand {
    const char *data;   /* no element lies before this, or 2^32 bytes after */
    int32_t copy_bytes; /* 2, 4, 8 or 16 */
    kiln_prefetch_range ahead;
} kiln_matrix_hopper_operand;

typedef struct kiln_matrix_hopper_args {
    kiln_matrix_hopper_operand image, plain;
    int32_t split_shift; /* 2 to this power of blocks share each tile's panels */
    kiln_epilogue_args epilogue;
} kiln_matrix_hopper_args;

#endif
