/* Host logic of the weight gradient's `gemm_matrix` and `gemm_fma`. */
#include "conv/weights/gemm_args.h"
#include "conv/weights/split/split.h"
#include "core/arithmetic.h"
#include "matrix/schedule.h"
#include "platform/platform.h"

#include <inttypes.h>

/* Splits are tried that fill the device this many times at most. */
enum { MOST_ROUNDS = 4 };

typedef struct gemm_state {
    kiln_conv_state common;
    kiln_conv_gemm_args args;
    int64_t tiles;
} gemm_state;

static int64_t reach_of(const kiln_conv_axis *axis) {
    return (axis->window - 1) * axis->dilation + 1;
}

/* An operand whose depth is fast is copied in vectors of positions, and otherwise of channels. */
static bool check_vectors(const kiln_request *request, kiln_schedule *schedule, int operand,
                          kiln_matrix_operand copies) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    const bool is_x = operand == KILN_CONV_X;
    const kiln_conv_strides *strides = is_x ? &shape->x : &shape->dy;
    const int64_t channels = is_x ? shape->channels : shape->filters;
    int64_t lengths[KILN_CONV_AXES];
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        lengths[axis] = is_x ? shape->axes[axis].input : shape->axes[axis].output;
    }
    if (!copies.is_depth_fast) {
        return kiln_matrix_check_vector(
            request, schedule, operand, "a group's channels",
            kiln_channel_vector(strides, lengths, shape->batch, channels), copies.vector);
    }
    if (is_x && copies.vector > 1 && !problem->is_pointwise) {
        return kiln_refuse(request, "it takes only a window of one tap, with no stride or pad");
    }
    return kiln_matrix_check_vector(
        request, schedule, operand, "the pixels",
        kiln_pixel_vector(strides, lengths, shape->batch, shape->groups * channels), copies.vector);
}

/* Within one position, a thread addresses its columns and filters in 32 bits. */
static bool fits_32_bits(const kiln_request *request) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    double window_span = (double)shape->channels * (double)shape->x.channel;
    int64_t longest = kiln_max(shape->positions, problem->sums);
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_conv_axis *axis = &shape->axes[index];
        window_span += (double)(reach_of(axis) - 1) * (double)shape->x.space[index];
        longest = kiln_max(longest, axis->input + axis->pad);
        longest = kiln_max(longest, (axis->output - 1) * axis->stride + reach_of(axis));
    }
    const double span = fmax(window_span, (double)shape->filters * (double)shape->dy.channel);
    if (longest > KILN_MATRIX_MOST_COUNT) {
        return kiln_refuse(request, "it counts to 2^30, and an axis, a sum or dw has %" PRId64,
                           longest);
    }
    if (span * problem->element_bytes > UINT32_MAX - 16) {
        return kiln_refuse(request, "a window or a pixel spans %.0f elements, past 2^32 bytes",
                           span);
    }
    return true;
}

/* The divisors hold only their values until the launch, since most schedules are never launched. */
static bool describe(const kiln_request *request, const kiln_matrix_tuning *tuning,
                     kiln_conv_gemm_args *args) {
    const kiln_conv_shape *shape = &kiln_conv_problem_of(request)->shape;
    const int64_t bytes = kiln_conv_problem_of(request)->element_bytes;
    const int64_t columns = shape->taps * shape->channels;
    *args = (kiln_conv_gemm_args){
        .x_sample_stride = shape->x.outer * bytes,
        .dy_sample_stride = shape->dy.outer * bytes,
        .x_group_stride = shape->channels * shape->x.channel * bytes,
        .dy_group_stride = shape->filters * shape->dy.channel * bytes,
        .x_channel_stride = (uint32_t)(shape->x.channel * bytes),
        .dy_channel_stride = (uint32_t)(shape->dy.channel * bytes),
        .channels.value = (uint32_t)shape->channels,
        .column_tiles.value = (uint32_t)kiln_ceil_div(columns, tuning->image.places),
        .filter_tiles.value = (uint32_t)kiln_ceil_div(shape->filters, tuning->plain.places),
        .filters = (int32_t)shape->filters,
        .columns = (int32_t)columns,
        .positions = (int32_t)shape->positions,
        .tile_filters = tuning->plain.places,
        .tile_columns = tuning->image.places,
        .tile_depth = tuning->tile_depth,
    };
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_conv_axis *axis = &shape->axes[index];
        args->axes[index] = (kiln_conv_gemm_axis){
            .output.value = (uint32_t)axis->output,
            .window.value = (uint32_t)axis->window,
            .pad = (int32_t)axis->pad,
            .dy_stride = shape->dy.space[index] * bytes,
        };
        args->windows[index] = (kiln_window_axis){
            .dilation.value = (uint32_t)axis->dilation,
            .length = (int32_t)axis->input,
            .stride = (int32_t)axis->stride,
            .taps = (int32_t)axis->window,
            .low_unit =
                axis->pad > 0 || (axis->output - 1) * axis->stride + reach_of(axis) > axis->input,
            .stride_bytes = shape->x.space[index] * bytes,
        };
    }
    return kiln_matrix_place_fields(request, args->windows, &args->guards);
}

static bool is_scattered(const kiln_conv_strides *strides, kiln_matrix_operand copies) {
    return (copies.is_depth_fast ? strides->space[KILN_CONV_WIDTH] : strides->channel) != 1;
}

static kiln_matrix_work weigh(const kiln_request *request, const kiln_instance *instance) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    const kiln_matrix_tuning *tuning = instance->tuning;
    const kiln_matrix_product product = {
        .image = {shape->taps * shape->channels, is_scattered(&shape->x, tuning->image)},
        .plain = {shape->filters, is_scattered(&shape->dy, tuning->plain)},
        .groups = shape->groups,
        .depth = (double)shape->positions,
        .element_bytes = problem->element_bytes,
        .memory_bytes = problem->input_bytes,
    };
    return kiln_matrix_weigh(request->device, instance, &product);
}

/* Of the splits that give every unit the same number of blocks, or nearly so, the cheapest. */
static int64_t choose_split(const kiln_request *request, const kiln_matrix_work *work) {
    int64_t best = kiln_conv_choose_split(request, 1);
    double least = kiln_matrix_microseconds(work, best);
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
            kiln_matrix_microseconds(work, split) + kiln_conv_merge_microseconds(request, split);
        best = time < least ? split : best;
        least = fmin(time, least);
        tried = split;
    }
    return best;
}

static bool schedule_gemm(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_matrix_tuning *tuning = schedule->instance->tuning;
    gemm_state *state = KILN_STATE(gemm_state, schedule);
    if (problem->is_empty) {
        return kiln_refuse(request, "a tensor is empty");
    }
    if (!kiln_matrix_check_math(request, tuning, problem->allows_tf32) ||
        !check_vectors(request, schedule, KILN_CONV_X, tuning->image) ||
        !check_vectors(request, schedule, KILN_CONV_DY, tuning->plain) || !fits_32_bits(request)) {
        return false;
    }
    const kiln_matrix_work work = weigh(request, schedule->instance);
    if (kiln_matrix_least_microseconds(&work) >= request->time_to_beat) {
        return kiln_concede(schedule);
    }
    const int64_t split = choose_split(request, &work);
    schedule->microseconds = kiln_matrix_microseconds(&work, split);
    if (schedule->microseconds >= request->time_to_beat) {
        return kiln_concede(schedule);
    }
    if (!describe(request, tuning, &state->args)) {
        return false;
    }
    state->tiles = work.tiles;
    state->args.part_steps = (int32_t)(work.steps / split);
    state->args.longer_parts = (int32_t)(work.steps % split);
    return kiln_conv_set_split(request, schedule, split, KILN_CONV_FILTER_TAP_CHANNEL,
                               KILN_CONV_STRIDED_DW);
}

static void bind_output(kiln_conv_gemm_args *args, kiln_conv_output output) {
    const bool is_row_contiguous =
        output.channel_stride == 1 && output.tap_stride == args->channels.value;
    const int64_t low_bits = args->columns | output.filter_stride | output.part_stride;
    args->output = (kiln_matrix_output){
        .dtype = output.dtype,
        .accumulates = output.accumulates,
        .has_runs = is_row_contiguous && low_bits % KILN_MATRIX_RUN == 0,
    };
    kiln_matrix_bind_output(&args->output, output.data);
    args->part_stride = output.part_stride;
    args->filter_stride = output.filter_stride;
    args->tap_stride = output.tap_stride;
    args->channel_stride = output.channel_stride;
}

static kiln_status launch_gemm(const kiln_schedule *schedule, const kiln_call *call) {
    const gemm_state *state = KILN_STATE(const gemm_state, schedule);
    kiln_conv_gemm_args args = state->args;
    args.x = call->buffers[KILN_CONV_X];
    args.dy = call->buffers[KILN_CONV_DY];
    bind_output(&args, kiln_conv_bind_output(schedule, call));
    kiln_finish_divisor(&args.channels);
    kiln_finish_divisor(&args.column_tiles);
    kiln_finish_divisor(&args.filter_tiles);
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        kiln_finish_divisor(&args.axes[axis].output);
        kiln_finish_divisor(&args.axes[axis].window);
        kiln_finish_divisor(&args.windows[axis].dilation);
    }
    const kiln_grid grid = {.x = state->tiles, .y = schedule->split};
    KILN_TRY(kiln_platform_launch(&schedule->instance->kernels[0], grid, &args, call->stream));
    return kiln_conv_merge(schedule, call);
}

const kiln_algorithm kiln_conv_bwd_weight_gemm = {.schedule = schedule_gemm, .launch = launch_gemm};
