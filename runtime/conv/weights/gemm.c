/* Host logic of the portable implicit GEMM, on matrix fragments or on FMAs. */
#include "conv/weights/gemm_args.h"
#include "conv/weights/split/split.h"
#include "core/arithmetic.h"
#include "platform/platform.h"

#include <inttypes.h>
#include <math.h>

/* Positions and coordinates are 32-bit, with room to run past the end. */
static const int64_t MOST_COUNT = INT64_C(1) << 30;

/* Splits are tried that fill the device this many times at most. */
enum { MOST_ROUNDS = 4 };

/* The cost model, in cycles of one compute unit. It is fitted to an H100, within about 10%. */
static const double MATRIX_PRODUCTS_PER_CYCLE = 1200; /* of 16-bit types */
static const double FMA_PRODUCTS_PER_CYCLE = 123;
static const double OPERAND_SHARE = 0.73;         /* over the root of a thread's sums */
static const double COPY_CYCLES = 0.13;           /* for each thread's copy */
static const double SCATTERED_COPY_CYCLES = 0.63; /* where each has a cache line to itself */
static const double L2_BYTES_PER_CYCLE = 26.5;
static const double STEP_LATENCY_CYCLES = 790;
static const double LONE_THREADS =
    60; /* threads that would just keep a unit busy, but for latency */
static const double BLOCK_CYCLES = 460;
static const double STORE_CYCLES = 0.017; /* for each sum of a tile */

typedef struct gemm_state {
    kiln_conv_state common;
    kiln_conv_gemm_args args;
    int64_t tiles;
} gemm_state;

static int64_t reach_of(const kiln_conv_axis *axis) {
    return (axis->window - 1) * axis->dilation + 1;
}

static bool fits_vectors(const kiln_request *request, const char *name, kiln_conv_layout layout,
                         int64_t channels, int32_t vector) {
    const int32_t bytes = vector * kiln_conv_problem_of(request)->element_bytes;
    if (vector > 1 &&
        (!layout.is_channels_last || layout.vector_bytes < bytes || channels % vector != 0)) {
        return kiln_refuse(request, "a group's channels of %s are not whole, aligned vectors of %d",
                           name, vector);
    }
    if (vector > 1 && kiln_operand_alignment(request, name[0] == 'x' ? 0 : 1) < bytes) {
        return kiln_refuse(request, "it needs %s aligned to %d bytes", name, bytes);
    }
    return true;
}

/* Within one position, a thread addresses its columns and filters in 32 bits. */
static bool fits_32_bits(const kiln_request *request) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    double window_span = (double)shape->channels * (double)shape->x.channel;
    int64_t longest = shape->positions;
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_conv_axis *axis = &shape->axes[index];
        window_span += (double)(reach_of(axis) - 1) * (double)shape->x.space[index];
        longest = kiln_max(longest, axis->input + axis->pad);
        longest = kiln_max(longest, (axis->output - 1) * axis->stride + reach_of(axis));
    }
    const double span = fmax(window_span, (double)shape->filters * (double)shape->dy.channel);
    if (longest > MOST_COUNT) {
        return kiln_refuse(request, "it counts to 2^30, and an axis or a sum has %" PRId64,
                           longest);
    }
    if (span * problem->element_bytes > INT32_MAX) {
        return kiln_refuse(request, "a window or a pixel spans %.0f elements, past 2^31 bytes",
                           span);
    }
    return true;
}

/* The divisors hold only their values until the launch, since most schedules are never launched. */
static bool describe(const kiln_request *request, const kiln_conv_gemm_tuning *tuning,
                     kiln_conv_gemm_args *args) {
    const kiln_conv_shape *shape = &kiln_conv_problem_of(request)->shape;
    const int64_t bytes = kiln_conv_problem_of(request)->element_bytes;
    const int64_t columns = shape->taps * shape->channels;
    *args = (kiln_conv_gemm_args){
        .x_sample_stride = shape->x.outer * bytes,
        .dy_sample_stride = shape->dy.outer * bytes,
        .x_channel_stride = (int32_t)(shape->x.channel * bytes),
        .dy_channel_stride = (int32_t)(shape->dy.channel * bytes),
        .channels.value = (uint32_t)shape->channels,
        .column_tiles.value = (uint32_t)kiln_ceil_div(columns, tuning->tile_columns),
        .filter_tiles.value = (uint32_t)kiln_ceil_div(shape->filters, tuning->tile_filters),
        .filters = (int32_t)shape->filters,
        .columns = (int32_t)columns,
        .positions = (int32_t)shape->positions,
    };
    int32_t field = 0;
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_conv_axis *axis = &shape->axes[index];
        args->axes[index] = (kiln_conv_gemm_axis){
            .output.value = (uint32_t)axis->output,
            .window.value = (uint32_t)axis->window,
            .input = (int32_t)axis->input,
            .stride = (int32_t)axis->stride,
            .dilation = (int32_t)axis->dilation,
            .pad = (int32_t)axis->pad,
            .reach = (int32_t)reach_of(axis),
            .field = field,
            .x_stride = shape->x.space[index] * bytes,
            .dy_stride = shape->dy.space[index] * bytes,
        };
        field += 32 - __builtin_clz((uint32_t)reach_of(axis));
        if (field >= 32) {
            return kiln_refuse(request, "the window's reaches need more than 32 bits in all");
        }
        args->guards |= UINT32_C(1) << field++;
    }
    return true;
}

static double copy_cycles(kiln_conv_layout layout, int32_t width, int32_t vector) {
    return (layout.is_channels_last ? COPY_CYCLES : SCATTERED_COPY_CYCLES) * width / vector;
}

/* Two costs that partly hide each other. */
static double overlap(double a, double b) {
    return sqrt(a * a + b * b);
}

typedef struct workload {
    int64_t tiles, steps;
    int64_t resident;    /* blocks */
    double step_cycles;  /* what one block's step takes from its compute unit */
    double step_latency; /* how long that step lasts if the unit has nothing else to do */
    double store_cycles;
} workload;

static workload weigh(const kiln_request *request, const kiln_instance *instance) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_gemm_tuning *tuning = instance->tuning;
    const kiln_conv_shape *shape = &problem->shape;
    const int64_t columns = shape->taps * shape->channels;
    const int64_t filter_tiles = kiln_ceil_div(shape->filters, tuning->tile_filters);
    const int64_t column_tiles = kiln_ceil_div(columns, tuning->tile_columns);
    const double threads = instance->kernels[0].threads;
    const double sums = (double)tuning->tile_filters * tuning->tile_columns;
    const double rate = tuning->uses_matrix_cores && kiln_is_16_bit(problem->dtype)
                            ? MATRIX_PRODUCTS_PER_CYCLE
                            : FMA_PRODUCTS_PER_CYCLE;
    const double issue = sums / rate * (1 + OPERAND_SHARE / sqrt(sums / threads)) +
                         copy_cycles(problem->x, tuning->tile_columns, tuning->x_vector) +
                         copy_cycles(problem->dy, tuning->tile_filters, tuning->dy_vector);
    const double elements =
        (double)shape->filters / (double)filter_tiles + (double)columns / (double)column_tiles;
    const double traffic = elements * problem->element_bytes / L2_BYTES_PER_CYCLE;
    return (workload){
        .tiles = shape->groups * filter_tiles * column_tiles,
        .steps = kiln_ceil_div(shape->positions, tuning->tile_depth),
        .resident = kiln_resident_blocks(request->device, &instance->kernels[0]),
        .step_cycles = tuning->tile_depth * overlap(issue, traffic),
        .step_latency = STEP_LATENCY_CYCLES + tuning->tile_depth * issue * LONE_THREADS / threads,
        .store_cycles = sums * STORE_CYCLES,
    };
}

/* Microseconds for a kernel that computes for so many cycles. */
static double with_memory(const kiln_request *request, double cycles) {
    const double compute = cycles / request->device->clock_megahertz;
    const double memory =
        kiln_memory_microseconds(request->device, kiln_conv_problem_of(request)->input_bytes);
    /* These two hide each other better. */
    return KILN_LAUNCH_MICROSECONDS + sqrt(overlap(compute * compute, memory * memory));
}

static double estimate(const kiln_request *request, const workload *work, int64_t split) {
    const kiln_device_info *device = request->device;
    const double steps = (double)kiln_ceil_div(work->steps, split);
    const double rounds = (double)kiln_ceil_div(work->tiles * split, work->resident);
    const double blocks = (double)kiln_ceil_div(work->tiles * split, device->compute_units);
    const double cycles = steps * overlap(blocks * work->step_cycles, rounds * work->step_latency) +
                          rounds * BLOCK_CYCLES + blocks * work->store_cycles;
    return with_memory(request, cycles);
}

/* No split's estimate is below this: it has every unit equally busy, and no cost for a block. */
static double least_estimate(const kiln_request *request, const workload *work) {
    const kiln_device_info *device = request->device;
    const double blocks = (double)work->tiles / device->compute_units;
    const double rounds = (double)work->tiles / (double)work->resident;
    const double cycles =
        (double)work->steps * overlap(blocks * work->step_cycles, rounds * work->step_latency);
    return with_memory(request, cycles);
}

/* Of the splits that give every unit the same number of blocks, or nearly so, the cheapest. */
static int64_t choose_split(const kiln_request *request, const workload *work) {
    int64_t best = kiln_conv_choose_split(request, 1);
    double least = estimate(request, work, best);
    int64_t tried = best;
    for (int64_t blocks = request->device->compute_units; blocks <= MOST_ROUNDS * work->resident;
         blocks = blocks < work->resident ? kiln_min(2 * blocks, work->resident)
                                          : blocks + work->resident) {
        const int64_t split =
            kiln_conv_choose_split(request, kiln_min(blocks / work->tiles, work->steps));
        if (split == tried) {
            continue;
        }
        const double time =
            estimate(request, work, split) + kiln_conv_merge_microseconds(request, split);
        best = time < least ? split : best;
        least = fmin(time, least);
        tried = split;
    }
    return best;
}

static bool schedule_gemm(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    const kiln_conv_gemm_tuning *tuning = schedule->instance->tuning;
    gemm_state *state = KILN_STATE(gemm_state, schedule);
    kiln_conv_gemm_args *args = &state->args;
    if (problem->is_empty) {
        return kiln_refuse(request, "a tensor is empty");
    }
    if (!fits_vectors(request, "x", problem->x, shape->channels, tuning->x_vector) ||
        !fits_vectors(request, "dy", problem->dy, shape->filters, tuning->dy_vector) ||
        !fits_32_bits(request)) {
        return false;
    }
    const workload work = weigh(request, schedule->instance);
    if (work.tiles > KILN_MAX_GRID_X || problem->sums > MOST_COUNT) {
        return kiln_refuse(request, "dw's %" PRId64 " elements are too many", problem->sums);
    }
    if (least_estimate(request, &work) >= request->time_to_beat) {
        return kiln_concede(schedule);
    }
    const int64_t split = choose_split(request, &work);
    schedule->microseconds = estimate(request, &work, split);
    if (schedule->microseconds >= request->time_to_beat) {
        return kiln_concede(schedule);
    }
    if (!describe(request, tuning, args)) {
        return false;
    }
    state->tiles = work.tiles;
    args->part_steps = (int32_t)(work.steps / split);
    args->longer_parts = (int32_t)(work.steps % split);
    schedule->alignments[KILN_CONV_X] = tuning->x_vector * problem->element_bytes;
    schedule->alignments[KILN_CONV_DY] = tuning->dy_vector * problem->element_bytes;
    return kiln_conv_set_split(request, schedule, split, KILN_CONV_FILTER_TAP_CHANNEL,
                               KILN_CONV_STRIDED_DW);
}

static void finish_divisor(kiln_divisor *divisor) {
    *divisor = kiln_make_divisor(divisor->value);
}

static kiln_status launch_gemm(const kiln_schedule *schedule, const kiln_call *call) {
    const gemm_state *state = KILN_STATE(const gemm_state, schedule);
    kiln_conv_gemm_args args = state->args;
    args.x = call->buffers[KILN_CONV_X];
    args.dy = call->buffers[KILN_CONV_DY];
    args.output = kiln_conv_bind_output(schedule, call);
    args.stores_vectors = state->common.merges && args.columns % 4 == 0;
    finish_divisor(&args.channels);
    finish_divisor(&args.column_tiles);
    finish_divisor(&args.filter_tiles);
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        finish_divisor(&args.axes[axis].output);
        finish_divisor(&args.axes[axis].window);
    }
    const kiln_grid grid = {.x = state->tiles, .y = schedule->split};
    KILN_TRY(kiln_platform_launch(&schedule->instance->kernels[0], grid, &args, call->stream));
    return kiln_conv_merge(schedule, call);
}

const kiln_algorithm kiln_conv_bwd_weight_gemm = {
    .schedule = schedule_gemm,
    .launch = launch_gemm,
};
