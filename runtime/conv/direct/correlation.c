/* Host logic of the template `depthwise_direct` in the forward pass and the data gradient. */
#include "conv/correlation/problem.h"
#include "conv/direct/patches.h"
#include "conv/fusion/epilogue.h"
#include "core/arithmetic.h"
#include "platform/platform.h"

typedef struct direct_state {
    kiln_direct_correlation_args args;
    int64_t blocks;
    kiln_epilogue epilogue;
} direct_state;

static bool schedule_direct(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_instance *instance = schedule->instance;
    direct_state *state = KILN_STATE(direct_state, schedule);
    kiln_direct_correlation_args *args = &state->args;
    kiln_depthwise_layer layer;
    if (!kiln_depthwise_of_correlation(request, &layer) ||
        !kiln_direct_cut(request, schedule, &layer, &args->layer)) {
        return false;
    }
    if (kiln_correlation_of(request)->accumulates) {
        return kiln_refuse(request, "it cannot accumulate");
    }
    const bool are_near = kiln_direct_has_near_channels(&args->layer);
    args->near_channels = kiln_make_divisor(are_near ? layer.channels : 1);
    args->far_channels = kiln_make_divisor(are_near ? 1 : layer.channels);
    args->threads = (uint32_t)(layer.batch * layer.channels * args->layer.plane_jobs.value);
    args->store_bytes = kiln_direct_store_bytes(instance, &args->layer.target, layer.element_bytes);
    args->weights = kiln_depthwise_weights_of(request);
    state->blocks = kiln_ceil_div(args->threads, instance->kernels[0].threads);
    schedule->microseconds =
        kiln_direct_microseconds(request, instance, &layer, &args->layer,
                                 (kiln_direct_spread){.blocks = state->blocks, .rounds = 1});
    return kiln_schedule_epilogue(request, schedule, (kiln_epilogue_kind){0}, &state->epilogue);
}

static kiln_status launch_direct(const kiln_schedule *schedule, const kiln_call *call) {
    const direct_state *state = KILN_STATE(const direct_state, schedule);
    kiln_direct_correlation_args args = state->args;
    args.layer.source.data = call->buffers[KILN_CORRELATION_SOURCE];
    args.layer.target.data = call->buffers[KILN_CORRELATION_TARGET];
    while ((uintptr_t)args.layer.target.data % (uintptr_t)args.store_bytes != 0) {
        args.store_bytes /= 2;
    }
    args.weights.data = call->buffers[KILN_CORRELATION_WEIGHTS];
    args.epilogue = kiln_bind_epilogue(&state->epilogue, call);
    return kiln_platform_launch_early(&schedule->instance->kernels[0],
                                      (kiln_grid){.x = state->blocks}, KILN_NO_CLUSTER, &args,
                                      call->stream);
}

const kiln_algorithm kiln_correlation_direct = {
    .schedule = schedule_direct,
    .launch = launch_direct,
};
