#include "conv/weights/gather.h"

#include "platform/platform.h"

#include <inttypes.h>

/* x and dy change places up to this many filters, if the channels are so many times more. */
enum { MOST_SWAPPED_FILTERS = 8, LEAST_SWAPPED_RATIO = 4 };

static int64_t reach_of(const kiln_conv_axis *axis) {
    return (axis->window - 1) * axis->dilation + 1;
}

/* dy then has padding, so there must be room for a merge, which redoes the NaNs. */
static bool swaps_inputs(const kiln_request *request) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    bool swaps =
        shape->groups == 1 && shape->taps > 1 && shape->filters <= MOST_SWAPPED_FILTERS &&
        shape->channels >= LEAST_SWAPPED_RATIO * shape->filters &&
        request->workspace_limit / sizeof(float) >= (size_t)problem->sums + KILN_CONV_MERGE_VECTOR;
    for (const kiln_conv_axis *axis = shape->axes; swaps && axis < shape->axes + KILN_CONV_AXES;
         axis++) {
        swaps = axis->stride == 1 && axis->pad < reach_of(axis) && axis->input <= 2 * axis->output;
    }
    return swaps;
}

kiln_conv_product kiln_conv_find_product(const kiln_request *request) {
    const kiln_conv_shape *given = &kiln_conv_problem_of(request)->shape;
    if (!swaps_inputs(request)) {
        return (kiln_conv_product){*given, KILN_CONV_X, KILN_CONV_DY};
    }
    kiln_conv_product product = {*given, KILN_CONV_DY, KILN_CONV_X};
    kiln_conv_shape *shape = &product.shape;
    shape->channels = given->filters;
    shape->filters = given->channels;
    shape->x = given->dy;
    shape->dy = given->x;
    shape->positions = given->batch;
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_conv_axis *axis = &given->axes[index];
        shape->axes[index].input = axis->output;
        shape->axes[index].output = axis->input;
        shape->axes[index].pad = reach_of(axis) - 1 - axis->pad;
        shape->positions *= axis->input;
    }
    return product;
}

int64_t kiln_conv_gather_vector(const kiln_request *request, const kiln_conv_product *product,
                                int operand, bool is_depth_fast) {
    const kiln_conv_shape *shape = &product->shape;
    const bool is_image = operand == product->image;
    const kiln_conv_strides *strides = is_image ? &shape->x : &shape->dy;
    const int64_t channels = is_image ? shape->channels : shape->filters;
    int64_t lengths[KILN_CONV_AXES];
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        lengths[axis] = is_image ? shape->axes[axis].input : shape->axes[axis].output;
    }
    if (!is_depth_fast) {
        return kiln_channel_vector(strides, lengths, shape->batch, channels);
    }
    return is_image && !kiln_conv_problem_of(request)->is_pointwise
               ? 1
               : kiln_pixel_vector(strides, lengths, shape->batch, shape->groups * channels);
}

int64_t kiln_conv_gather_step(const kiln_conv_product *product, int operand, bool is_depth_fast) {
    const kiln_conv_shape *shape = &product->shape;
    if (operand == product->plain) {
        return is_depth_fast ? shape->dy.space[KILN_CONV_WIDTH] : shape->dy.channel;
    }
    return is_depth_fast ? shape->x.space[KILN_CONV_WIDTH] * shape->axes[KILN_CONV_WIDTH].stride
                         : shape->x.channel;
}

/* Within one position, a thread addresses its columns and filters in 32 bits. */
static bool fits_32_bits(const kiln_request *request, const kiln_conv_shape *shape) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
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
static void describe(const kiln_conv_shape *shape, int64_t bytes, const kiln_matrix_tuning *tuning,
                     kiln_conv_gemm_args *args) {
    const int64_t columns = shape->taps * shape->channels;
    *args = (kiln_conv_gemm_args){
        .x_sample_stride = shape->x.outer * bytes,
        .dy_sample_stride = shape->dy.outer * bytes,
        .x_group_stride = shape->channels * shape->x.channel * bytes,
        .dy_group_stride = shape->filters * shape->dy.channel * bytes,
        .x_channel_stride = (uint32_t)(shape->x.channel * bytes),
        .dy_channel_stride = (uint32_t)(shape->dy.channel * bytes),
        .taps.value = (uint32_t)shape->taps,
        .column_tiles.value = (uint32_t)kiln_ceil_div(columns, tuning->image.places),
        .filter_tiles.value = (uint32_t)kiln_ceil_div(shape->filters, tuning->plain.places),
        .groups.value = (uint32_t)shape->groups,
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
}

kiln_conv_order kiln_conv_gather_order(const kiln_request *request,
                                       const kiln_conv_product *product,
                                       const kiln_matrix_tuning *tuning) {
    const bool has_fast_taps = tuning->image.is_depth_fast && product->image == KILN_CONV_X &&
                               product->shape.taps > 1 &&
                               !kiln_conv_problem_of(request)->dw.is_channels_last;
    return has_fast_taps ? KILN_CONV_FILTER_CHANNEL_TAP : KILN_CONV_FILTER_TAP_CHANNEL;
}

bool kiln_conv_gather_describe(const kiln_request *request, kiln_schedule *schedule,
                               const kiln_conv_product *product, const kiln_matrix_tuning *tuning,
                               int64_t parts) {
    const kiln_conv_shape *shape = &product->shape;
    kiln_conv_gather_state *state = KILN_STATE(kiln_conv_gather_state, schedule);
    kiln_conv_gemm_args *args = &state->args;
    if (!fits_32_bits(request, shape)) {
        return false;
    }
    describe(shape, kiln_conv_problem_of(request)->element_bytes, tuning, args);
    const kiln_conv_order order = kiln_conv_gather_order(request, product, tuning);
    const int64_t steps = kiln_ceil_div(shape->positions, tuning->tile_depth);
    args->inner_channels.value =
        order == KILN_CONV_FILTER_CHANNEL_TAP ? 1 : (uint32_t)shape->channels;
    args->part_steps = (int32_t)(steps / parts);
    args->longer_parts = (int32_t)(steps % parts);
    state->image = product->image;
    state->plain = product->plain;
    state->tiles = parts * shape->groups * args->filter_tiles.value * args->column_tiles.value;
    if (state->tiles > KILN_MAX_GRID_X) {
        return kiln_refuse(request, "it would need more blocks than a grid has");
    }
    const bool is_swapped = product->image != KILN_CONV_X;
    if (!kiln_matrix_place_fields(request, args->windows, &args->guards) ||
        !kiln_conv_set_split(request, schedule, parts, order,
                             is_swapped ? KILN_CONV_PARTIALS_ONLY : KILN_CONV_STRIDED_DW)) {
        return false;
    }
    if (is_swapped) {
        kiln_conv_redo_nans(request, schedule);
    }
    return true;
}

static bool has_runs(const kiln_conv_gemm_args *args) {
    const int64_t inner = args->inner_channels.value;
    const int64_t taps = args->taps.value;
    const bool is_row_contiguous =
        args->tap_stride == inner &&
        args->channel_stride == (args->columns > inner * taps ? taps : 1);
    return is_row_contiguous &&
           (args->columns | args->filter_stride | args->part_stride) % KILN_MATRIX_RUN == 0;
}

static void bind_output(kiln_conv_gemm_args *args, kiln_conv_output output, bool is_swapped) {
    args->part_stride = output.part_stride;
    args->filter_stride = is_swapped ? output.channel_stride : output.filter_stride;
    args->channel_stride = is_swapped ? output.filter_stride : output.channel_stride;
    args->tap_stride = is_swapped ? -output.tap_stride : output.tap_stride;
    args->first_tap_offset = is_swapped ? (args->taps.value - 1) * output.tap_stride : 0;
    args->output = (kiln_matrix_output){
        .dtype = output.dtype, .accumulates = output.accumulates, .has_runs = has_runs(args)};
    kiln_matrix_bind_output(&args->output, output.data);
}

kiln_conv_gemm_args kiln_conv_gather_bind(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_conv_gather_state *state = KILN_STATE(const kiln_conv_gather_state, schedule);
    kiln_conv_gemm_args args = state->args;
    args.x = call->buffers[state->image];
    args.dy = call->buffers[state->plain];
    bind_output(&args, kiln_conv_bind_output(schedule, call), state->image != KILN_CONV_X);
    kiln_finish_divisor(&args.inner_channels);
    kiln_finish_divisor(&args.taps);
    kiln_finish_divisor(&args.column_tiles);
    kiln_finish_divisor(&args.filter_tiles);
    kiln_finish_divisor(&args.groups);
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        kiln_finish_divisor(&args.axes[axis].output);
        kiln_finish_divisor(&args.axes[axis].window);
        kiln_finish_divisor(&args.windows[axis].dilation);
    }
    return args;
}
