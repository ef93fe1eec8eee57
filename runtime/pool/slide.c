/* Host logic of the slide template, whose threads each take a strip of windows. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"
#include "pool/problem.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_ROUNDS = 16 };

/* Strips follow the outermost axis with a window, so that merging slices in turn keeps the order of
 * ties. Where only the last axis has one, they follow the batch or the channels. */
static void choose_first_axis(kiln_pool_axis *axes, const kiln_pool_tuning *tuning) {
    if (axes[KILN_POOL_FIRST].window == 1 && !kiln_pool_is_absent(&axes[KILN_POOL_MIDDLE])) {
        kiln_pool_swap_axes(axes, KILN_POOL_FIRST, KILN_POOL_MIDDLE);
    }
    if (!kiln_pool_is_absent(&axes[KILN_POOL_FIRST])) {
        return;
    }
    const kiln_pool_axis *channel = &axes[KILN_POOL_CHANNEL];
    const bool is_channel_free = tuning->walk == KILN_POOL_WALK_ROWS || tuning->vector == 1;
    const int outer =
        is_channel_free && channel->strides[KILN_POOL_X] > 1 ? KILN_POOL_CHANNEL : KILN_POOL_BATCH;
    if (axes[outer].length * axes[outer].strides[KILN_POOL_X] < INT64_C(1) << 28) {
        kiln_pool_swap_axes(axes, KILN_POOL_FIRST, outer);
    }
}

static bool has_window(const kiln_pool_axis *axis, const kiln_pool_tuning *tuning) {
    return axis->window == tuning->window && axis->stride == tuning->stride &&
           axis->dilation.value == 1;
}

static bool takes_rows(const kiln_request *request, kiln_schedule *schedule,
                       const kiln_pool_axis *axes) {
    const kiln_pool_axis *last = &axes[KILN_POOL_LAST];
    const kiln_pool_tuning *tuning = schedule->instance->tuning;
    const int pad = (tuning->window - tuning->stride + 1) / 2;
    /* The strides of a vector's windows are one load, which starts `pad` taps in. */
    const int64_t spare = last->length - (last->outputs * last->stride - last->pad + pad);
    const bool is_loose = kiln_platform_is_loose(request->device);
    const bool fits = is_loose ? last->pad <= pad && spare >= 0 : last->pad == pad && spare == 0;
    if (!has_window(last, tuning) || !fits) {
        return kiln_refuse(
            request,
            "the last axis needs window %d, stride %d, leading pad %s%d, no dilation and %s",
            tuning->window, tuning->stride, is_loose ? "up to " : "", pad,
            is_loose ? "a whole stride of its length for each window"
                     : "a window for each stride of its length");
    }
    for (int operand = 0; operand < KILN_POOL_OPERANDS; operand++) {
        const int elements = tuning->vector * (operand == KILN_POOL_X ? tuning->stride : 1);
        if (!kiln_pool_covers(request, schedule, axes, operand, KILN_POOL_LAST, elements)) {
            return false;
        }
    }
    return (last->strides[KILN_POOL_X] == 1 && last->outputs > 1) ||
           kiln_refuse(request, "x's rows are not contiguous, or hold one window");
}

static bool takes_taps(const kiln_request *request, kiln_schedule *schedule,
                       const kiln_pool_axis *axes) {
    const kiln_pool_tuning *tuning = schedule->instance->tuning;
    if (!kiln_platform_is_loose(request->device) || axes[KILN_POOL_LAST].dilation.value > 1) {
        return kiln_refuse(request, "it needs an AMD chip, and no dilation on the last axis");
    }
    return kiln_pool_covers(request, schedule, axes, KILN_POOL_X, KILN_POOL_LAST, tuning->window);
}

static bool takes_windows(const kiln_request *request, kiln_schedule *schedule,
                          const kiln_pool_axis *axes) {
    const kiln_pool_tuning *tuning = schedule->instance->tuning;
    if (tuning->is_fixed && (!has_window(&axes[KILN_POOL_FIRST], tuning) ||
                             axes[KILN_POOL_LAST].window > tuning->window)) {
        return kiln_refuse(request,
                           "it needs window %d and stride %d, without dilation, on the outermost "
                           "axis with a window, and no more taps on the last",
                           tuning->window, tuning->stride);
    }
    if (tuning->walk == KILN_POOL_WALK_CHANNELS) {
        return kiln_pool_covers_channels(request, schedule, axes, tuning->vector);
    }
    return (tuning->walk == KILN_POOL_WALK_ROWS ? takes_rows : takes_taps)(request, schedule, axes);
}

static int vector_axis(const kiln_pool_tuning *tuning) {
    return tuning->walk == KILN_POOL_WALK_ROWS ? KILN_POOL_LAST : KILN_POOL_CHANNEL;
}

static bool fit_tags(const kiln_request *request, kiln_pool_args *args) {
    uint64_t largest = 0;
    for (int place = KILN_POOL_MIDDLE; place <= KILN_POOL_LAST; place++) {
        largest += (uint64_t)(args->axes[place].window - 1) * args->axes[place].tap_weight;
    }
    args->slide.tap_shift = largest > 0 ? 64 - __builtin_clzll(largest) : 0;
    return !kiln_is_16_bit(request->problem->types[0]) || args->common.index_bytes == 0 ||
           (args->slide.tap_shift < 16 &&
            args->axes[KILN_POOL_FIRST].window <= 1 << (16 - args->slide.tap_shift)) ||
           kiln_refuse(request, "the indices within a window do not fit 16 bits");
}

KILN_COEFFICIENT(REREAD_SHARE, 0.05);
KILN_COEFFICIENT(REWRITTEN_SHARE, 0.1);

/* Slices and rows that several threads read come again from the L2, and a long strip of short rows
 * writes many cache lines in pieces. */
static double count_extra_bytes(const kiln_device_info *device, const kiln_pool_problem *problem,
                                const kiln_pool_axis *axes, double slices, double rounds) {
    const kiln_pool_axis *middle = &axes[KILN_POOL_MIDDLE];
    const double reads = slices * (double)(kiln_pool_real_taps(middle) * middle->outputs) /
                         (double)(axes[KILN_POOL_FIRST].length * middle->length);
    const double piece_bytes = (double)axes[KILN_POOL_FIRST].strides[KILN_POOL_Y] *
                               (double)kiln_dtype_size(problem->common.types[0]);
    return REREAD_SHARE(device) * problem->x_bytes * fmax(reads - 1, 0) +
           REWRITTEN_SHARE(device) * problem->pooled_bytes * (rounds - 1) / (1 + piece_bytes / 64);
}

/* A thread's instructions. */
KILN_COEFFICIENT(START, 128);
KILN_COEFFICIENT(LOAD, 8);
KILN_COEFFICIENT(BATCH, 15);
KILN_COEFFICIENT(OUTPUT, 33);
KILN_COEFFICIENT(OUTPUT_SLICE, 11); /* of a window that is not fixed */

/* A strip is `rounds` times the instance's depth, and a batch is its window's taps of one row. */
static double estimate(const kiln_request *request, const kiln_schedule *schedule, int64_t rounds) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const kiln_pool_state *state = KILN_STATE(const kiln_pool_state, schedule);
    const kiln_pool_tuning *tuning = schedule->instance->tuning;
    const kiln_pool_axis *axes = state->args.axes;
    const kiln_pool_axis *first = &axes[KILN_POOL_FIRST];
    const kiln_pool_axis *last = &axes[KILN_POOL_LAST];
    const double strips = (double)kiln_ceil_div(first->outputs, rounds * tuning->depth);
    const double mean_rounds = (double)kiln_ceil_div(first->outputs, tuning->depth) / strips;
    const double outputs = mean_rounds * tuning->depth;
    const double window = (double)first->window;
    const double batches = (double)(kiln_pool_real_taps(&axes[KILN_POOL_MIDDLE]) *
                                    kiln_ceil_div(kiln_pool_real_taps(last), tuning->window));
    const int shared = tuning->window - tuning->stride;

    double slices = shared + outputs * tuning->stride;
    double steps = mean_rounds + (shared > 0);
    if (!tuning->is_fixed) {
        const bool inherits = first->stride == first->dilation.value;
        slices = inherits ? outputs + mean_rounds * (window - 1) : outputs * window;
        steps = mean_rounds * window;
    }
    const bool is_rows = tuning->walk == KILN_POOL_WALK_ROWS;
    const bool is_taps = tuning->walk == KILN_POOL_WALK_TAPS;
    const double loads = slices * batches * (is_rows ? 1 + shared : is_taps ? 1 : tuning->window);
    const double selections = is_taps ? slices * batches * (2 * tuning->window - 1) : 0;
    const int64_t length = axes[vector_axis(tuning)].outputs;
    const double repeats = (double)kiln_round_up(length, tuning->vector) / (double)length;
    const double taps = slices * batches * tuning->window + outputs * window;
    const double lane_step = last->strides[KILN_POOL_X] == 1 ? (double)last->stride : 1;
    const kiln_device_info *device = request->device;
    const double tap = kiln_pool_tap_instructions(request, tuning->vector, state->kernel);
    const double output = OUTPUT(device) + (tuning->is_fixed ? 0 : OUTPUT_SLICE(device) * window);
    const kiln_pool_demand demand = {
        .threads = problem->outputs / (double)(first->outputs * tuning->vector) * strips * repeats,
        .instructions = START(device) + loads * LOAD(device) + taps * tap + outputs * output +
                        steps * batches * BATCH(device) + selections,
        .cache_bytes = loads * fmin(fmax(lane_step, is_taps * tuning->window), 16) *
                       tuning->vector * (double)kiln_dtype_size(problem->common.types[0]),
        .trips = steps * (double)rounds / mean_rounds * batches,
        .extra_bytes = count_extra_bytes(device, problem, axes, slices * strips, (double)rounds),
    };
    return kiln_pool_microseconds(request, &schedule->instance->kernels[state->kernel], demand);
}

/* Long strips share more slices and set-up; short ones make more threads, which finish sooner. */
static void choose_strip(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_pool_tuning *tuning = schedule->instance->tuning;
    kiln_pool_args *args = &KILN_STATE(kiln_pool_state, schedule)->args;
    const int64_t all_rounds = kiln_ceil_div(args->axes[KILN_POOL_FIRST].outputs, tuning->depth);
    schedule->microseconds = INFINITY;
    for (int64_t most = 1; most <= MOST_ROUNDS && most < 2 * all_rounds; most *= 2) {
        const int64_t rounds = kiln_ceil_div(all_rounds, kiln_ceil_div(all_rounds, most));
        const double microseconds = estimate(request, schedule, rounds);
        if (microseconds < schedule->microseconds) {
            schedule->microseconds = microseconds;
            args->slide.strip = (int32_t)rounds * tuning->depth;
        }
    }
}

static bool schedule_slide(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_pool_tuning *tuning = schedule->instance->tuning;
    if (!kiln_pool_has_mode(request, schedule)) {
        return false;
    }
    kiln_pool_state *state = kiln_pool_begin(request, schedule);
    kiln_pool_args *args = &state->args;
    choose_first_axis(args->axes, tuning);
    if (!takes_windows(request, schedule, args->axes) ||
        !kiln_pool_fits_tuned(request, args->axes) || !fit_tags(request, args)) {
        return false;
    }
    int64_t places[KILN_POOL_AXES];
    for (int axis = 0; axis < KILN_POOL_AXES; axis++) {
        places[axis] = args->axes[axis].outputs;
    }
    places[vector_axis(tuning)] = kiln_ceil_div(places[vector_axis(tuning)], tuning->vector);
    choose_strip(request, schedule);
    places[KILN_POOL_FIRST] = kiln_ceil_div(places[KILN_POOL_FIRST], args->slide.strip);
    kiln_pool_number_items(args, places);
    state->blocks = kiln_ceil_div(args->items, schedule->instance->kernels[0].threads);
    if (state->blocks > KILN_MAX_GRID_X || args->items > INT32_MAX) {
        return kiln_refuse(request, "%" PRId64 " threads are too many for a grid", args->items);
    }
    return true;
}

static kiln_status launch_slide(const kiln_schedule *schedule, const kiln_call *call) {
    return kiln_pool_launch(schedule, call, KILN_STATE(const kiln_pool_state, schedule)->kernel, 1);
}

const kiln_algorithm kiln_pool_fwd_slide = {.schedule = schedule_slide, .launch = launch_slide};
