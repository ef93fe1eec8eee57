/* A halo kernel's time. The plain values are fitted to timings of 33 layers on an H100. AMD's
 * follow its published rates, and are not measured. */
#include "conv/weights/halo/task.h"
#include "conv/weights/split/split.h"
#include "core/arithmetic.h"
#include "core/costs.h"

#include <math.h>

/* Clocks of a whole compute unit. Products and loads from shared memory were seen to add up. */
KILN_COEFFICIENT(MATRIX_PRODUCT_CLOCKS, 5.176e-4, {"gfx90a", 1.0 / 512}, {"gfx942", 1.0 / 1024},
                 {"gfx950", 1.0 / 2048}, {"gfx11", 1.0 / 512}, {"gfx12", 1.0 / 1024});
KILN_COEFFICIENT(FRAGMENT_LOAD_CLOCKS, 3.1);
KILN_COEFFICIENT(GATHER_CLOCKS, 14); /* for a fragment whose lanes load their own elements */
KILN_COEFFICIENT(MATRIX_STEP_CLOCKS, 4);
KILN_COEFFICIENT(FMA_CLOCKS, 9.141e-3, {"gfx9", 1.0 / 64});
KILN_COEFFICIENT(SCALAR_LOAD_CLOCKS, 0.022);
KILN_COEFFICIENT(SCALAR_STEP_CLOCKS, 0.39);
KILN_COEFFICIENT(COPY_CLOCKS, 0.23);
KILN_COEFFICIENT(WAITED_COPY_CLOCKS, 0.52); /* for units too short to copy asynchronously */
KILN_COEFFICIENT(THREAD_TILE_CLOCKS, 1.56); /* for a thread to start on a tile */

KILN_COEFFICIENT(IDLE_WORKER_COST, 0.22); /* beside a busy one */
KILN_COEFFICIENT(SLAB_EDGE_BYTES, 11);    /* lost where a slab cuts a pixel */
KILN_COEFFICIENT(L2_COST, 0.65);          /* of a byte, beside one from memory */
KILN_COEFFICIENT(START_MICROSECONDS, 2.1);
KILN_COEFFICIENT(SUM_MICROSECONDS, 0.023); /* for each of a thread's sums, at the end */
KILN_COEFFICIENT(UNHIDDEN_TILES, 0.45);

/* What is lost when work and memory take equally long, with and without a second block or a third
 * stage to keep memory busy across a barrier. */
KILN_COEFFICIENT(DEEP_OVERLAP_LOSS, 0.15);
KILN_COEFFICIENT(SHALLOW_OVERLAP_LOSS, 0.33);
KILN_COEFFICIENT(LONE_BLOCK_COST, 1.04); /* nothing else runs while it starts and ends */

static double step_clocks(const kiln_halo_task *task) {
    const kiln_halo_tuning *tuning = task->tuning;
    const double rows = tuning->job_columns * tuning->column_channels;
    const double products = rows * tuning->job_filters * tuning->slide * tuning->run;
    const double x_loads = rows * (tuning->run + tuning->slide - 1);
    if (tuning->form == KILN_HALO_FMA) {
        return SCALAR_STEP_CLOCKS(task->device) + products * FMA_CLOCKS(task->device) +
               (x_loads + tuning->job_filters * tuning->run) * SCALAR_LOAD_CLOCKS(task->device);
    }
    const double conflicts = task->axes[KILN_HALO_W].stride % 2 == 0 ? 2 : 1;
    const double x_clocks = tuning->form == KILN_HALO_STEM && tuning->images == 1
                                ? GATHER_CLOCKS(task->device)
                                : FRAGMENT_LOAD_CLOCKS(task->device) * conflicts;
    const int64_t dy_fragments = kiln_ceil_div(tuning->job_filters, 16) * tuning->run;
    const double loads =
        x_loads / 16 * x_clocks + (double)dy_fragments * FRAGMENT_LOAD_CLOCKS(task->device);
    const double depth = tuning->step_strips * tuning->images;
    return MATRIX_STEP_CLOCKS(task->device) +
           depth * (products * MATRIX_PRODUCT_CLOCKS(task->device) + loads / 16);
}

static double copy_clocks(const kiln_halo_task *task, double bytes, int32_t unit_bytes) {
    return bytes / unit_bytes *
           (unit_bytes < 4 ? WAITED_COPY_CLOCKS(task->device) : COPY_CLOCKS(task->device));
}

static double paid_workers(const kiln_halo_task *task, int64_t busy) {
    return (double)busy + IDLE_WORKER_COST(task->device) * (double)(task->workers - busy);
}

static double tile_clocks(const kiln_halo_task *task, const kiln_halo_cut *cut,
                          kiln_halo_bytes bytes) {
    const int64_t steps = kiln_halo_product(cut->tile.strips) / task->tuning->step_strips;
    const int64_t busy = cut->slabs.crew_jobs * kiln_min(cut->slabs.crews, steps);
    const double workers = paid_workers(task, busy);
    return (double)task->threads * THREAD_TILE_CLOCKS(task->device) +
           copy_clocks(task, (double)bytes.x, task->x_unit_bytes) +
           copy_clocks(task, (double)bytes.dy, task->dy_unit_bytes) +
           (double)kiln_ceil_div(steps, cut->slabs.crews) * workers * step_clocks(task);
}

static double edge_loss(const kiln_halo_task *task, const kiln_halo_slabs *slabs) {
    const int64_t bytes = task->tuning->form == KILN_HALO_STEM
                              ? slabs->dy_bytes
                              : kiln_min(slabs->x_bytes, slabs->dy_bytes);
    return slabs->count > 1 ? SLAB_EDGE_BYTES(task->device) / (double)bytes : 0;
}

static double thread_sums(const kiln_halo_task *task) {
    const kiln_halo_tuning *tuning = task->tuning;
    const double sums =
        tuning->job_columns * tuning->column_channels * tuning->slide * tuning->job_filters;
    return sums * (double)task->workers / (double)task->threads;
}

/* It grows with each of its three times, which the least estimates rely on. */
static double combine(const kiln_halo_task *task, double working, double reading, double unhidden) {
    const bool is_deep = task->unit_blocks > 1 || task->tuning->stages > 2;
    const double longer = working > reading ? working : reading;
    const double shorter = working > reading ? reading : working;
    const double loss =
        is_deep ? DEEP_OVERLAP_LOSS(task->device) : SHALLOW_OVERLAP_LOSS(task->device);
    const double microseconds = START_MICROSECONDS(task->device) + unhidden + longer +
                                loss * shorter * shorter / longer +
                                thread_sums(task) * SUM_MICROSECONDS(task->device);
    return microseconds * (task->unit_blocks > 1 ? 1 : LONE_BLOCK_COST(task->device));
}

double kiln_halo_microseconds(const kiln_device_info *device, const kiln_halo_task *task,
                              const kiln_halo_cut *cut) {
    const kiln_halo_bytes bytes = kiln_halo_tile_bytes(task, &cut->slabs, &cut->tile);
    const int64_t blocks = cut->slabs.count * cut->slabs.passes * cut->split;
    const double unit_tiles =
        (double)(kiln_ceil_div(kiln_halo_tile_count(task, &cut->tile), cut->split) *
                 kiln_ceil_div(blocks, device->compute_units));
    const double working = unit_tiles * tile_clocks(task, cut, bytes) / device->clock_megahertz;

    const double round_bytes = (double)((bytes.x + bytes.dy) * device->compute_units);
    const double read_bytes =
        fmax(task->problem->input_bytes, L2_COST(task->device) * unit_tiles * round_bytes);
    const double reading =
        kiln_memory_microseconds(device, read_bytes * (1 + edge_loss(task, &cut->slabs)));

    const double unhidden_bytes =
        UNHIDDEN_TILES(task->device) * round_bytes * (double)task->unit_blocks;
    return combine(task, working, reading, kiln_memory_microseconds(device, unhidden_bytes));
}

kiln_halo_floor kiln_halo_find_floor(const kiln_halo_task *task, const kiln_halo_tile *first) {
    const kiln_halo_tuning *tuning = task->tuning;
    const double strips =
        (double)(kiln_halo_tile_count(task, first) * kiln_halo_product(first->strips));
    const double outputs = strips * (double)kiln_halo_strip_outputs(tuning);
    double inputs = (double)task->phases;
    for (int index = 0; index < KILN_HALO_AXES; index++) {
        /* One tile along the whole axis has the least halo; the first tiles have the least gaps. */
        const int64_t covered = first->strips[index] * kiln_halo_strip_length(tuning, index);
        const int64_t step = kiln_min(covered * task->axes[index].stride, first->inputs[index]);
        inputs *= (double)(first->inputs[index] + (first->counts[index] - 1) * step);
    }
    const double x_bytes = inputs * (double)(task->bundle_channels * task->problem->element_bytes);
    const double dy_bytes = outputs * (double)(task->bundle_filters * task->problem->element_bytes);
    const double tiles = (x_bytes + dy_bytes) / tuning->stage_bytes;
    return (kiln_halo_floor){
        .steps = strips / tuning->step_strips,
        .step_clocks = step_clocks(task),
        .tiles = tiles,
        .copy_clocks = tiles * (double)task->threads * THREAD_TILE_CLOCKS(task->device) +
                       copy_clocks(task, x_bytes, task->x_unit_bytes) +
                       copy_clocks(task, dy_bytes, task->dy_unit_bytes),
    };
}

double kiln_halo_least_microseconds(const kiln_request *request, const kiln_halo_task *task,
                                    const kiln_halo_floor *floor, const kiln_halo_slabs *slabs) {
    const kiln_device_info *device = request->device;
    double copies = (double)task->bundles;
    double workers = (double)(task->bundles * task->filter_parts * task->column_parts);
    double read_bytes = task->problem->input_bytes;
    double unhidden_bytes = 0;
    int64_t split = 1;
    int64_t busy_units = device->compute_units;
    if (slabs != NULL) {
        const int64_t blocks = slabs->count * slabs->passes;
        const int64_t tiles = (int64_t)(floor->tiles * (double)slabs->bundles);
        copies = (double)(blocks * slabs->bundles);
        workers = (double)blocks * paid_workers(task, slabs->crew_jobs * slabs->crews) /
                  (double)slabs->crews;
        read_bytes *= 1 + edge_loss(task, slabs);
        unhidden_bytes =
            UNHIDDEN_TILES(task->device) *
            (double)(task->resident * task->tuning->step_strips *
                     kiln_halo_strip_outputs(task->tuning) * (slabs->x_bytes + slabs->dy_bytes));
        const int64_t most_split = kiln_conv_choose_split(request, task->resident / blocks);
        split = kiln_clamp(tiles, 1, most_split);
        busy_units = kiln_min(busy_units, blocks * most_split);
    }
    const double clocks = copies * floor->copy_clocks + workers * floor->steps * floor->step_clocks;
    const double working = clocks / (double)(busy_units * device->clock_megahertz);
    return combine(task, working, kiln_memory_microseconds(device, read_bytes),
                   kiln_memory_microseconds(device, unhidden_bytes)) +
           kiln_conv_merge_microseconds(request, split);
}
