/* Host logic of the template `depthwise_direct` in the weight gradient. */
#include "conv/direct/patches.h"
#include "conv/weights/split/split.h"
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

/* Instructions for each tap, to add up a team's sums. */
KILN_COEFFICIENT(TEAM_SUM, 14.2);

/* Loads of pairs gain less here than in the other directions. */
KILN_COEFFICIENT(PAIRS_SLOWDOWN, 1.2);

enum {
    LEAST_NEAR_CHANNELS = 8, /* fewer would waste most of each sector */
    MOST_ROUNDS = 1 << 12    /* which keeps a thread's f32 sums short */
};

typedef struct direct_state {
    kiln_conv_state common;
    kiln_direct_weights_args args;
} direct_state;

typedef struct teams {
    int shift; /* of their size */
    int64_t parts;
    double microseconds, merge_microseconds;
} teams;

static int find_shift(int64_t count) {
    int shift = 0;
    while (INT64_C(1) << shift < count) {
        shift++;
    }
    return shift;
}

static void consider(const kiln_request *request, const kiln_instance *instance,
                     const kiln_depthwise_layer *layer, const kiln_direct_weights_args *args,
                     teams option, teams *best) {
    const kiln_direct_tuning *tuning = instance->tuning;
    const int64_t block_channels = instance->kernels[0].threads >> option.shift;
    const kiln_direct_spread spread = {
        .blocks = kiln_ceil_div(layer->channels, block_channels) * option.parts,
        .block_channels = block_channels,
        .rounds = kiln_ceil_div(args->jobs, option.parts << option.shift),
        .more_instructions = tuning->window * tuning->window * TEAM_SUM(request->device),
    };
    option.microseconds = kiln_direct_microseconds(request, instance, layer, &args->layer, spread) *
                          (tuning->vector > 1 ? PAIRS_SLOWDOWN(request->device) : 1);
    option.merge_microseconds =
        option.parts > 1 ? kiln_conv_merge_microseconds(request, option.parts) : 0;
    if (spread.rounds <= MOST_ROUNDS && option.microseconds + option.merge_microseconds <
                                            best->microseconds + best->merge_microseconds) {
        *best = option;
    }
}

/* Tries the three largest sizes that have work, each with no split and with one that fills the
 * device. */
static teams choose_teams(const kiln_request *request, const kiln_instance *instance,
                          const kiln_depthwise_layer *layer, const kiln_direct_weights_args *args) {
    const bool are_near = kiln_direct_has_near_channels(&args->layer);
    const int64_t jobs = args->jobs;
    const kiln_kernel *kernel = &instance->kernels[0];
    const int64_t resident = kiln_resident_blocks(request->device, kernel);
    const int largest =
        find_shift(kiln_min(jobs, kernel->threads / (are_near ? LEAST_NEAR_CHANNELS : 1)));
    teams best = {.microseconds = INFINITY};
    for (int shift = largest; shift >= 0 && shift >= largest - 2; shift--) {
        const int64_t tiles = kiln_ceil_div(layer->channels, kernel->threads >> shift);
        const int64_t filling = kiln_clamp(resident / tiles, 1, kiln_ceil_div(jobs, 1 << shift));
        const int64_t fewest = kiln_conv_choose_split(request, 1);
        const int64_t most = kiln_conv_choose_split(request, filling);
        consider(request, instance, layer, args, (teams){.shift = shift, .parts = fewest}, &best);
        if (most != fewest) {
            consider(request, instance, layer, args, (teams){.shift = shift, .parts = most}, &best);
        }
    }
    return best;
}

static bool schedule_direct(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_instance *instance = schedule->instance;
    kiln_direct_weights_args *args = &KILN_STATE(direct_state, schedule)->args;
    kiln_depthwise_layer layer;
    if (!kiln_depthwise_of_weight_gradient(request, &layer) ||
        !kiln_direct_cut(request, schedule, &layer, &args->layer)) {
        return false;
    }
    const bool are_near = kiln_direct_has_near_channels(&args->layer);
    args->jobs = (uint32_t)(layer.batch * args->layer.plane_jobs.value);
    const teams best = choose_teams(request, instance, &layer, args);
    if (best.parts == 0) {
        return kiln_refuse(request, "its threads' sums would be too long");
    }
    args->team_size = 1 << best.shift;
    args->block_channels = instance->kernels[0].threads >> best.shift;
    args->team_shift = are_near ? find_shift(args->block_channels) : 0;
    args->channel_shift = are_near ? 0 : best.shift;
    schedule->microseconds = best.microseconds;
    return kiln_conv_set_split(request, schedule, best.parts, KILN_CONV_FILTER_TAP_CHANNEL,
                               KILN_CONV_STRIDED_DW);
}

static kiln_status launch_direct(const kiln_schedule *schedule, const kiln_call *call) {
    kiln_direct_weights_args args = KILN_STATE(const direct_state, schedule)->args;
    args.layer.source.data = call->buffers[KILN_CONV_X];
    args.layer.target.data = call->buffers[KILN_CONV_DY];
    args.output = kiln_conv_bind_output(schedule, call);
    const kiln_grid grid = {.x = kiln_ceil_div(args.layer.channels, args.block_channels),
                            .y = schedule->split};
    KILN_TRY(kiln_platform_launch_early(&schedule->instance->kernels[0], grid, KILN_NO_CLUSTER,
                                        &args, call->stream));
    return kiln_conv_merge(schedule, call);
}

const kiln_algorithm kiln_conv_bwd_weight_direct = {
    .schedule = schedule_direct,
    .launch = launch_direct,
};
