#include "pool/lean.h"

#include "core/arithmetic.h"
#include "pool/bwd_args.h"

bool kiln_pool_find_bwd_kernel(const kiln_request *request, const kiln_schedule *schedule,
                               int *kernel) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const int bytes = problem->args.common.index_bytes;
    *kernel = bytes == 0   ? KILN_POOL_KERNEL_SHARE
              : bytes == 1 ? KILN_POOL_KERNEL_ROUTE_U8
              : bytes == 4 ? KILN_POOL_KERNEL_ROUTE_I32
                           : KILN_POOL_KERNEL_ROUTE_I64;
    return schedule->instance->kernels[*kernel].entry != NULL ||
           kiln_refuse(request, "it is not for mode %s", kiln_pool_mode_name(problem->mode));
}

bool kiln_pool_fits_lean(const kiln_request *request, const kiln_pool_axis *axes) {
    double y_span = 0;
    for (int place = KILN_POOL_FIRST; place < KILN_POOL_AXES; place++) {
        y_span += (double)axes[place].outputs * (double)axes[place].strides[KILN_POOL_Y];
    }
    if (y_span > 0x1p31) {
        return kiln_refuse(request, "a plane of %s spans over 2^31 elements",
                           request->problem->operands[KILN_POOL_Y].name);
    }
    return kiln_pool_fits_tuned(request, axes);
}

static kiln_pool_lean_axis make_axis(const kiln_pool_axis *axis, int64_t places) {
    return (kiln_pool_lean_axis){
        .places = kiln_make_divisor(places),
        .stride = kiln_make_divisor(axis->stride),
        .length = (int32_t)axis->length,
        .outputs = (int32_t)axis->outputs,
        .window = (int32_t)axis->window,
        .pad = (int32_t)axis->pad,
        .counted_first = (int32_t)axis->counted_first,
        .counted_end = (int32_t)axis->counted_end,
        .x_stride = (uint32_t)axis->strides[KILN_POOL_X],
        .y_stride = (uint32_t)axis->strides[KILN_POOL_Y],
        .output_weight = (uint32_t)axis->output_weight,
        .tap_weight = (uint32_t)axis->tap_weight,
    };
}

static void find_scale(kiln_pool_lean_args *args, const kiln_pool_axis *axes, bool averages) {
    double cells = 1;
    args->has_one_divisor = true;
    for (int place = KILN_POOL_FIRST; averages && place < KILN_POOL_AXES; place++) {
        const kiln_pool_axis *axis = &axes[place];
        const int64_t end = (axis->outputs - 1) * axis->stride - axis->pad + kiln_pool_reach(axis);
        args->has_one_divisor &= axis->counted_first <= -axis->pad && end <= axis->counted_end;
        cells *= (double)axis->window;
    }
    args->scale = 1 / cells;
}

double kiln_pool_count_items(const int64_t places[KILN_POOL_AXES]) {
    double items = 1;
    for (int place = 0; place < KILN_POOL_AXES; place++) {
        items *= (double)places[place];
    }
    return items;
}

void kiln_pool_make_lean_args(kiln_pool_lean_args *args, const kiln_request *request,
                              const kiln_pool_axis *axes, const int64_t places[KILN_POOL_AXES]) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const bool is_inner = kiln_pool_is_channels_last(axes);
    *args = (kiln_pool_lean_args){
        .common = problem->args.common,
        .items = (uint32_t)kiln_pool_count_items(places),
        .index_origin = (uint32_t)problem->args.index_origin,
        .inner_channels = kiln_make_divisor(is_inner ? places[KILN_POOL_CHANNEL] : 1),
        .outer_channels = kiln_make_divisor(is_inner ? 1 : places[KILN_POOL_CHANNEL]),
        .channels = (int32_t)axes[KILN_POOL_CHANNEL].length,
    };
    for (int place = 0; place < KILN_POOL_FIRST; place++) {
        args->x_strides[place] = (uint32_t)axes[place].strides[KILN_POOL_X];
        args->y_strides[place] = (uint32_t)axes[place].strides[KILN_POOL_Y];
    }
    for (int place = KILN_POOL_FIRST; place < KILN_POOL_AXES; place++) {
        args->axes[place - KILN_POOL_FIRST] = make_axis(&axes[place], places[place]);
    }
    find_scale(args, axes, problem->mode == KILN_POOL_AVG);
}

bool kiln_pool_schedule_lean(const kiln_request *request, kiln_schedule *schedule,
                             const kiln_pool_axis *axes, kiln_pool_division division) {
    for (int place = KILN_POOL_FIRST; place < KILN_POOL_AXES; place++) {
        if (axes[place].dilation.value > 1) {
            return kiln_refuse(request, "the window is dilated");
        }
    }
    if (!kiln_pool_covers_channels(request, schedule, axes, division.channels) ||
        !kiln_pool_fits_lean(request, axes)) {
        return false;
    }
    kiln_pool_lean_state *state = KILN_STATE(kiln_pool_lean_state, schedule);
    state->kernel = &schedule->instance->kernels[division.kernel];
    division.places[KILN_POOL_BATCH] = axes[KILN_POOL_BATCH].length;
    division.places[KILN_POOL_CHANNEL] =
        kiln_ceil_div(axes[KILN_POOL_CHANNEL].length, division.channels);
    const double items = kiln_pool_count_items(division.places);
    const int64_t block_items = state->kernel->threads * kiln_max(division.thread_items, 1);
    if (items > fmin(INT32_MAX, (double)(KILN_MAX_GRID_X * block_items))) {
        return kiln_refuse(request, "%.0f items are too many for a grid", items);
    }
    state->blocks = kiln_ceil_div((int64_t)items, block_items);
    kiln_pool_make_lean_args(&state->args, request, axes, division.places);
    return true;
}

void kiln_pool_estimate_lean(const kiln_request *request, kiln_schedule *schedule,
                             kiln_pool_demand demand) {
    const kiln_pool_lean_state *state = KILN_STATE(const kiln_pool_lean_state, schedule);
    demand.threads = (double)state->blocks * state->kernel->threads;
    schedule->microseconds = kiln_pool_microseconds(request, state->kernel, demand);
}

kiln_status kiln_pool_launch_lean(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_pool_lean_state *state = KILN_STATE(const kiln_pool_lean_state, schedule);
    kiln_pool_lean_args args = state->args;
    kiln_pool_set_buffers(&args.common, call);
    const kiln_grid grid = {.x = state->blocks};
    return kiln_platform_launch_early(state->kernel, grid, KILN_NO_CLUSTER, &args, call->stream);
}
