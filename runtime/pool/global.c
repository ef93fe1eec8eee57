/* Host logic of the template for whole planes of channels-last x. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "pool/problem.h"

/* A thread adds up its cells in plain order; longer sums are left to teams, which can be split. */
enum { MOST_TRIPS = 64 };

static int64_t count_slabs(const kiln_pool_axis *axes, const kiln_pool_tuning *tuning) {
    return kiln_ceil_div(axes[KILN_POOL_CHANNEL].length, tuning->columns * tuning->vector);
}

/* A thread's instructions. */
KILN_COEFFICIENT(START, 80);
KILN_COEFFICIENT(LOAD, 6);
KILN_COEFFICIENT(ELEMENT, 2);

static bool schedule_global(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_pool_tuning *tuning = schedule->instance->tuning;
    const kiln_kernel *kernel = &schedule->instance->kernels[0];
    if (!kiln_pool_has_mode(request, schedule)) {
        return false;
    }
    kiln_pool_state *state = kiln_pool_begin(request, schedule);
    kiln_pool_axis *axes = state->args.axes;
    const kiln_pool_axis *last = &axes[KILN_POOL_LAST];
    kiln_pool_merge_whole_axes(axes);
    if (!kiln_pool_is_global(axes)) {
        return kiln_refuse(request, "the window is not a whole plane");
    }
    if (!kiln_pool_takes_channel_vectors(request, schedule, axes, tuning->vector) ||
        !kiln_pool_fits_tuned(request, axes)) {
        return false;
    }
    const int64_t samples = axes[KILN_POOL_BATCH].length;
    const int64_t trips =
        kiln_ceil_div(last->length, kernel->threads / tuning->columns * tuning->depth);
    state->blocks = count_slabs(axes, tuning);
    if (samples > KILN_MAX_GRID_YZ || state->blocks > KILN_MAX_GRID_X || trips > MOST_TRIPS) {
        return kiln_refuse(request, "there are too many samples, channels or cells in a plane");
    }
    const double loads = (double)(trips * tuning->depth);
    const kiln_device_info *device = request->device;
    const kiln_pool_demand demand = {
        .threads = (double)kiln_max(samples * state->blocks, 1) * kernel->threads,
        .instructions = START(device) + loads * (LOAD(device) + ELEMENT(device) * tuning->vector),
        .cache_bytes = loads * tuning->vector * (double)kiln_dtype_size(request->problem->types[0]),
        .trips = (double)trips,
    };
    schedule->microseconds = kiln_pool_microseconds(request, kernel, demand);
    return true;
}

static kiln_status launch_global(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_pool_state *state = KILN_STATE(const kiln_pool_state, schedule);
    const kiln_pool_axis *axes = state->args.axes;
    const kiln_pool_global_args args = {
        .x = call->buffers[KILN_POOL_X],
        .y = call->buffers[KILN_POOL_Y],
        .x_sample_stride = axes[KILN_POOL_BATCH].strides[KILN_POOL_X],
        .y_sample_stride = axes[KILN_POOL_BATCH].strides[KILN_POOL_Y],
        .cells = (int32_t)axes[KILN_POOL_LAST].length,
        .cell_stride = (int32_t)axes[KILN_POOL_LAST].strides[KILN_POOL_X],
        .channels = (int32_t)axes[KILN_POOL_CHANNEL].length,
        .prefetch_bytes = state->args.common.prefetch_bytes[KILN_POOL_X],
        .is_y_wide = state->args.common.is_y_wide,
    };
    const kiln_grid grid = {.x = state->blocks, .y = axes[KILN_POOL_BATCH].length};
    return kiln_platform_launch_early(schedule->instance->kernels, grid, KILN_NO_CLUSTER, &args,
                                      call->stream);
}

const kiln_algorithm kiln_pool_fwd_global = {.schedule = schedule_global, .launch = launch_global};
