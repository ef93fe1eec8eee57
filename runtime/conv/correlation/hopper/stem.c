/* Host logic of hopper_stem: the shape of its tiles, and its shared memory. */
#include "conv/correlation/hopper/stem_args.h"
#include "conv/correlation/problem.h"
#include "conv/fusion/epilogue.h"
#include "conv/fusion/operands.h"
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

enum { VECTOR_BYTES = 16, WAVE_THREADS = 32, WARPGROUP_THREADS = 128, STEP_DEPTH_BYTES = 32 };

/* A tile has 2^7 to 2^9 pixels, of which a wave's 2^3 neighbours lie along the width if they can.
 */
enum { LEAST_TILE_SHIFT = 7, MOST_TILE_SHIFT = 9, RUN_SHIFT = 3 };

/* A sum is one chain of products; see platform/chain.h. */
enum { MOST_TAPS = 2048 };

static const int64_t MOST_COUNT = INT64_C(1) << 30;

/* Cycles of a compute unit, while its warpgroups hide each other's latencies. */
KILN_COEFFICIENT(CELL_CYCLES, 0.649);
KILN_COEFFICIENT(PIXEL_STEP_CYCLES, 0.427);
KILN_COEFFICIENT(PRODUCT_STEP_CYCLES, 0.00469);
KILN_COEFFICIENT(RESULT_CYCLES, 0.0271);
KILN_COEFFICIENT(TILE_CYCLES, 245);
/* How much longer a warpgroup takes for a tile than that. */
KILN_COEFFICIENT(ALONE_SLOWDOWN, 3.51);
KILN_COEFFICIENT(START_MICROSECONDS, 1.95);
KILN_COEFFICIENT(WEIGHT_MICROSECONDS, 4.65e-05);
KILN_COEFFICIENT(MEMORY_SLOWDOWN, 1.31);

typedef struct stem_state {
    kiln_stem_args args;
    int64_t blocks;
    kiln_epilogue epilogue;
} stem_state;

typedef struct tiling {
    int shifts[KILN_STEM_AXES];
    int64_t pixels, cells, tiles;
} tiling;

static bool takes(const kiln_request *request) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    if (shape->channels > KILN_STEM_CELL_CHANNELS || shape->groups > 1 || problem->is_empty) {
        return kiln_refuse(request, "it is for one group of 1 to %d channels",
                           KILN_STEM_CELL_CHANNELS);
    }
    if (!problem->target.is_channels_last || problem->target.vector_bytes < VECTOR_BYTES ||
        problem->target_dtype != problem->dtype || problem->accumulates) {
        return kiln_refuse(request,
                           "it overwrites a 16-bit, channels-last result in whole vectors");
    }
    bool fits = shape->taps <= MOST_TAPS && shape->pixels <= MOST_COUNT &&
                shape->filters <= MOST_COUNT &&
                shape->source.channel * shape->channels <= MOST_COUNT;
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_conv_axis *axis = &problem->layer_axes[index];
        if (problem->is_transposed && axis->stride > 1) {
            return kiln_refuse(request, "it takes a data gradient only with strides of 1");
        }
        fits &= axis->input + axis->pad + axis->output * axis->stride <= MOST_COUNT &&
                axis->stride <= UINT8_MAX && (axis->window - 1) * axis->dilation <= UINT16_MAX / 16;
    }
    return fits || kiln_refuse(request, "the window or the images are too large");
}

/* All that does not depend on the tiles. */
static kiln_stem_args describe(const kiln_correlation_problem *problem, int64_t tile_filters) {
    const kiln_correlation_shape *shape = &problem->shape;
    kiln_stem_args args = {
        .axes[KILN_CONV_AXES] = {.window = kiln_make_divisor(1),
                                 .source = (int32_t)shape->batch,
                                 .target = (int32_t)shape->batch,
                                 .stride = 1,
                                 .source_step = shape->source.outer,
                                 .target_step = shape->target.outer},
        .channels = (int32_t)shape->channels,
        .filters = (int32_t)shape->filters,
        .channel_stride = (int32_t)shape->source.channel,
        .weights_channel_stride = shape->weights.channel,
        .weights_filter_stride = shape->weights.outer,
        .taps = (int32_t)shape->taps,
        .steps = (int32_t)kiln_ceil_div(shape->taps, KILN_STEM_STEP_TAPS),
        .filter_tiles = (int32_t)kiln_ceil_div(shape->filters, tile_filters),
    };
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_correlation_axis *axis = &shape->axes[index];
        const kiln_correlation_phase phase = kiln_correlation_find_phase(problem, index, 0);
        args.first_weight += phase.first_tap * shape->weights.space[index];
        args.axes[KILN_CONV_WIDTH - index] = (kiln_stem_axis){
            .window = kiln_make_divisor(axis->window),
            .source = (int32_t)axis->source,
            .target = (int32_t)axis->target,
            .stride = (int32_t)axis->stride,
            .dilation = (int32_t)axis->dilation,
            .pad = (int32_t)phase.pad,
            .source_step = shape->source.space[index],
            .target_step = shape->target.space[index],
            .tap_step = axis->tap_step * shape->weights.space[index],
        };
    }
    return args;
}

static int64_t count_tiles(const kiln_stem_axis *axis, int shift) {
    return ((axis->target - 1) >> shift) + 1;
}

static int64_t patch_length(const kiln_stem_axis *axis, int shift) {
    return ((INT64_C(1) << shift) - 1) * axis->stride +
           (int64_t)(axis->window.value - 1) * axis->dilation + 1;
}

static tiling grow(const kiln_stem_args *args, tiling made, int doubled) {
    made.shifts[doubled]++;
    made.pixels *= 2;
    made.cells = made.tiles = 1;
    for (int axis = 0; axis < KILN_STEM_AXES; axis++) {
        made.cells *= patch_length(&args->axes[axis], made.shifts[axis]);
        made.tiles *= count_tiles(&args->axes[axis], made.shifts[axis]);
    }
    return made;
}

typedef struct search {
    const kiln_device_info *device;
    const kiln_stem_args *args;
    int64_t warpgroups, room; /* bytes, for the table of pixels and the patches */
    double pixel_cycles;
} search;

static double tile_cycles(const search *own, const tiling *made) {
    return (double)made->cells * CELL_CYCLES(own->device) +
           (double)made->pixels * own->pixel_cycles + TILE_CYCLES(own->device);
}

/* Kernels address a tile in 32 bits. */
static bool fits(const search *own, const tiling *made) {
    double reach = 0;
    for (int index = 0; index < KILN_STEM_AXES; index++) {
        const kiln_stem_axis *axis = &own->args->axes[index];
        reach += (double)(patch_length(axis, made->shifts[index]) - 1) * (double)axis->source_step +
                 (double)((1 << made->shifts[index]) - 1) * (double)axis->target_step;
    }
    return reach <= INT32_MAX && made->pixels * KILN_STEM_PIXEL_BYTES + own->warpgroups *
                                                                            (made->cells + 1) *
                                                                            KILN_STEM_CELL_BYTES <=
                                     own->room;
}

/* Doubles a tile along the axis where that leaves the least work, or gives one of no pixels. */
static tiling double_tile(const search *own, const tiling *last) {
    const bool needs_run =
        last->shifts[0] < RUN_SHIFT && 1 << last->shifts[0] < own->args->axes[0].target;
    tiling best = {0};
    double least = INFINITY;
    for (int axis = 0; axis < (needs_run ? 1 : KILN_STEM_AXES); axis++) {
        const tiling other = grow(own->args, *last, axis);
        const double work = (double)other.tiles * tile_cycles(own, &other);
        if (work < least && other.shifts[axis] <= KILN_STEM_MOST_SHIFT && fits(own, &other)) {
            best = other;
            least = work;
        }
    }
    return best;
}

static double busy_microseconds(const search *own, const tiling *made) {
    const int64_t unit_tiles = kiln_ceil_div(made->tiles, own->device->compute_units);
    const double rounds = (double)kiln_ceil_div(unit_tiles, own->warpgroups);
    return KILN_OVERLAP(4, (double)unit_tiles, rounds * ALONE_SLOWDOWN(own->device)) *
           tile_cycles(own, made) / own->device->clock_megahertz;
}

/* With the largest tiles, no halo, and every unit equally busy. */
static double least_busy_microseconds(const search *own, const kiln_correlation_problem *problem) {
    const kiln_device_info *device = own->device;
    const double cycles =
        own->pixel_cycles + CELL_CYCLES(device) + TILE_CYCLES(device) / (1 << MOST_TILE_SHIFT);
    return KILN_OVERLAP(4, 1, ALONE_SLOWDOWN(device) / (double)own->warpgroups) * cycles *
           (double)problem->shape.pixels / (device->compute_units * device->clock_megahertz);
}

static tiling choose_tiling(const search *own) {
    tiling best = {0};
    tiling made = {.pixels = 1};
    for (int shift = 1; shift <= MOST_TILE_SHIFT && made.pixels > 0; shift++) {
        made = double_tile(own, &made);
        if (shift >= LEAST_TILE_SHIFT && made.pixels > 0 &&
            (best.pixels == 0 || busy_microseconds(own, &made) < busy_microseconds(own, &best))) {
            best = made;
        }
    }
    return best;
}

static void set_tiling(kiln_stem_args *args, const tiling *chosen) {
    for (int index = 0; index < KILN_STEM_AXES; index++) {
        kiln_stem_axis *axis = &args->axes[index];
        axis->shift = chosen->shifts[index];
        axis->tiles = kiln_make_divisor(count_tiles(axis, axis->shift));
        axis->patch = kiln_make_divisor(patch_length(axis, axis->shift));
        axis->source_stride = axis->patch.value > 1 ? (int32_t)axis->source_step : 0;
        axis->target_stride = axis->shift > 0 ? (int32_t)axis->target_step : 0;
    }
    args->tiles = (int32_t)chosen->tiles;
    args->tile_pixels = (int32_t)chosen->pixels;
    args->cells = (int32_t)chosen->cells;
    args->patches_offset = args->pixels_offset + args->tile_pixels * KILN_STEM_PIXEL_BYTES;
}

static bool schedule_stem(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_device_info *device = request->device;
    const kiln_stem_tuning *tuning = schedule->instance->tuning;
    const kiln_kernel *kernel = &schedule->instance->kernels[0];
    stem_state *state = KILN_STATE(stem_state, schedule);
    kiln_stem_args *args = &state->args;
    *args = describe(problem, tuning->tile_filters);
    if (kiln_has_parts(&problem->common) && args->filter_tiles > 1) {
        return kiln_refuse(request, "it takes statistics of at most %d filters",
                           tuning->tile_filters);
    }
    const int64_t columns = (int64_t)args->filter_tiles * tuning->tile_filters;
    const int64_t weights_bytes = columns * args->steps * STEP_DEPTH_BYTES;
    const int64_t taps_bytes = (int64_t)sizeof(uint32_t) * KILN_STEM_STEP_TAPS * args->steps;
    const search own = {
        .device = device,
        .args = args,
        .warpgroups = kernel->threads / WARPGROUP_THREADS,
        .room = kernel->shared_bytes - weights_bytes - taps_bytes,
        .pixel_cycles = args->steps * (args->filter_tiles * PIXEL_STEP_CYCLES(device) +
                                       (double)columns * PRODUCT_STEP_CYCLES(device)) +
                        (double)columns * RESULT_CYCLES(device),
    };
    const double start =
        START_MICROSECONDS(device) + (double)weights_bytes * WEIGHT_MICROSECONDS(device);
    const double memory =
        MEMORY_SLOWDOWN(device) *
        kiln_memory_microseconds(device, problem->source_bytes + problem->target_bytes);
    if (start + KILN_OVERLAP(4, least_busy_microseconds(&own, problem), memory) >=
        request->time_to_beat) {
        return kiln_concede(schedule);
    }
    const tiling chosen = choose_tiling(&own);
    if (chosen.pixels == 0) {
        return kiln_refuse(request, "the weights and the patches do not fit in shared memory");
    }
    args->taps_offset = (int32_t)weights_bytes;
    args->pixels_offset = (int32_t)(weights_bytes + taps_bytes);
    set_tiling(args, &chosen);
    state->blocks = kiln_min(chosen.tiles, device->compute_units);
    schedule->alignments[KILN_CORRELATION_TARGET] = VECTOR_BYTES;
    schedule->microseconds = start + KILN_OVERLAP(4, busy_microseconds(&own, &chosen), memory);
    const kiln_epilogue_kind kind = {.parts = state->blocks * kernel->threads / WAVE_THREADS};
    return kiln_schedule_epilogue(request, schedule, kind, &state->epilogue);
}

static kiln_status launch_stem(const kiln_schedule *schedule, const kiln_call *call) {
    const stem_state *state = KILN_STATE(const stem_state, schedule);
    kiln_stem_args args = state->args;
    args.source = call->buffers[KILN_CORRELATION_SOURCE];
    args.weights = call->buffers[KILN_CORRELATION_WEIGHTS];
    args.target = call->buffers[KILN_CORRELATION_TARGET];
    args.epilogue = kiln_bind_epilogue(&state->epilogue, call);
    KILN_TRY(kiln_platform_launch_early(&schedule->instance->kernels[0],
                                        (kiln_grid){.x = state->blocks}, KILN_NO_CLUSTER, &args,
                                        call->stream));
    return kiln_finish_epilogue(&state->epilogue, call);
}

const kiln_algorithm kiln_correlation_hopper_stem = {
    .admits = takes,
    .schedule = schedule_stem,
    .launch = launch_stem,
};
