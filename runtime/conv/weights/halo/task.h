/* How a halo kernel cuts up a problem: its channels into jobs and slabs (jobs.c), and its
 * positions into tiles (tiles.c). args.h defines the words. */
#ifndef KILN_CONV_WEIGHTS_HALO_TASK_H
#define KILN_CONV_WEIGHTS_HALO_TASK_H

#include "conv/weights/halo/args.h"
#include "conv/weights/problem.h"

typedef struct kiln_halo_axis {
    int64_t input, output, window;
    int64_t stride, dilation, pad;
    int64_t x_stride, dy_stride; /* bytes */
    int64_t gap;                 /* between a phase's positions; `dilation` is within a phase */
} kiln_halo_axis;

/* A problem as one instance sees it. */
typedef struct kiln_halo_task {
    const kiln_conv_problem *problem;
    const kiln_device_info *device;
    const kiln_halo_tuning *tuning;
    kiln_halo_axis axes[KILN_HALO_AXES];
    int64_t phases; /* of all axes together */
    int64_t wave_size;
    int64_t threads, workers;      /* in a block */
    int64_t resident, unit_blocks; /* blocks that the device and a compute unit hold */
    int64_t bundles, bundle_channels, bundle_filters;
    int64_t channel_parts, slides, columns;
    int64_t filter_parts, column_parts; /* a bundle has a job for each pair */
    int32_t x_unit_bytes, dy_unit_bytes;
} kiln_halo_task;

typedef struct kiln_halo_slabs {
    int64_t count;
    int64_t bundles; /* in one */
    int64_t passes, crew_jobs, crews;
    int64_t x_bytes, dy_bytes; /* of a pixel */
} kiln_halo_slabs;

typedef struct kiln_halo_tile {
    int64_t strips[KILN_HALO_AXES];
    int64_t counts[KILN_HALO_AXES]; /* of tiles, in one phase */
    int64_t inputs[KILN_HALO_AXES]; /* the extents of the box of x */
} kiln_halo_tile;

typedef struct kiln_halo_cut {
    kiln_halo_slabs slabs;
    kiln_halo_tile tile;
    int64_t split;
} kiln_halo_cut;

typedef struct kiln_halo_bytes {
    int64_t x, dy;
} kiln_halo_bytes;

static inline int64_t kiln_halo_product(const int64_t values[KILN_HALO_AXES]) {
    return values[KILN_HALO_W] * values[KILN_HALO_H] * values[KILN_HALO_D] * values[KILN_HALO_N];
}

/* In outputs. */
static inline int64_t kiln_halo_strip_length(const kiln_halo_tuning *tuning, int axis) {
    return axis == KILN_HALO_W ? tuning->run : axis == KILN_HALO_N ? tuning->images : 1;
}

static inline int64_t kiln_halo_strip_outputs(const kiln_halo_tuning *tuning) {
    return (int64_t)tuning->run * tuning->images;
}

static inline int64_t kiln_halo_tile_count(const kiln_halo_task *task, const kiln_halo_tile *tile) {
    return task->phases * kiln_halo_product(tile->counts);
}

/* What a block copies for one tile. */
static inline kiln_halo_bytes kiln_halo_tile_bytes(const kiln_halo_task *task,
                                                   const kiln_halo_slabs *slabs,
                                                   const kiln_halo_tile *tile) {
    return (kiln_halo_bytes){kiln_halo_product(tile->inputs) * slabs->x_bytes,
                             kiln_halo_product(tile->strips) *
                                 kiln_halo_strip_outputs(task->tuning) * slabs->dy_bytes};
}

/* For the algorithms, once they have found a problem to be of their kind. */
bool kiln_halo_schedule(const kiln_request *request, kiln_schedule *schedule);
kiln_status kiln_halo_launch(const kiln_schedule *schedule, const kiln_call *call);

/* Refuses windows and strides that the instance cannot slide along. */
bool kiln_halo_check_slide(const kiln_request *request, const kiln_halo_tuning *tuning);

/* Refuses sizes and strides that the instance cannot take. */
bool kiln_halo_make_task(const kiln_request *request, const kiln_instance *instance,
                         kiln_halo_task *task);

/* Even slabs of at most so many bundles. */
kiln_halo_slabs kiln_halo_cut_slabs(const kiln_halo_task *task, int64_t most_bundles);

void kiln_halo_set_jobs(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                        kiln_halo_args *args);

/* A tile of one strip. */
kiln_halo_tile kiln_halo_first_tile(const kiln_halo_task *task);

/* Doubles the tile along the axis that leaves the least to copy. False if it has a step's strips
 * and outgrows a stage. */
bool kiln_halo_grow_tile(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                         kiln_halo_tile *tile);

void kiln_halo_set_tiles(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                         const kiln_halo_tile *tile, kiln_halo_args *args);

/* What any tiles at all take, for one bundle. */
typedef struct kiln_halo_floor {
    double steps, step_clocks;
    double tiles;       /* were each to fill a stage */
    double copy_clocks; /* and to start on those tiles */
} kiln_halo_floor;

kiln_halo_floor kiln_halo_find_floor(const kiln_halo_task *task, const kiln_halo_tile *first);

/* With the merge, no tile's estimate is below this. NULL stands for any slabs. */
double kiln_halo_least_microseconds(const kiln_request *request, const kiln_halo_task *task,
                                    const kiln_halo_floor *floor, const kiln_halo_slabs *slabs);

/* Less the merge. */
double kiln_halo_microseconds(const kiln_device_info *device, const kiln_halo_task *task,
                              const kiln_halo_cut *cut);

#endif
