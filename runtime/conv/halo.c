/* Host logic of the halo kernels: it weighs slabs and tiles against each other, and launches. */
#include "conv/halo.h"

#include "conv/channels_last.h"
#include "core/arithmetic.h"
#include "platform/platform.h"

#include <math.h>

typedef struct halo_state {
    kiln_conv_state common;
    kiln_halo_args args;
} halo_state;

typedef struct arrangement {
    kiln_halo_slabs slabs;
    kiln_halo_tile tile;
    int64_t split;
    double microseconds; /* less the merge */
    double merge_microseconds;
} arrangement;

enum { SLAB_TRIALS = 3, FEW_TILES = 8 };

/* Clocks of a whole compute unit, fitted on an H100. */
static const double PRODUCT_CLOCKS = 1.6; /* for 16 x 8 x 16 on the matrix cores */
static const double GATHER_CLOCKS = 10;   /* for 16 x 16 elements, loaded one by one */
static const double COPY_CLOCKS = 0.02;   /* for a byte, in units of 16 */
static const double TILE_CLOCKS = 300;    /* to start on a tile's copies */
static const double OVERLAP_LOSS = 0.25;  /* of the shorter of two things done at once */
static const double START_MICROSECONDS = 3;

static double overlap(double a, double b) {
    return a > b ? a + OVERLAP_LOSS * b : b + OVERLAP_LOSS * a;
}

/* One worker's step: its products overlap its loads from shared memory, at 128 bytes a clock. */
static double step_clocks(const kiln_halo_tuning *tuning) {
    const double rows = tuning->job_columns * tuning->column_channels;
    const double products = rows * tuning->job_filters * tuning->slide * tuning->run;
    const double x_loads = rows * (tuning->run + tuning->slide - 1);
    const double dy_loads = tuning->job_filters * tuning->run;
    if (tuning->form == KILN_HALO_FMA) {
        return overlap((products + 2 * (x_loads + dy_loads) + 24) / 128, (x_loads + dy_loads) / 32);
    }
    const double x_clocks = tuning->form == KILN_HALO_STEM ? GATHER_CLOCKS / 16 : 0.25;
    return overlap(products / 128 * PRODUCT_CLOCKS, x_loads * x_clocks + dy_loads / 4);
}

static double tile_clocks(const kiln_halo_task *task, const arrangement *made) {
    const kiln_halo_slabs *slabs = &made->slabs;
    const int64_t strips = kiln_halo_product(made->tile.strips);
    const int64_t steps = kiln_ceil_div(strips, task->tuning->step_strips * slabs->crews);
    const double x_copies =
        (double)(kiln_halo_product(made->tile.inputs) * slabs->x_bytes) / task->x_unit_bytes;
    const double dy_copies =
        (double)(strips * task->tuning->run * slabs->dy_bytes) / task->dy_unit_bytes;
    return TILE_CLOCKS + (x_copies + dy_copies) * 16 * COPY_CLOCKS +
           (double)(steps * task->workers) * step_clocks(task->tuning);
}

static void estimate(const kiln_request *request, const kiln_halo_task *task, int64_t resident,
                     arrangement *made) {
    const kiln_device_info *device = request->device;
    const int64_t tiles = kiln_halo_tile_count(task, &made->tile);
    const int64_t part_blocks = made->slabs.count * made->slabs.passes;
    made->split = kiln_conv_choose_split(request, kiln_clamp(resident / part_blocks, 1, tiles));
    const int64_t unit_tiles = kiln_ceil_div(tiles, made->split) *
                               kiln_ceil_div(part_blocks * made->split, device->compute_units);
    const double working = (double)unit_tiles * tile_clocks(task, made) / device->clock_megahertz;
    const double reading = kiln_memory_microseconds(device, task->problem->input_bytes);
    made->microseconds = START_MICROSECONDS + overlap(working, reading);
    made->merge_microseconds = kiln_conv_merge_microseconds(request, made->split);
}

/* The largest tile that fits a stage, or the first that busies all crews and leaves a block few. */
static bool choose_tile(const kiln_halo_task *task, int64_t resident, arrangement *made) {
    const int64_t part_blocks = made->slabs.count * made->slabs.passes;
    const int64_t step_strips = task->tuning->step_strips;
    kiln_halo_tile tile = kiln_halo_first_tile(task);
    int64_t strips = 0;
    while (kiln_halo_grow_tile(task, &made->slabs, &tile)) {
        made->tile = tile;
        strips = kiln_halo_product(tile.strips);
        const bool is_whole = kiln_halo_product(tile.counts) == 1;
        if (strips >= step_strips * (is_whole ? 1 : made->slabs.crews) &&
            kiln_halo_tile_count(task, &tile) * part_blocks <= FEW_TILES * resident) {
            break;
        }
    }
    return strips >= task->tuning->step_strips;
}

/* Starts from slabs with a job for every worker. Narrower ones leave room for larger tiles, which
 * have less halo. */
static arrangement arrange(const kiln_request *request, const kiln_halo_task *task,
                           int64_t resident) {
    const int64_t bundle_jobs = task->filter_parts * task->column_parts;
    int64_t bundles = task->tuning->form == KILN_HALO_STEM
                          ? 1
                          : kiln_clamp(task->workers / bundle_jobs, 1, task->bundles);
    arrangement best = {.microseconds = INFINITY};
    for (int trials = 0; trials < SLAB_TRIALS && bundles > 0; bundles /= 2) {
        arrangement made = {.slabs = kiln_halo_cut_slabs(task, bundles)};
        if (!choose_tile(task, resident, &made)) {
            continue;
        }
        trials++;
        estimate(request, task, resident, &made);
        if (made.microseconds + made.merge_microseconds <
            best.microseconds + best.merge_microseconds) {
            best = made;
        }
    }
    return best;
}

static bool schedule_halo(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_kernel *kernel = &schedule->instance->kernels[0];
    kiln_halo_task task;
    if (!kiln_halo_make_task(request, schedule->instance, &task)) {
        return false;
    }
    const arrangement best = arrange(request, &task, kiln_resident_blocks(request->device, kernel));
    if (best.split == 0) {
        return kiln_refuse(request, "the least tile with its halo is over a stage's %d bytes",
                           task.tuning->stage_bytes);
    }
    if (best.slabs.count * best.slabs.passes * best.split > KILN_MAX_GRID_X) {
        return kiln_refuse(request, "it would need more blocks than a grid has");
    }
    if (best.split * task.problem->sums > INT32_MAX / 2) {
        return kiln_refuse(request, "its partials would have over 2^30 sums");
    }
    kiln_halo_args *args = &KILN_STATE(halo_state, schedule)->args;
    kiln_halo_set_jobs(&task, &best.slabs, args);
    kiln_halo_set_tiles(&task, &best.slabs, &best.tile, args);
    args->split = (int32_t)best.split;
    schedule->alignments[KILN_CONV_X] = args->x_box.unit_bytes;
    schedule->alignments[KILN_CONV_DY] = args->dy_box.unit_bytes;
    schedule->microseconds = best.microseconds;
    return kiln_conv_set_split(request, schedule, best.split, KILN_CONV_FILTER_TAP_CHANNEL,
                               KILN_CONV_PARTIALS_ONLY);
}

static kiln_status launch_halo(const kiln_schedule *schedule, const kiln_call *call) {
    kiln_halo_args args = KILN_STATE(const halo_state, schedule)->args;
    const kiln_conv_output output = kiln_conv_bind_output(schedule, call);
    args.x = call->buffers[KILN_CONV_X];
    args.dy = call->buffers[KILN_CONV_DY];
    args.partials = output.data;
    args.part_stride = (int32_t)output.part_stride;
    args.filter_stride = (int32_t)output.filter_stride;
    const kiln_grid grid = {.x = (int64_t)args.slabs.value * args.passes.value * args.split};
    KILN_TRY(kiln_platform_launch(&schedule->instance->kernels[0], grid, &args, call->stream));
    return kiln_conv_merge(schedule, call);
}

KILN_CONV_CHANNELS_LAST_ALGORITHM(kiln_conv_bwd_weight_halo, schedule_halo, launch_halo);
