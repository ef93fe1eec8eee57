#include "conv/weights/split/split.h"

#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

#include <inttypes.h>

/* The library's own splits stay within this, whatever the caller allows. */
static const size_t MOST_PARTIAL_BYTES = (size_t)96 << 20;

/* The merge counts a partial's sums in 32 bits. */
static const int64_t MOST_SUMS = INT64_C(1) << 30;

/* An early merge. A sum is scattered where dw and the partials differ in their order. */
KILN_COEFFICIENT(MERGE_MICROSECONDS, 1.06);
KILN_COEFFICIENT(PARTIAL_SUMS_RATE, 911e3);
KILN_COEFFICIENT(MERGED_SUMS_RATE, 4510e3);
KILN_COEFFICIENT(SCATTERED_SUMS_RATE, 403e3);

enum { FILTER, TAP, CHANNEL, ROLES };

static const int fastest_first[][ROLES] = {
    [KILN_CONV_FILTER_TAP_CHANNEL] = {CHANNEL, TAP, FILTER},
    [KILN_CONV_FILTER_CHANNEL_TAP] = {TAP, CHANNEL, FILTER},
    [KILN_CONV_TAP_FILTER_CHANNEL] = {CHANNEL, FILTER, TAP},
    [KILN_CONV_TAP_CHANNEL_FILTER] = {FILTER, CHANNEL, TAP},
};

static int64_t part_stride(const kiln_conv_problem *problem) {
    return kiln_round_up(problem->sums, KILN_CONV_MERGE_VECTOR);
}

int64_t kiln_conv_choose_split(const kiln_request *request, int64_t wanted) {
    if (request->split != 0) {
        return request->split;
    }
    const size_t limit = request->workspace_limit;
    const int64_t bytes = (int64_t)(limit < MOST_PARTIAL_BYTES ? limit : MOST_PARTIAL_BYTES);
    const int64_t part_bytes = part_stride(kiln_conv_problem_of(request)) * (int64_t)sizeof(float);
    return kiln_clamp(kiln_min(wanted, bytes / kiln_max(part_bytes, 1)), 1, KILN_MAX_GRID_YZ);
}

double kiln_conv_merge_microseconds(const kiln_request *request, int64_t split) {
    const double bytes =
        (double)kiln_conv_problem_of(request)->sums * (double)split * sizeof(float);
    /* Written once and read once, at about twice the memory's rate while the L2 holds them. */
    const double passes = bytes < 0.5 * (double)request->device->l2_bytes ? 1 : 2;
    return KILN_LAUNCH_MICROSECONDS + kiln_memory_microseconds(request->device, passes * bytes);
}

double kiln_conv_scatter_microseconds(const kiln_request *request, kiln_conv_order order) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const bool scatters = order == KILN_CONV_FILTER_TAP_CHANNEL && !problem->dw.is_channels_last;
    return scatters ? (double)problem->sums / SCATTERED_SUMS_RATE(request->device) : 0;
}

double kiln_conv_early_merge_microseconds(const kiln_request *request, int64_t split,
                                          kiln_conv_order order) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_device_info *device = request->device;
    const double sums = (double)problem->sums;
    const double partial_sums = sums * (double)split;
    const double passes = partial_sums * sizeof(float) < 0.5 * (double)device->l2_bytes ? 1 : 2;
    return MERGE_MICROSECONDS(device) + passes * partial_sums / PARTIAL_SUMS_RATE(device) +
           sums / MERGED_SUMS_RATE(device) + kiln_conv_scatter_microseconds(request, order);
}

/* An axis that continues the one before it, in dw as in a partial, becomes part of it. */
static void append_axis(kiln_conv_merge_args *merge, int64_t length, int64_t stride) {
    if (length == 1) {
        return;
    }
    kiln_conv_merge_axis *last = &merge->axes[kiln_max(merge->axis_count - 1, 0)];
    if (merge->axis_count > 0 && stride == last->stride * last->length.value) {
        last->length.value *= (uint32_t)length;
        return;
    }
    merge->axes[merge->axis_count++] =
        (kiln_conv_merge_axis){.length.value = (uint32_t)length, .stride = stride};
}

/* Lays a partial out, and maps it to dw. */
static void lay_out(const kiln_conv_problem *problem, kiln_conv_order order,
                    kiln_conv_state *state) {
    const kiln_conv_shape *shape = &problem->shape;
    const int64_t lengths[ROLES] = {shape->groups * shape->filters, shape->taps, shape->channels};
    int64_t strides[ROLES] = {0};
    int64_t stride = 1;
    for (int place = 0; place < ROLES; place++) {
        const int role = fastest_first[order][place];
        strides[role] = stride;
        stride *= lengths[role];
        if (role == FILTER) {
            append_axis(&state->merge, lengths[role], shape->dw.outer);
        } else if (role == CHANNEL) {
            append_axis(&state->merge, lengths[role], shape->dw.channel);
        }
        for (int axis = KILN_CONV_WIDTH; axis >= 0 && role == TAP; axis--) {
            const int64_t window = shape->axes[axis].window;
            append_axis(&state->merge, window, shape->dw.space[axis]);
        }
    }
    state->output = (kiln_conv_output){
        .dtype = KILN_F32,
        .part_stride = part_stride(problem),
        .filter_stride = strides[FILTER],
        .tap_stride = strides[TAP],
        .channel_stride = strides[CHANNEL],
    };
}

static bool is_laid_out_as_partial(const kiln_conv_merge_args *merge) {
    const kiln_conv_merge_axis *axis = &merge->axes[0];
    return merge->axis_count == 1 && axis->stride == 1;
}

/* Whether dw's taps are evenly spaced in row-major order. */
static bool find_tap_stride(const kiln_conv_shape *shape, int64_t *tap_stride) {
    int64_t taps = 1;
    *tap_stride = shape->channels;
    for (int axis = KILN_CONV_WIDTH; axis >= 0; axis--) {
        if (shape->axes[axis].window == 1) {
            continue;
        }
        if (taps > 1 && shape->dw.space[axis] != *tap_stride * taps) {
            return false;
        }
        *tap_stride = taps > 1 ? *tap_stride : shape->dw.space[axis];
        taps *= shape->axes[axis].window;
    }
    return true;
}

static bool aim_at_dw(const kiln_request *request, kiln_schedule *schedule, kiln_conv_reach reach) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    kiln_conv_state *state = KILN_STATE(kiln_conv_state, schedule);
    int64_t tap_stride = 0;
    if (reach == KILN_CONV_STRIDED_DW && find_tap_stride(&problem->shape, &tap_stride)) {
        state->output.filter_stride = problem->shape.dw.outer;
        state->output.tap_stride = tap_stride;
        state->output.channel_stride = problem->shape.dw.channel;
    } else if (reach == KILN_CONV_PACKED_DW && is_laid_out_as_partial(&state->merge) &&
               !problem->accumulates && kiln_operand_alignment(request, KILN_CONV_DW) >= 16) {
        schedule->alignments[KILN_CONV_DW] = 16;
    } else {
        return false;
    }
    state->output.dtype = problem->dw_dtype;
    state->output.accumulates = problem->accumulates;
    return true;
}

/* Halves a block's columns until a thread's parts are all in flight at once, or the blocks fill the
 * device. Two columns are one sector of memory. */
static int32_t choose_column_shift(const kiln_device_info *device, int64_t sums, int64_t split) {
    const int64_t resident = kiln_resident_blocks(device, &kiln_conv_merge_kernel);
    int32_t shift = __builtin_ctz(KILN_CONV_MERGE_THREADS);
    while (shift > 1 && split > (KILN_CONV_MERGE_THREADS >> shift) * KILN_CONV_MERGE_DEPTH &&
           (sums / KILN_CONV_MERGE_VECTOR >> shift) * 2 <= resident) {
        shift--;
    }
    return shift;
}

/* A block with few columns would then read parts of sectors, and has few sums to store anyway. */
static void order_columns(const kiln_conv_problem *problem, kiln_conv_order order,
                          kiln_conv_merge_args *merge) {
    const kiln_conv_shape *shape = &problem->shape;
    const bool follows_taps = order == KILN_CONV_FILTER_TAP_CHANNEL &&
                              !problem->dw.is_channels_last &&
                              shape->channels % KILN_CONV_MERGE_VECTOR == 0 &&
                              1 << merge->column_shift >= 4 * shape->taps;
    merge->taps.value = follows_taps ? (uint32_t)shape->taps : 1;
    merge->tap_columns.value =
        follows_taps ? (uint32_t)(shape->channels / KILN_CONV_MERGE_VECTOR) : 1;
}

bool kiln_conv_set_split(const kiln_request *request, kiln_schedule *schedule, int64_t split,
                         kiln_conv_order order, kiln_conv_reach reach) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    if (split > KILN_MAX_GRID_YZ) {
        return kiln_refuse(request, "it splits a sum at most %d ways", KILN_MAX_GRID_YZ);
    }
    if (problem->sums == 0 || problem->sums > MOST_SUMS) {
        return kiln_refuse(request, "dw has %" PRId64 " elements, not 1 to 2^30", problem->sums);
    }
    kiln_conv_state *state = KILN_STATE(kiln_conv_state, schedule);
    kiln_conv_merge_args *merge = &state->merge;
    *merge = (kiln_conv_merge_args){
        .dtype = problem->dw_dtype,
        .accumulates = problem->accumulates,
        .parts = (int32_t)split,
        .sums = (int32_t)problem->sums,
        .part_stride = (int32_t)part_stride(problem),
    };
    lay_out(problem, order, state);
    schedule->split = (int32_t)split;
    schedule->workspace_bytes = 0;
    schedule->alignments[KILN_CONV_DW] = 0;
    state->merges = split > 1 || !aim_at_dw(request, schedule, reach);
    state->redone_dtype = KILN_NO_DTYPE;
    if (state->merges) {
        merge->column_shift = choose_column_shift(request->device, problem->sums, split);
        order_columns(problem, order, merge);
        schedule->workspace_bytes = (size_t)(split * merge->part_stride) * sizeof(float);
        schedule->microseconds += kiln_conv_merge_microseconds(request, split);
    }
    return true;
}

void kiln_conv_redo_nans(const kiln_request *request, kiln_schedule *schedule) {
    kiln_conv_state *state = KILN_STATE(kiln_conv_state, schedule);
    state->redone_dtype = kiln_conv_problem_of(request)->dtype;
    state->shape = kiln_conv_problem_of(request)->shape;
}

kiln_conv_inputs kiln_conv_bind_inputs(const kiln_schedule *schedule, const kiln_call *call) {
    return (kiln_conv_inputs){
        .x = call->buffers[KILN_CONV_X],
        .dy = call->buffers[KILN_CONV_DY],
        .shape = KILN_STATE(const kiln_conv_state, schedule)->shape,
    };
}

kiln_conv_output kiln_conv_bind_output(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_conv_state *state = KILN_STATE(const kiln_conv_state, schedule);
    kiln_conv_output output = state->output;
    output.data = state->merges ? call->workspace : call->buffers[KILN_CONV_DW];
    return output;
}

static kiln_status launch_merge(const kiln_conv_state *state, const kiln_kernel *kernel,
                                const void *args, kiln_stream stream) {
    const kiln_grid grid = {
        .x = kiln_ceil_div(state->merge.sums, KILN_CONV_MERGE_VECTOR << state->merge.column_shift)};
    return kiln_platform_launch_early(kernel, grid, KILN_NO_CLUSTER, args, stream);
}

kiln_status kiln_conv_merge(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_conv_state *state = KILN_STATE(const kiln_conv_state, schedule);
    if (!state->merges) {
        return KILN_OK;
    }
    kiln_conv_merge_args args = state->merge;
    args.partials = call->workspace;
    args.dw = call->buffers[KILN_CONV_DW];
    args.stores_vectors =
        is_laid_out_as_partial(&args) && args.sums == args.part_stride &&
        (uintptr_t)args.dw % (KILN_CONV_MERGE_VECTOR * kiln_dtype_size(args.dtype)) == 0;
    args.taps = kiln_make_divisor(args.taps.value);
    args.tap_columns = kiln_make_divisor(args.tap_columns.value);
    for (int axis = 0; axis < args.axis_count; axis++) {
        args.axes[axis].length = kiln_make_divisor(args.axes[axis].length.value);
    }
    if (state->redone_dtype == KILN_NO_DTYPE) {
        return launch_merge(state, &kiln_conv_merge_kernel, &args, call->stream);
    }
    const kiln_conv_redo_args with_inputs = {
        .merge = args,
        .inputs = kiln_conv_bind_inputs(schedule, call),
        .dtype = state->redone_dtype,
    };
    return launch_merge(state, &kiln_conv_merge_and_redo_kernel, &with_inputs, call->stream);
}
