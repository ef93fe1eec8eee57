/* Host logic of the halo kernels: it weighs slabs and tiles against each other, and launches. */
#include "conv/weights/halo/task.h"

#include "conv/weights/split/split.h"
#include "core/arithmetic.h"
#include "platform/platform.h"

#include <math.h>

typedef struct halo_state {
    kiln_conv_state common;
    kiln_halo_args args;
} halo_state;

enum { SLAB_TRIALS = 3 };

/* A unit streams best with about this much in flight; more only stalls the waves that copy. */
static const int64_t AMPLE_UNIT_BYTES = 34 << 10;

/* The least part of the copying that doubling an ample tile must save. */
static const double LEAST_SAVING = 0.02;

/* A block with no more tiles than this would lose more on the first and last than it saves. */
static const int64_t FEW_TILES = 8;

static bool is_large_enough(const kiln_halo_task *task, const kiln_halo_cut *cut) {
    const int64_t tiles = kiln_halo_tile_count(task, &cut->tile);
    return tiles * cut->slabs.count * cut->slabs.passes <= FEW_TILES * task->resident;
}

/* A stem's steps are so short that a crew needs two of them to make up for a tile's start. */
static bool is_worth_doubling(const kiln_halo_task *task, const kiln_halo_cut *cut,
                              const kiln_halo_tile *doubled) {
    const kiln_halo_bytes now = kiln_halo_tile_bytes(task, &cut->slabs, &cut->tile);
    const kiln_halo_bytes then = kiln_halo_tile_bytes(task, &cut->slabs, doubled);
    const bool has_one_step =
        task->tuning->form == KILN_HALO_STEM &&
        kiln_halo_product(cut->tile.strips) < 2 * cut->slabs.crews * task->tuning->step_strips;
    return has_one_step || (now.x + now.dy) * task->unit_blocks < AMPLE_UNIT_BYTES ||
           (double)((then.x + then.dy) * kiln_halo_product(doubled->counts)) <
               (double)((now.x + now.dy) * kiln_halo_product(cut->tile.counts)) *
                   (1 - LEAST_SAVING);
}

/* Doubles the tile until every crew has a step in it, and then for as long as that pays. */
static bool choose_tile(const kiln_halo_task *task, kiln_halo_tile tile, kiln_halo_cut *cut) {
    const int64_t step_strips = task->tuning->step_strips;
    int64_t strips = 0;
    bool is_busy = false;
    while (!(is_busy && is_large_enough(task, cut)) &&
           kiln_halo_grow_tile(task, &cut->slabs, &tile) &&
           (!is_busy || is_worth_doubling(task, cut, &tile))) {
        cut->tile = tile;
        strips = kiln_halo_product(tile.strips);
        is_busy =
            strips >= step_strips * (kiln_halo_product(tile.counts) > 1 ? cut->slabs.crews : 1);
    }
    return strips >= step_strips;
}

/* What the search for one instance's cut works from. */
typedef struct search {
    const kiln_request *request;
    const kiln_halo_task *task;
    kiln_halo_tile first_tile;
    kiln_halo_floor floor;
} search;

static double least_microseconds(const search *own, const kiln_halo_slabs *slabs) {
    return kiln_halo_least_microseconds(own->request, own->task, &own->floor, slabs);
}

/* Whether slabs of `bundles`, or of half as many and so on, might beat the other instances. */
static bool might_win(const search *own, int64_t bundles) {
    for (; bundles > 0; bundles /= 2) {
        const kiln_halo_slabs slabs = kiln_halo_cut_slabs(own->task, bundles);
        if (least_microseconds(own, &slabs) < own->request->time_to_beat) {
            return true;
        }
    }
    return false;
}

/* Starts from slabs with a job for every worker. Narrower ones leave room for larger tiles, which
 * have less halo. False if no tile fits; a cut with an infinite time if none could win. */
static bool choose_cut(const kiln_request *request, const kiln_halo_task *task, kiln_halo_cut *best,
                       double *microseconds) {
    search own = {.request = request, .task = task, .first_tile = kiln_halo_first_tile(task)};
    own.floor = kiln_halo_find_floor(task, &own.first_tile);
    *microseconds = INFINITY;
    if (least_microseconds(&own, NULL) >= request->time_to_beat) {
        return true;
    }
    const int64_t bundle_jobs = task->filter_parts * task->column_parts;
    int64_t bundles = task->tuning->form == KILN_HALO_STEM
                          ? 1
                          : kiln_clamp(task->workers / bundle_jobs, 1, task->bundles);
    double least = INFINITY;
    for (int trials = 0; trials < SLAB_TRIALS && bundles > 0; bundles /= 2) {
        kiln_halo_cut cut = {.slabs = kiln_halo_cut_slabs(task, bundles)};
        const double at_least = least_microseconds(&own, &cut.slabs);
        if (at_least >= least ||
            (at_least >= request->time_to_beat && !might_win(&own, bundles / 2))) {
            return true;
        }
        if (!choose_tile(task, own.first_tile, &cut)) {
            continue;
        }
        const int64_t wanted = task->resident / (cut.slabs.count * cut.slabs.passes);
        cut.split = kiln_conv_choose_split(
            request, kiln_clamp(wanted, 1, kiln_halo_tile_count(task, &cut.tile)));
        const double alone = kiln_halo_microseconds(request->device, task, &cut);
        const double with_merge = alone + kiln_conv_merge_microseconds(request, cut.split);
        if (with_merge >= least) {
            break;
        }
        least = with_merge;
        *best = cut;
        *microseconds = with_merge < request->time_to_beat ? alone : INFINITY;
        trials++;
    }
    return least < INFINITY;
}

bool kiln_halo_schedule(const kiln_request *request, kiln_schedule *schedule) {
    kiln_halo_task task;
    if (!kiln_halo_make_task(request, schedule->instance, &task)) {
        return false;
    }
    kiln_halo_cut best = {.split = 0};
    if (!choose_cut(request, &task, &best, &schedule->microseconds)) {
        return kiln_refuse(request, "the least tile with its halo is over a stage's %d bytes",
                           task.tuning->stage_bytes);
    }
    if (kiln_has_conceded(schedule)) {
        return true;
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
    if (!kiln_conv_set_split(request, schedule, best.split, KILN_CONV_FILTER_TAP_CHANNEL,
                             KILN_CONV_PARTIALS_ONLY)) {
        return false;
    }
    kiln_conv_redo_nans(request, schedule); /* a tile may overhang dy */
    return true;
}

/* A buffer less aligned than the plan hoped is copied in shorter units, to the same places. */
static void fit_units(kiln_halo_box *box, const void *buffer) {
    if ((uintptr_t)buffer % (uintptr_t)box->unit_bytes != 0) {
        const int32_t unit_bytes = (uintptr_t)buffer % 4 == 0 ? 4 : 2;
        const int64_t pieces = box->unit_bytes / unit_bytes;
        box->unit_bytes = unit_bytes;
        box->units = kiln_make_divisor(box->units.value * pieces);
        box->row_lanes = kiln_make_divisor(box->row_lanes.value * pieces);
        box->lanes *= (int32_t)pieces;
    }
}

kiln_status kiln_halo_launch(const kiln_schedule *schedule, const kiln_call *call) {
    kiln_halo_args args = KILN_STATE(const halo_state, schedule)->args;
    const kiln_conv_output output = kiln_conv_bind_output(schedule, call);
    args.x = call->buffers[KILN_CONV_X];
    args.dy = call->buffers[KILN_CONV_DY];
    fit_units(&args.x_box, args.x);
    fit_units(&args.dy_box, args.dy);
    args.first_dy_lane = (int32_t)kiln_max(args.first_dy_lane, args.x_box.lanes);
    args.partials = output.data;
    args.part_stride = (int32_t)output.part_stride;
    args.filter_stride = (int32_t)output.filter_stride;
    const kiln_grid grid = {.x = (int64_t)args.slabs.value * args.passes.value * args.split};
    KILN_TRY(kiln_platform_launch(&schedule->instance->kernels[0], grid, &args, call->stream));
    return kiln_conv_merge(schedule, call);
}
