/* Host logic of the template `planes` in the weight gradient. A block takes one stack of channels
 * through its part of the samples and bands. */
#include "conv/planes/tiles.h"
#include "conv/weights/split/split.h"
#include "core/arithmetic.h"
#include "platform/platform.h"

typedef struct planes_state {
    kiln_conv_state common;
    kiln_planes_weights_args args;
} planes_state;

/* In tiles, with one more for each block's last sums. */
static int64_t count_time(int64_t stacks, int64_t stack_tiles, int64_t resident, int64_t parts) {
    return kiln_ceil_div(parts * stacks, resident) * (kiln_ceil_div(stack_tiles, parts) + 1);
}

/* The fewest parts whose blocks end as soon as any others'. */
static int64_t count_parts(int64_t stacks, int64_t stack_tiles, int64_t resident) {
    int64_t best = 1;
    int64_t least = INT64_MAX;
    for (int64_t fills = 1; fills <= 4; fills++) {
        const int64_t parts = kiln_clamp(fills * resident / stacks, 1, stack_tiles);
        const int64_t time = count_time(stacks, stack_tiles, resident, parts);
        if (time < least) {
            best = kiln_ceil_div(stack_tiles, kiln_ceil_div(stack_tiles, parts));
            least = time;
        }
    }
    return best;
}

static bool schedule_planes(const kiln_request *request, kiln_schedule *schedule) {
    kiln_depthwise_layer layer;
    kiln_planes_weights_args *args = &KILN_STATE(planes_state, schedule)->args;
    if (!kiln_depthwise_of_weight_gradient(request, &layer) ||
        !kiln_planes_cut(request, schedule, &layer, &args->tiles)) {
        return false;
    }
    args->stack_tiles = (int32_t)(layer.batch * args->tiles.bands.value);
    args->taps = kiln_make_divisor(args->tiles.taps);
    const int64_t resident = kiln_resident_blocks(request->device, &schedule->instance->kernels[0]);
    const int64_t stacks = args->tiles.stacks.value;
    const int64_t best = count_parts(stacks, args->stack_tiles, resident);
    const int64_t split = kiln_conv_choose_split(request, best);
    schedule->microseconds *=
        fmax((double)count_time(stacks, args->stack_tiles, resident, split) /
                 (double)count_time(stacks, args->stack_tiles, resident, best),
             1);
    if (!kiln_conv_set_split(request, schedule, split, KILN_CONV_FILTER_TAP_CHANNEL,
                             KILN_CONV_PARTIALS_ONLY)) {
        return false;
    }
    kiln_conv_redo_nans(request, schedule);
    return true;
}

static kiln_status launch_planes(const kiln_schedule *schedule, const kiln_call *call) {
    kiln_planes_weights_args args = KILN_STATE(const planes_state, schedule)->args;
    args.tiles.source = call->buffers[KILN_CONV_X];
    args.tiles.target = call->buffers[KILN_CONV_DY];
    args.output = kiln_conv_bind_output(schedule, call);
    const kiln_grid grid = {.x = args.tiles.stacks.value, .y = schedule->split};
    KILN_TRY(kiln_platform_launch_early(&schedule->instance->kernels[0], grid, KILN_NO_CLUSTER,
                                        &args, call->stream));
    return kiln_conv_merge(schedule, call);
}

const kiln_algorithm kiln_conv_bwd_weight_planes = {
    .schedule = schedule_planes,
    .launch = launch_planes,
};
