/* Host logic of the general instance. */
#include "conv/weights/split/split.h"
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

/* A part pays only if it has this many positions. */
enum { LEAST_POSITIONS = 256 };

/* Of one compute unit: every product waits for two narrow loads. CDNA's is scaled by the lanes that
 * it issues, and not measured. */
KILN_COEFFICIENT(PRODUCTS_PER_CYCLE, 4, {"gfx9", 2});

typedef struct general_state {
    kiln_conv_state common;
    int64_t blocks;
} general_state;

static bool schedule_general(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_device_info *device = request->device;
    general_state *state = KILN_STATE(general_state, schedule);
    state->common.shape = problem->shape;
    state->blocks =
        kiln_clamp(kiln_ceil_div(problem->sums, KILN_CONV_GENERAL_SUMS), 1, KILN_MAX_GRID_X);
    const int64_t resident = kiln_resident_blocks(device, &schedule->instance->kernels[0]);
    const int64_t split = kiln_conv_choose_split(
        request, kiln_min(resident / state->blocks, problem->shape.positions / LEAST_POSITIONS));
    const double units = (double)kiln_min(state->blocks * split, device->compute_units);
    schedule->microseconds =
        4 * KILN_LAUNCH_MICROSECONDS + kiln_memory_microseconds(device, problem->input_bytes) +
        problem->flops / 2 / (PRODUCTS_PER_CYCLE(device) * units * device->clock_megahertz);
    if (split > 1) {
        return kiln_conv_set_split(request, schedule, split, KILN_CONV_FILTER_TAP_CHANNEL,
                                   KILN_CONV_PARTIALS_ONLY);
    }
    state->common.merges = false;
    state->common.output =
        (kiln_conv_output){.dtype = problem->dw_dtype, .accumulates = problem->accumulates};
    return true;
}

static kiln_status launch_general(const kiln_schedule *schedule, const kiln_call *call) {
    const general_state *state = KILN_STATE(const general_state, schedule);
    const kiln_conv_general_args args = {
        .inputs = kiln_conv_bind_inputs(schedule, call),
        .output = kiln_conv_bind_output(schedule, call),
        .writes_dw = !state->common.merges,
    };
    const kiln_grid grid = {.x = state->blocks, .y = schedule->split};
    KILN_TRY(kiln_platform_launch(&schedule->instance->kernels[0], grid, &args, call->stream));
    return kiln_conv_merge(schedule, call);
}

const kiln_algorithm kiln_conv_bwd_weight_general = {
    .schedule = schedule_general,
    .launch = launch_general,
    .takes_negative_strides = true,
};
