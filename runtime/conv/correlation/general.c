/* Host logic of the general instances. */
#include "conv/correlation/problem.h"
#include "conv/fusion/epilogue.h"
#include "conv/fusion/operands.h"
#include "conv/fusion/prologue.h"
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

#include <string.h>

/* Of one compute unit: every product waits for two narrow loads. CDNA's is scaled by the lanes that
 * it issues, and not measured. */
KILN_COEFFICIENT(PRODUCTS_PER_CYCLE, 4, {"gfx9", 2});

typedef struct general_state {
    kiln_correlation_general_args args;
    int64_t blocks;
    kiln_prologue prologue;
    kiln_epilogue epilogue;
} general_state;

static bool schedule_general(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    const kiln_device_info *device = request->device;
    general_state *state = KILN_STATE(general_state, schedule);
    state->args = (kiln_correlation_general_args){
        .target_dtype = problem->target_dtype,
        .accumulates = problem->accumulates,
        .is_transposed = problem->is_transposed,
        .shape = *shape,
    };
    memcpy(state->args.layer_axes, problem->layer_axes, sizeof problem->layer_axes);
    const int64_t targets = shape->pixels * shape->groups * shape->filters;
    const int64_t threads = schedule->instance->kernels[0].threads;
    state->blocks = kiln_clamp(kiln_ceil_div(targets, threads), 1, KILN_MAX_GRID_X);
    const double units = (double)kiln_min(state->blocks, device->compute_units);
    const double products = problem->flops / 2;
    const bool has_before = problem->common.functions[KILN_SLOT_BEFORE] != NULL;
    const double operations = (has_before ? 3 : 1) * products + 8 * (double)targets;
    schedule->microseconds =
        4 * KILN_LAUNCH_MICROSECONDS +
        kiln_memory_microseconds(device, problem->source_bytes + problem->target_bytes) +
        operations / (PRODUCTS_PER_CYCLE(device) * units * device->clock_megahertz);
    const kiln_epilogue_kind kind = {.whole_inputs = 1, .is_exact = true};
    return kiln_schedule_prologue(request, schedule, &state->prologue) &&
           kiln_schedule_epilogue(request, schedule, kind, &state->epilogue);
}

static kiln_status launch_general(const kiln_schedule *schedule, const kiln_call *call) {
    const general_state *state = KILN_STATE(const general_state, schedule);
    kiln_correlation_general_args args = state->args;
    args.source = call->buffers[KILN_CORRELATION_SOURCE];
    args.weights = call->buffers[KILN_CORRELATION_WEIGHTS];
    args.target = call->buffers[KILN_CORRELATION_TARGET];
    args.prologue = kiln_bind_prologue(&state->prologue, call);
    args.epilogue = kiln_bind_epilogue(&state->epilogue, call);
    const kiln_grid grid = {.x = state->blocks};
    return kiln_platform_launch(&schedule->instance->kernels[0], grid, &args, call->stream);
}

const kiln_algorithm kiln_correlation_general = {
    .schedule = schedule_general,
    .launch = launch_general,
    .takes_negative_strides = true,
};
