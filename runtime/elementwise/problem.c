#include "elementwise/problem.h"

#include "core/costs.h"
#include "platform/platform.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Threads' instructions that a compute unit gets through in a clock, of the 128 it could issue. */
KILN_COEFFICIENT(INSTRUCTIONS_PER_CLOCK, 90);
/* The longer of moving and issuing hides all but this share of the other. */
KILN_COEFFICIENT(UNHIDDEN_SHARE, 0.05);
/* The share of a launch that is left where kernels start early. */
KILN_COEFFICIENT(LAUNCH_SHARE, 1, {"sm_90", 0.54});

static bool continues(const kiln_elementwise_axes *axes, int axis, int operands) {
    for (int operand = 0; operand < operands; operand++) {
        const int64_t *strides = axes->strides[operand];
        if (strides[axis] != strides[axis - 1] * axes->lengths[axis - 1]) {
            return false;
        }
    }
    return true;
}

static void append_axis(kiln_elementwise_axes *axes, const kiln_problem *problem, int axis) {
    const int place = axes->count;
    axes->lengths[place] = problem->operands[0].tensor.lengths[axis];
    for (int operand = 0; operand < problem->operand_count; operand++) {
        axes->strides[operand][place] = problem->operands[operand].tensor.strides[axis];
    }
    if (place > 0 && continues(axes, place, problem->operand_count)) {
        axes->lengths[place - 1] *= axes->lengths[place];
    } else {
        axes->count++;
    }
}

void kiln_elementwise_merge_axes(kiln_elementwise_problem *problem) {
    const kiln_problem *common = &problem->common;
    const kiln_tensor *output = &common->operands[problem->input_count].tensor;
    kiln_elementwise_axes *axes = &problem->axes;
    int order[KILN_MAX_RANK];
    const int count = kiln_element_count(output) > 0 ? kiln_axes_by_stride(output, order) : 0;
    for (int place = 0; place < count; place++) {
        append_axis(axes, common, order[place]);
    }
    problem->elements = count > 0 ? kiln_element_count(output) : 1;

    /* Axes past the last have length 1, so that an algorithm may look at two of any problem. */
    for (int axis = axes->count; axis < KILN_EW_MAX_RANK; axis++) {
        axes->lengths[axis] = 1;
        for (int operand = 0; operand < common->operand_count; operand++) {
            axes->strides[operand][axis] = axis == 0 ? 1 : 0;
        }
    }
    axes->count = count > 0 ? axes->count : 1;

    for (int operand = 0; operand < common->operand_count; operand++) {
        double bytes = (double)kiln_elementwise_element_bytes(problem, operand);
        for (int axis = 0; axis < axes->count; axis++) {
            bytes *= axes->strides[operand][axis] != 0 ? (double)axes->lengths[axis] : 1;
        }
        problem->bytes += bytes;
        problem->is_f64 |= common->operands[operand].tensor.dtype == KILN_F64;
    }
}

bool kiln_elementwise_takes_types(const kiln_request *request, const kiln_schedule *schedule) {
    const kiln_elementwise_tuning *tuning = schedule->instance->tuning;
    for (int index = 0; index < request->problem->operand_count; index++) {
        const kiln_operand *operand = &request->problem->operands[index];
        const kiln_dtype dtype = operand->tensor.dtype;
        if (tuning->dtype == KILN_ANY_DTYPE ? dtype == KILN_F64 : dtype != tuning->dtype) {
            return kiln_refuse(request, "%s is %s", operand->name, kiln_dtype_name(dtype));
        }
    }
    return true;
}

bool kiln_elementwise_keeps_alignment(const kiln_elementwise_axes *axes, int operand, int axis,
                                      int64_t vector) {
    for (int other = 0; other < axes->count; other++) {
        if (other != axis && axes->strides[operand][other] % vector != 0) {
            return false;
        }
    }
    return true;
}

kiln_elementwise_state *kiln_elementwise_begin(const kiln_request *request,
                                               kiln_schedule *schedule) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    kiln_elementwise_state *state = KILN_STATE(kiln_elementwise_state, schedule);
    memset(state, 0, sizeof *state);
    state->is_f64 = problem->is_f64;
    state->args.operands.choice = schedule->choices[0];
    state->scalar_count = (int32_t)problem->common.function->scalar_count;
    for (int operand = 0; operand < problem->common.operand_count; operand++) {
        state->args.operands.dtypes[operand] = problem->common.operands[operand].tensor.dtype;
    }
    return state;
}

bool kiln_elementwise_set_blocks(const kiln_request *request, kiln_schedule *schedule,
                                 int64_t blocks) {
    KILN_STATE(kiln_elementwise_state, schedule)->blocks = blocks;
    return blocks <= KILN_MAX_GRID_X ||
           kiln_refuse(request, "it would take %" PRId64 " blocks, too many for a grid", blocks);
}

double kiln_elementwise_microseconds(const kiln_request *request, kiln_elementwise_cost cost) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const kiln_device_info *device = request->device;
    const double moving =
        kiln_memory_microseconds(device, problem->bytes + cost.extra_bytes) / cost.efficiency;
    const double issuing = cost.instructions / (INSTRUCTIONS_PER_CLOCK(device) *
                                                device->compute_units * device->clock_megahertz);
    return KILN_LAUNCH_MICROSECONDS * LAUNCH_SHARE(device) + cost.latency + fmax(moving, issuing) +
           UNHIDDEN_SHARE(device) * fmin(moving, issuing);
}

kiln_status kiln_elementwise_launch(const kiln_schedule *schedule, const kiln_call *call) {
    kiln_elementwise_state state = *KILN_STATE(const kiln_elementwise_state, schedule);
    kiln_elementwise_operands *operands = &state.args.operands;
    for (int operand = 0; operand < KILN_EW_OPERANDS; operand++) {
        operands->buffers[operand] = call->buffers[operand];
    }
    for (int scalar = 0; scalar < state.scalar_count; scalar++) {
        if (state.is_f64) {
            operands->scalars.f64[scalar] = call->scalars[scalar];
        } else {
            operands->scalars.f32[scalar] = (float)call->scalars[scalar];
        }
    }
    return kiln_platform_launch_early(&schedule->instance->kernels[state.kernel],
                                      (kiln_grid){.x = state.blocks}, KILN_NO_CLUSTER, &state.args,
                                      call->stream);
}
