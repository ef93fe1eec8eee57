#include "pool/box.h"

#include "core/arithmetic.h"
#include "core/costs.h"

#include <string.h>

enum { DOWN = KILN_POOL_DOWN, ACROSS = KILN_POOL_ACROSS, DEEP = KILN_POOL_DEEP, SIDES };

enum {
    SECTOR_BYTES = 32,
    ROW_ASPECT = 4,    /* a channels-first box is up to this many times as wide as it is high */
    BOXES_PER_UNIT = 4 /* boxes shrink until a small problem has this many */
};

static const double LEAST_LOAD = 0.125;

/* What a block loses to its barriers, beside kernels that have none. */
KILN_COEFFICIENT(PHASES_MICROSECONDS, 1.5);

/* Of the least traffic, for narrow stores. */
KILN_COEFFICIENT(EXTRA_SHARE, 0.2);
KILN_COEFFICIENT(SECTORS_EXTRA_SHARE, 0.5);

bool kiln_pool_admits_boxes(const kiln_request *request) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const double bytes =
        (1 + EXTRA_SHARE(request->device)) * (problem->x_bytes + problem->pooled_bytes);
    return KILN_LAUNCH_MICROSECONDS + kiln_memory_microseconds(request->device, bytes) <
           request->time_to_beat;
}

/* Where planes follow each other evenly, a box may hold those of several samples. */
static void merge_samples(kiln_pool_axis *axes) {
    kiln_pool_axis *batch = &axes[KILN_POOL_BATCH];
    kiln_pool_axis *channel = &axes[KILN_POOL_CHANNEL];
    for (int operand = 0; operand < KILN_POOL_OPERANDS; operand++) {
        if (batch->strides[operand] != channel->strides[operand] * channel->length) {
            return;
        }
    }
    if (channel->length * batch->length < INT64_C(1) << 30) {
        channel->length *= batch->length;
        channel->outputs = channel->counted_end = channel->length;
        batch->length = batch->outputs = batch->counted_end = 1;
    }
}

bool kiln_pool_begin_boxes(const kiln_request *request, kiln_pool_boxes *boxes) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    kiln_pool_axis *axes = boxes->axes;
    memcpy(axes, problem->args.axes, sizeof boxes->axes);
    boxes->is_backward = problem->is_backward;
    boxes->is_channels_last = kiln_pool_is_channels_last(axes);
    if (!boxes->is_channels_last) {
        merge_samples(axes);
    }
    kiln_pool_fill_absent_rows(axes, boxes->is_channels_last ? KILN_POOL_BATCH : KILN_POOL_CHANNEL);
    return kiln_pool_fits_lean(request, axes);
}

static int64_t all_results(const kiln_pool_boxes *boxes, int side) {
    const kiln_pool_axis *axis = kiln_pool_side(boxes, side);
    return boxes->is_backward ? axis->length : axis->outputs;
}

static void set_side(kiln_pool_boxes *boxes, int side, int64_t results) {
    const kiln_pool_axis *axis = kiln_pool_side(boxes, side);
    boxes->results[side] = kiln_min(results, all_results(boxes, side));
    const int64_t last = boxes->results[side] - 1;
    boxes->sources[side] =
        boxes->is_backward
            ? kiln_min(kiln_ceil_div(last + kiln_pool_reach(axis), axis->stride), axis->outputs)
            : kiln_min(last * axis->stride + kiln_pool_reach(axis), axis->length);
}

static int64_t count_boxes(const kiln_pool_boxes *boxes, int side) {
    return kiln_ceil_div(all_results(boxes, side), boxes->results[side]);
}

/* Cuts a side into nearly equal parts of at most `most`, a multiple of `unit`. */
static void cut_side(kiln_pool_boxes *boxes, int side, int64_t most, int64_t unit) {
    const int64_t all = all_results(boxes, side);
    set_side(boxes, side, kiln_round_up(kiln_ceil_div(all, kiln_ceil_div(all, most)), unit));
}

/* Makes the longer side shorter, unless it is down to `least` of its windows, or to one unit. */
static bool shrink(kiln_pool_boxes *boxes, double excess, int64_t least, int64_t unit) {
    const int64_t aspect = boxes->is_channels_last ? 1 : ROW_ASPECT;
    const bool is_wide = boxes->results[ACROSS] > aspect * boxes->results[DOWN];
    const int side = is_wide || boxes->results[DOWN] <= unit ? ACROSS : DOWN;
    const int64_t now = boxes->results[side];
    if (now <= kiln_max(unit, least * kiln_pool_side(boxes, side)->window)) {
        return false;
    }
    const int64_t most = excess > 3 ? now / 2 : now * 7 / 8;
    cut_side(boxes, side, kiln_max(most / unit, 1) * unit, unit);
    return true;
}

/* As many channels as the budget allows, where a box holds whole planes. */
static void deepen(const kiln_request *request, const kiln_schedule *schedule,
                   kiln_pool_boxes *boxes, double budget, kiln_pool_box_load *load) {
    const int64_t unit = boxes->results[DEEP];
    int64_t units = (int64_t)(budget / load(request, schedule, boxes));
    do {
        cut_side(boxes, DEEP, kiln_max(units, 1) * unit, unit);
        units = units * 7 / 8;
    } while (boxes->results[DEEP] > unit && load(request, schedule, boxes) > 1);
}

/* Channels that fill no whole sectors stay together, so that no two boxes write one. */
static int64_t least_depth(const kiln_request *request, const kiln_pool_boxes *boxes) {
    const int64_t channels = all_results(boxes, DEEP);
    const int64_t sector = SECTOR_BYTES / (int64_t)kiln_dtype_size(request->problem->types[0]);
    if (!boxes->is_channels_last) {
        return 1;
    }
    return channels % sector != 0 && channels <= 4 * sector ? channels : sector;
}

/* Returns whether some box of this many channels fits. */
static bool choose_box(const kiln_request *request, const kiln_schedule *schedule,
                       kiln_pool_boxes *boxes, int64_t depth, int64_t unit,
                       kiln_pool_box_load *load) {
    set_side(boxes, DEEP, depth);
    set_side(boxes, DOWN, INT64_MAX);
    set_side(boxes, ACROSS, INT64_MAX);

    double taken = load(request, schedule, boxes);
    const double planes = (double)(boxes->axes[KILN_POOL_BATCH].length * count_boxes(boxes, DEEP) *
                                   boxes->axes[KILN_POOL_FIRST].length);
    const double share = taken * planes / (BOXES_PER_UNIT * request->device->compute_units);
    const double budget = fmin(fmax(share, LEAST_LOAD), 1);
    if (taken <= budget) {
        deepen(request, schedule, boxes, budget, load);
        return true;
    }
    while (taken > budget && shrink(boxes, taken / budget, taken > 1 ? 0 : 3, unit)) {
        taken = load(request, schedule, boxes);
    }
    return taken <= 1;
}

/* The most elements from a box's corner to its end, in x or in y. */
static double span_of(const kiln_pool_boxes *boxes) {
    double span = 0;
    for (int side = 0; side < SIDES; side++) {
        const int64_t *strides = kiln_pool_side(boxes, side)->strides;
        span += (double)(kiln_max(boxes->results[side], boxes->sources[side]) - 1) *
                (double)kiln_max(strides[KILN_POOL_X], strides[KILN_POOL_Y]);
    }
    return span;
}

bool kiln_pool_fit_boxes(const kiln_request *request, kiln_schedule *schedule,
                         kiln_pool_boxes *boxes, int64_t unit, kiln_pool_box_load *load) {
    int64_t depth = least_depth(request, boxes);
    while (!choose_box(request, schedule, boxes, depth, unit, load)) {
        if (depth <= 2) {
            return kiln_refuse(request, "the window is too large for shared memory");
        }
        depth = (depth + 1) / 2;
    }
    const int64_t places[KILN_POOL_AXES] = {
        boxes->axes[KILN_POOL_BATCH].length, count_boxes(boxes, DEEP),
        boxes->axes[KILN_POOL_FIRST].length, count_boxes(boxes, DOWN), count_boxes(boxes, ACROSS)};
    const double blocks = kiln_pool_count_items(places);
    if (blocks > (double)KILN_MAX_GRID_X) {
        return kiln_refuse(request, "%.0f boxes are too many for a grid", blocks);
    }
    if (span_of(boxes) > 0x1p30) {
        return kiln_refuse(request, "a box spans over 2^30 elements");
    }
    kiln_pool_box_state *state = KILN_STATE(kiln_pool_box_state, schedule);
    kiln_pool_box_args *args = &state->args.box;
    state->blocks = (int64_t)blocks;
    kiln_pool_make_lean_args(&args->lean, request, boxes->axes, places);
    for (int side = 0; side < SIDES; side++) {
        args->results[side] = (int32_t)boxes->results[side];
    }
    for (int side = 0; side < DEEP; side++) {
        args->reaches[side] = (int32_t)kiln_pool_reach(kiln_pool_side(boxes, side));
        args->dilations[side] = kiln_pool_side(boxes, side)->dilation.fast;
    }
    return true;
}

kiln_pool_numbering kiln_pool_number_runs(const kiln_pool_boxes *boxes,
                                          const int64_t lengths[KILN_POOL_SIDES], int side,
                                          int run) {
    int64_t places[SIDES] = {lengths[DOWN], lengths[ACROSS], lengths[DEEP]};
    places[side] = kiln_ceil_div(places[side], run);
    return (kiln_pool_numbering){
        .count = (uint32_t)(places[DOWN] * places[ACROSS] * places[DEEP]),
        .inner_channels = kiln_make_divisor(boxes->is_channels_last ? places[DEEP] : 1),
        .across = kiln_make_divisor(places[ACROSS]),
        .down = kiln_make_divisor(places[DOWN]),
    };
}

int64_t kiln_pool_pack_places(const kiln_pool_boxes *boxes, const int64_t places[KILN_POOL_SIDES],
                              int64_t element_bytes, int32_t steps[KILN_POOL_SIDES]) {
    int64_t bytes = element_bytes;
    for (int rank = 0; rank < SIDES; rank++) {
        const int side = kiln_pool_side_by_speed(boxes, rank);
        steps[side] = (int32_t)bytes;
        bytes *= places[side];
    }
    return bytes;
}

void kiln_pool_estimate_boxes(const kiln_request *request, kiln_schedule *schedule,
                              const kiln_pool_boxes *boxes, kiln_pool_demand demand) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const kiln_pool_box_state *state = KILN_STATE(const kiln_pool_box_state, schedule);
    demand.threads = (double)state->blocks * state->kernel->threads;
    /* Channels-last boxes take single sectors from each pixel. */
    const double scattered = boxes->is_channels_last && count_boxes(boxes, DEEP) > 1
                                 ? SECTORS_EXTRA_SHARE(request->device)
                                 : EXTRA_SHARE(request->device);
    demand.extra_bytes = scattered * (problem->x_bytes + problem->pooled_bytes);
    schedule->microseconds = kiln_pool_microseconds(request, state->kernel, demand) +
                             PHASES_MICROSECONDS(request->device);
}

kiln_status kiln_pool_launch_boxes(const kiln_schedule *schedule, const kiln_call *call) {
    kiln_pool_box_state state = *KILN_STATE(const kiln_pool_box_state, schedule);
    kiln_pool_set_buffers(&state.args.box.lean.common, call);
    return kiln_platform_launch_early(state.kernel, (kiln_grid){.x = state.blocks}, KILN_NO_CLUSTER,
                                      &state.args, call->stream);
}
