/* An algorithm is offered the inputs as they are; then packed channels-last; then also with their
 * channels padded to whole vectors. The copies follow its own part of the workspace. */
#include "conv/weights/layout/channels_last.h"

#include "core/arithmetic.h"
#include "platform/platform.h"

enum { VECTOR_BYTES = 16, COPY_ALIGNMENT = 256 };

/* Channels-last inputs can do without copies, so they get none that take the workspace past this.
 */
static const size_t MOST_OPTIONAL_BYTES = 128000000;

/* What the repack kernel's grid can cover. */
static const int64_t MOST_PIXELS =
    KILN_MAX_GRID_X * (KILN_CONV_REPACK_VECTORS >> KILN_CONV_REPACK_MOST_SHIFT);
static const int64_t MOST_CHANNELS = 1 << 20;

/* The share of the memory's rate at which it copies. */
static const double REPACK_EFFICIENCY = 0.8;

static int64_t channels_of(const kiln_conv_shape *shape, int operand) {
    return shape->groups * (operand == KILN_CONV_X ? shape->channels : shape->filters);
}

/* Groups are padded with more groups, so that a channel keeps its index. */
static bool pad_channels(kiln_conv_shape *shape, int64_t vector) {
    if ((channels_of(shape, KILN_CONV_X) | channels_of(shape, KILN_CONV_DY)) % vector == 0) {
        return false;
    }
    if (shape->groups > 1) {
        const int64_t shared = kiln_gcd(vector, kiln_gcd(shape->channels, shape->filters));
        shape->groups = kiln_round_up(shape->groups, vector / shared);
    } else {
        shape->channels = kiln_round_up(shape->channels, vector);
        shape->filters = kiln_round_up(shape->filters, vector);
    }
    return true;
}

/* Describes the copy of one input, and gives `shape` the copy's strides. */
static bool plan_copy(const kiln_conv_problem *problem, int operand, kiln_conv_shape *shape,
                      kiln_conv_copy *copy) {
    kiln_conv_strides *strides = operand == KILN_CONV_X ? &shape->x : &shape->dy;
    const int64_t channels = channels_of(shape, operand);
    int64_t pixels = 1;
    copy->args.strides = *strides;
    strides->channel = 1;
    for (int axis = KILN_CONV_WIDTH; axis >= 0; axis--) {
        const kiln_conv_axis *own = &shape->axes[axis];
        const int64_t length = operand == KILN_CONV_X ? own->input : own->output;
        copy->args.lengths[axis].value = (uint32_t)length;
        strides->space[axis] = pixels * channels;
        pixels *= length;
    }
    strides->outer = pixels * channels;
    pixels *= shape->batch;
    copy->element_bytes = problem->element_bytes;
    copy->args.pixels = (int32_t)pixels;
    copy->args.channels = (int32_t)channels_of(&problem->shape, operand);
    copy->args.copied_channels = (int32_t)channels;
    copy->bytes = (size_t)kiln_round_up(pixels * channels * problem->element_bytes, COPY_ALIGNMENT);
    return pixels <= MOST_PIXELS && channels <= MOST_CHANNELS;
}

static double copy_microseconds(const kiln_device_info *device, size_t bytes) {
    return bytes == 0 ? 0
                      : KILN_LAUNCH_MICROSECONDS +
                            kiln_memory_microseconds(device, 2 * (double)bytes / REPACK_EFFICIENCY);
}

/* Runs the algorithm's own schedule function on a clean schedule, and adds the copies. */
static bool offer(const kiln_algorithm *inner, const kiln_request *request,
                  const kiln_conv_copy copies[KILN_CONV_INPUTS], kiln_schedule *schedule) {
    schedule->microseconds = 0;
    schedule->workspace_bytes = 0;
    schedule->split = 1;
    for (int operand = KILN_CONV_X; operand <= KILN_CONV_DW; operand++) {
        schedule->alignments[operand] = 0;
    }
    if (!inner->schedule(request, schedule)) {
        return false;
    }
    kiln_conv_state *state = KILN_STATE(kiln_conv_state, schedule);
    for (int operand = 0; operand < KILN_CONV_INPUTS; operand++) {
        const size_t bytes = copies[operand].bytes;
        state->copies[operand] = copies[operand];
        if (bytes == 0) {
            continue;
        }
        const size_t offset =
            (size_t)kiln_round_up((int64_t)schedule->workspace_bytes, COPY_ALIGNMENT);
        state->copies[operand].offset = offset;
        schedule->workspace_bytes = offset + bytes;
        schedule->alignments[operand] = 0;
        schedule->microseconds += copy_microseconds(request->device, bytes);
    }
    return true;
}

static void find_repacking(const kiln_request *request, bool is_misaligned, bool pads,
                           kiln_conv_repacking *form) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    kiln_conv_shape shape = problem->shape;
    form->bytes = 0;
    form->microseconds = 0;
    if (pads && !pad_channels(&shape, VECTOR_BYTES / problem->element_bytes)) {
        return;
    }
    for (int operand = 0; operand < KILN_CONV_INPUTS; operand++) {
        const bool is_ready = (operand == KILN_CONV_X ? problem->x : problem->dy).is_packed &&
                              !is_misaligned &&
                              channels_of(&shape, operand) == channels_of(&problem->shape, operand);
        form->copies[operand] = (kiln_conv_copy){0};
        if (!is_ready && !plan_copy(problem, operand, &shape, &form->copies[operand])) {
            form->bytes = SIZE_MAX;
            return;
        }
        form->bytes += form->copies[operand].bytes;
        form->microseconds += copy_microseconds(request->device, form->copies[operand].bytes);
    }
    form->problem = *problem;
    form->problem.shape = shape;
    kiln_conv_find_facts(&form->problem);
    form->reading_microseconds =
        kiln_memory_microseconds(request->device, form->problem.input_bytes);
    form->problem.x.is_copy = form->copies[KILN_CONV_X].bytes > 0;
    form->problem.dy.is_copy = form->copies[KILN_CONV_DY].bytes > 0;
    form->problem.dw.is_packed &= form->problem.sums == problem->sums;
}

static bool offer_copies(const kiln_algorithm *inner, const kiln_request *request, bool pads,
                         kiln_schedule *schedule) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const bool is_misaligned = request->alignment < VECTOR_BYTES;
    kiln_conv_repacking *form = &problem->repackings->forms[is_misaligned][pads];
    if (!problem->repackings->is_known[is_misaligned][pads]) {
        find_repacking(request, is_misaligned, pads, form);
        problem->repackings->is_known[is_misaligned][pads] = true;
    }
    if (form->bytes == 0) { /* it has refused these very inputs */
        return false;
    }
    if (form->bytes == SIZE_MAX) {
        return kiln_refuse(request, "an input is too large to repack");
    }
    size_t limit = request->workspace_limit;
    if (problem->x.is_channels_last && problem->dy.is_channels_last) {
        limit = limit < MOST_OPTIONAL_BYTES ? limit : MOST_OPTIONAL_BYTES;
    }
    if (form->bytes > limit) {
        return kiln_refuse(request, "repacking needs %zu bytes of workspace, over the limit of %zu",
                           form->bytes, limit);
    }
    if (form->microseconds + form->reading_microseconds >= request->time_to_beat) {
        return kiln_concede(schedule);
    }
    kiln_request narrowed = *request;
    narrowed.time_to_beat -= form->microseconds;
    narrowed.problem = &form->problem.common;
    narrowed.workspace_limit = (limit - form->bytes) / COPY_ALIGNMENT * COPY_ALIGNMENT;
    return offer(inner, &narrowed, form->copies, schedule);
}

bool kiln_conv_schedule_channels_last(const kiln_algorithm *inner, const kiln_request *request,
                                      kiln_schedule *schedule) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    if (problem->is_empty) {
        return kiln_refuse(request, "a tensor is empty");
    }
    kiln_request again = *request;
    if (problem->x.is_channels_last && problem->dy.is_channels_last) {
        static const kiln_conv_copy none[KILN_CONV_INPUTS];
        if (offer(inner, request, none, schedule)) {
            const int32_t needed = (int32_t)kiln_max(schedule->alignments[KILN_CONV_X],
                                                     schedule->alignments[KILN_CONV_DY]);
            if (needed <= kiln_max(request->alignment, problem->element_bytes)) {
                return true;
            }
            (void)kiln_refuse(request, "it needs x and dy aligned to %d bytes", needed);
        }
        again.explain = false; /* the first reason is the one that the caller can act on */
    }
    return offer_copies(inner, &again, false, schedule) ||
           offer_copies(inner, &again, true, schedule);
}

static kiln_status launch_repack(kiln_conv_repack_args args, int64_t element_bytes,
                                 kiln_stream stream) {
    const int64_t vectors = kiln_ceil_div(args.copied_channels * element_bytes, VECTOR_BYTES);
    args.width_shift = 0;
    while (args.width_shift < KILN_CONV_REPACK_MOST_SHIFT && 1 << args.width_shift < vectors) {
        args.width_shift++;
    }
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        args.lengths[axis] = kiln_make_divisor(args.lengths[axis].value);
    }
    const kiln_grid grid = {
        .x = kiln_ceil_div(args.pixels, KILN_CONV_REPACK_VECTORS >> args.width_shift),
        .y = kiln_ceil_div(vectors, 1 << args.width_shift),
    };
    return kiln_platform_launch(element_bytes == 2 ? &kiln_conv_repack_16_bit_kernel
                                                   : &kiln_conv_repack_32_bit_kernel,
                                grid, &args, stream);
}

kiln_status kiln_conv_launch_channels_last(const kiln_algorithm *inner,
                                           const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_conv_state *state = KILN_STATE(const kiln_conv_state, schedule);
    kiln_call repacked = *call;
    for (int operand = 0; operand < KILN_CONV_INPUTS; operand++) {
        const kiln_conv_copy *copy = &state->copies[operand];
        if (copy->bytes > 0) {
            kiln_conv_repack_args args = copy->args;
            args.source = call->buffers[operand];
            args.copy = (char *)call->workspace + copy->offset;
            repacked.buffers[operand] = args.copy;
            KILN_TRY(launch_repack(args, copy->element_bytes, call->stream));
        }
    }
    return inner->launch(schedule, &repacked);
}
