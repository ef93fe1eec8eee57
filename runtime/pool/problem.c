#include "pool/problem.h"

#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

#include <inttypes.h>
#include <math.h>

/* Leaves room in 32 bits for the steps that a kernel takes past an end. */
#define TUNED_LIMIT (INT64_C(1) << 30)

const char *kiln_pool_mode_name(kiln_pool_mode mode) {
    static const char *const names[] = {"max", "avg", "min", "absmax", "sum", "norm1", "norm2"};
    return names[mode];
}

bool kiln_pool_has_mode(const kiln_request *request, const kiln_schedule *schedule) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const kiln_pool_tuning *tuning = schedule->instance->tuning;
    return tuning->mode == problem->mode ||
           kiln_refuse(request, "it is for mode %s, not %s", kiln_pool_mode_name(tuning->mode),
                       kiln_pool_mode_name(problem->mode));
}

int kiln_pool_choose_kernel(const kiln_request *request, const kiln_schedule *schedule) {
    const kiln_pool_common *common = &((const kiln_pool_problem *)request->problem)->args.common;
    const bool needs_full = common->index_bytes != 0 || common->ignores_nan || common->is_y_wide;
    const bool has_full = schedule->instance->kernels[KILN_POOL_KERNEL_FULL].entry != NULL;
    return needs_full && has_full ? KILN_POOL_KERNEL_FULL : KILN_POOL_KERNEL_PLAIN;
}

kiln_pool_state *kiln_pool_begin(const kiln_request *request, kiln_schedule *schedule) {
    kiln_pool_state *state = KILN_STATE(kiln_pool_state, schedule);
    state->args = ((const kiln_pool_problem *)request->problem)->args;
    state->kernel = kiln_pool_choose_kernel(request, schedule);
    state->is_narrow = true;
    return state;
}

bool kiln_pool_fits_tuned(const kiln_request *request, const kiln_pool_axis *axes) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const char *x = problem->common.operands[KILN_POOL_X].name;
    const char *y = problem->common.operands[KILN_POOL_Y].name;
    if (problem->outputs == 0) {
        return kiln_refuse(request, "%s is empty", y);
    }
    double span = 0;
    double cells = 1;
    for (int place = 0; place < KILN_POOL_AXES; place++) {
        const kiln_pool_axis *axis = &axes[place];
        if (problem->args.common.index_bytes != 0 &&
            axis->strides[KILN_POOL_Y] != axis->strides[KILN_POOL_INDICES]) {
            return kiln_refuse(request, "%s and indices have different strides", y);
        }
        if (kiln_max(axis->strides[KILN_POOL_X], axis->strides[KILN_POOL_Y]) > INT32_MAX) {
            return kiln_refuse(request, "a stride does not fit 32 bits");
        }
        const int64_t reach = axis->window * axis->dilation.value;
        if (kiln_max(axis->length, axis->counted_end) + axis->pad + reach +
                kiln_min(axis->stride, TUNED_LIMIT) * 64 >
            TUNED_LIMIT) {
            return kiln_refuse(request, "an axis with its window passes 2^30 elements");
        }
        if (place >= KILN_POOL_FIRST) {
            span += (double)(axis->length + axis->pad) * (double)axis->strides[KILN_POOL_X];
            cells *= (double)kiln_max(axis->length, axis->window);
        }
    }
    const double span_bytes = span * (double)kiln_dtype_size(problem->common.types[0]);
    return (span_bytes <= 0x1p31 && cells <= (double)TUNED_LIMIT) ||
           kiln_refuse(request, "a plane of %s spans over 2 GiB, or has over 2^30 cells", x);
}

bool kiln_pool_takes_vectors(const kiln_request *request, kiln_schedule *schedule,
                             const kiln_pool_axis *axes, int operand, int axis, int elements) {
    const kiln_operand *described = &request->problem->operands[operand];
    if (described->name == NULL || elements == 1) {
        return true;
    }
    const int64_t length = operand == KILN_POOL_X ? axes[axis].length : axes[axis].outputs;
    if (axes[axis].strides[operand] != 1 || length % elements != 0) {
        return kiln_refuse(request, "%s's %s are not contiguous in multiples of %d",
                           described->name, axis == KILN_POOL_CHANNEL ? "channels" : "rows",
                           elements);
    }
    for (int other = 0; other < KILN_POOL_AXES; other++) {
        if (other != axis && axes[other].strides[operand] % elements != 0) {
            return kiln_refuse(request, "%s has a stride of %" PRId64 ", no multiple of %d",
                               described->name, axes[other].strides[operand], elements);
        }
    }
    schedule->alignments[operand] =
        (int32_t)kiln_min(elements * (int64_t)kiln_dtype_size(described->tensor.dtype), 16);
    return true;
}

bool kiln_pool_takes_channel_vectors(const kiln_request *request, kiln_schedule *schedule,
                                     const kiln_pool_axis *axes, int elements) {
    for (int operand = 0; operand < KILN_POOL_OPERANDS; operand++) {
        if (!kiln_pool_takes_vectors(request, schedule, axes, operand, KILN_POOL_CHANNEL,
                                     elements)) {
            return false;
        }
    }
    return true;
}

bool kiln_pool_covers(const kiln_request *request, kiln_schedule *schedule,
                      const kiln_pool_axis *axes, int operand, int axis, int elements) {
    const char *name = request->problem->operands[operand].name;
    if (!kiln_platform_is_loose(request->device) || name == NULL || elements == 1) {
        return kiln_pool_takes_vectors(request, schedule, axes, operand, axis, elements);
    }
    const int64_t length = operand == KILN_POOL_X ? axes[axis].length : axes[axis].outputs;
    return (axes[axis].strides[operand] == 1 && length >= elements) ||
           kiln_refuse(request, "%s's %s are not contiguous for %d elements", name,
                       axis == KILN_POOL_CHANNEL ? "channels" : "rows", elements);
}

bool kiln_pool_covers_channels(const kiln_request *request, kiln_schedule *schedule,
                               const kiln_pool_axis *axes, int elements) {
    for (int operand = 0; operand < KILN_POOL_OPERANDS; operand++) {
        if (!kiln_pool_covers(request, schedule, axes, operand, KILN_POOL_CHANNEL, elements)) {
            return false;
        }
    }
    return true;
}

void kiln_pool_number_items(kiln_pool_args *args, const int64_t places[KILN_POOL_AXES]) {
    args->items = 1;
    for (int axis = 0; axis < KILN_POOL_AXES; axis++) {
        const int64_t stride = kiln_abs(args->axes[axis].strides[KILN_POOL_X]);
        int64_t below = 1;
        for (int other = 0; other < KILN_POOL_AXES; other++) {
            const int64_t other_stride = kiln_abs(args->axes[other].strides[KILN_POOL_X]);
            if (other_stride < stride || (other_stride == stride && other > axis)) {
                below *= kiln_max(places[other], 1);
            }
        }
        args->below[axis] = kiln_pool_make_count(below);
        args->places[axis] = kiln_pool_make_count(places[axis]);
        args->items *= places[axis];
    }
}

static kiln_pool_narrow_axis narrow_axis(const kiln_pool_axis *axis) {
    return (kiln_pool_narrow_axis){
        .length = (int32_t)axis->length,
        .outputs = (int32_t)axis->outputs,
        .window = (int32_t)axis->window,
        .stride = (int32_t)axis->stride,
        .pad = (int32_t)axis->pad,
        .dilation = axis->dilation.fast,
        .counted_first = (int32_t)axis->counted_first,
        .counted_end = (int32_t)axis->counted_end,
        .strides = {(int32_t)axis->strides[KILN_POOL_X], (int32_t)axis->strides[KILN_POOL_Y],
                    (int32_t)axis->strides[KILN_POOL_INDICES]},
        .output_weight = (uint32_t)axis->output_weight,
        .tap_weight = (uint32_t)axis->tap_weight,
    };
}

void kiln_pool_set_buffers(kiln_pool_common *common, const kiln_call *call) {
    for (int operand = 0; operand < KILN_POOL_OPERANDS; operand++) {
        common->buffers[operand] = call->buffers[operand];
    }
}

kiln_status kiln_pool_launch(const kiln_schedule *schedule, const kiln_call *call, int kernel,
                             int64_t shares) {
    const kiln_pool_state *state = KILN_STATE(const kiln_pool_state, schedule);
    kiln_pool_args wide = state->args;
    kiln_pool_set_buffers(&wide.common, call);
    wide.partials = call->workspace;
    kiln_pool_narrow_args narrow = {
        .common = wide.common,
        .partials = wide.partials,
        .slide = wide.slide,
        .team = wide.team,
        .items = (int32_t)wide.items,
        .index_origin = (uint32_t)wide.index_origin,
    };
    for (int axis = 0; axis < KILN_POOL_AXES; axis++) {
        narrow.below[axis] = wide.below[axis].fast;
        narrow.places[axis] = wide.places[axis].fast;
        narrow.axes[axis] = narrow_axis(&wide.axes[axis]);
    }
    const kiln_kernel *launched = &schedule->instance->kernels[kernel];
    const kiln_grid grid = {.x = state->blocks, .y = shares};
    const void *args = state->is_narrow ? (const void *)&narrow : &wide;
    return kiln_platform_launch_early(launched, grid, KILN_NO_CLUSTER, args, call->stream);
}

/* The instructions for each element of a sum, and for each word of a choice. */
KILN_COEFFICIENT(ADDITION, 4.8);
KILN_COEFFICIENT(CHOICE, 1.4);
KILN_COEFFICIENT(FULL_CHOICE, 13.2);

double kiln_pool_tap_instructions(const kiln_request *request, int vector, int kernel) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const kiln_device_info *device = request->device;
    if (!kiln_pool_selects(problem->mode)) {
        return ADDITION(device) * vector;
    }
    const int units = kiln_is_16_bit(problem->common.types[0]) ? (vector + 1) / 2 : vector;
    return (kernel == KILN_POOL_KERNEL_FULL ? FULL_CHOICE(device) : CHOICE(device)) * units;
}

/* What a unit issues, in threads' instructions, and takes from the cache, in bytes, each cycle. */
KILN_COEFFICIENT(ISSUE_RATE, 128, {"gfx9", 64}); /* AMD's is published, not measured */
KILN_COEFFICIENT(CACHE_RATE, 512);

/* A thread's trip to memory on a busy device; and what counts of it, and of an instruction, while
 * the last threads finish on one that is otherwise idle. */
KILN_COEFFICIENT(TRIP_MICROSECONDS, 0.45);
KILN_COEFFICIENT(LAST_TRIP_MICROSECONDS, 0.5);
KILN_COEFFICIENT(LAST_INSTRUCTION_CYCLES, 0.7);

double kiln_pool_microseconds(const kiln_request *request, const kiln_kernel *kernel,
                              kiln_pool_demand demand) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const kiln_device_info *device = request->device;
    const double blocks = ceil(demand.threads / kernel->threads);
    const double cycles = fmin(blocks, device->compute_units) * device->clock_megahertz;
    const double waves = fmax(blocks / (double)kiln_resident_blocks(device, kernel), 1);

    const double memory = kiln_memory_microseconds(
        device, problem->x_bytes + problem->pooled_bytes + demand.extra_bytes);
    const double issue = demand.threads * demand.instructions / (ISSUE_RATE(device) * cycles);
    const double cache = demand.threads * demand.cache_bytes / (CACHE_RATE(device) * cycles);
    const double latency = waves * demand.trips * TRIP_MICROSECONDS(device);
    const double drain =
        LAST_TRIP_MICROSECONDS(device) * demand.trips +
        LAST_INSTRUCTION_CYCLES(device) * demand.instructions / device->clock_megahertz;
    return KILN_LAUNCH_MICROSECONDS + KILN_OVERLAP(4, memory, issue, cache, latency) + drain;
}
