/* Host logic of the algorithms that sweep their data twice through registers: one block for each
 * slab, several kernels with many blocks for each slab, and the general instance, which has both.
 */
#include "batchnorm/cost.h"
#include "core/arithmetic.h"
#include "platform/platform.h"

/* A team of blocks pays only if each has this much to do. */
enum { LEAST_TEAM_STEPS = 4 };

/* The time that a block's loads are not in flight, for each slab. */
static const double ROUND_MICROSECONDS = 0.5;

/* Statistics from x may need a second sweep for the sums, and the sums of dy behind a ReLU another.
 * The kernels of an attempt that a slab does not need return at once. */
static int most_attempts(const kiln_schedule *schedule) {
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const kiln_batchnorm_args *args = &KILN_STATE(const kiln_batchnorm_state, schedule)->args;
    if (tuning->stats == KILN_STATS_SAVED) {
        return 1;
    }
    return args->has_relu && args->dtypes[KILN_BN_DY] != KILN_NO_DTYPE ? 3 : 2;
}

static void estimate(const kiln_request *request, kiln_schedule *schedule,
                     const kiln_batchnorm_cut *cut, const kiln_kernel *kernel, bool is_multi_pass) {
    kiln_batchnorm_state *state = KILN_STATE(kiln_batchnorm_state, schedule);
    const kiln_batchnorm_geometry *geometry = &state->args.geometry;
    const int64_t shares = geometry->slabs * geometry->team_size;
    const int64_t resident = kiln_min(shares, kiln_resident_blocks(request->device, kernel));
    const kiln_batchnorm_pace pace = {
        .blocks = resident,
        .team_size = geometry->team_size,
        .rounds = kiln_ceil_div(shares, resident),
        .steps = geometry->steps,
        .is_multi_pass = is_multi_pass,
        .round_microseconds = ROUND_MICROSECONDS,
    };
    state->blocks = kiln_min(shares, KILN_MAX_GRID_X);
    schedule->microseconds =
        kiln_batchnorm_microseconds(request, schedule, cut, pace) +
        (is_multi_pass ? 2 * most_attempts(schedule) * KILN_LAUNCH_MICROSECONDS : 0);
}

static bool schedule_one_kernel(const kiln_request *request, kiln_schedule *schedule,
                                const kiln_kernel *kernel) {
    kiln_batchnorm_cut cut;
    if (!kiln_batchnorm_cut_slabs(request, schedule, kernel->threads, &cut) ||
        !kiln_batchnorm_set_team(request, schedule, &cut, 1)) {
        return false;
    }
    schedule->workspace_bytes = 0;
    estimate(request, schedule, &cut, kernel, false);
    return true;
}

static bool schedule_per_block(const kiln_request *request, kiln_schedule *schedule) {
    return schedule_one_kernel(request, schedule, &schedule->instance->kernels[0]);
}

static bool schedule_multi_pass(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_kernel *kernels = schedule->instance->kernels;
    const kiln_kernel *sum = &kernels[KILN_BN_KERNEL_SUM];
    kiln_batchnorm_cut cut;
    if (!kiln_batchnorm_cut_slabs(request, schedule, sum->threads, &cut)) {
        return false;
    }
    kiln_batchnorm_state *state = KILN_STATE(kiln_batchnorm_state, schedule);
    const kiln_batchnorm_geometry *geometry = &state->args.geometry;
    const int64_t terms = geometry->slabs * geometry->slab_channels * KILN_BN_TERMS;
    const size_t member_bytes =
        (size_t)(geometry->slabs * geometry->partial_pitch * cut.real_bytes);
    state->partials_offset =
        (size_t)kiln_round_up(terms * cut.real_bytes, KILN_WORKSPACE_ALIGNMENT);

    /* As many blocks as are resident at once: the last kernel then starts where the L2 is warm. */
    int64_t team_size = kiln_resident_blocks(request->device, sum) / geometry->slabs;
    team_size = kiln_min(team_size, cut.tiles / LEAST_TEAM_STEPS);
    if (request->workspace_limit > state->partials_offset) {
        const size_t affordable =
            (request->workspace_limit - state->partials_offset) / member_bytes;
        team_size = (size_t)team_size < affordable ? team_size : (int64_t)affordable;
    }
    team_size = request->split != 0 ? request->split : kiln_max(team_size, 1);
    if (!kiln_batchnorm_set_team(request, schedule, &cut, team_size)) {
        return false;
    }
    schedule->workspace_bytes = state->partials_offset + (size_t)team_size * member_bytes;
    estimate(request, schedule, &cut, sum, true);
    return true;
}

static kiln_status launch_multi_pass(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_kernel *kernels = schedule->instance->kernels;
    kiln_batchnorm_args args = kiln_batchnorm_bind(schedule, call);
    const kiln_grid teams = {.x = KILN_STATE(const kiln_batchnorm_state, schedule)->blocks};
    const kiln_grid slabs = {.x = kiln_min(args.geometry.slabs, KILN_MAX_GRID_X)};
    if (call->part == KILN_BATCHNORM_SECOND_HALF) {
        KILN_TRY(
            kiln_platform_launch(&kernels[KILN_BN_KERNEL_ADOPT_SUMS], slabs, &args, call->stream));
    } else {
        for (; args.attempt < most_attempts(schedule); args.attempt++) {
            KILN_TRY(
                kiln_platform_launch(&kernels[KILN_BN_KERNEL_SUM], teams, &args, call->stream));
            KILN_TRY(kiln_platform_launch(&kernels[KILN_BN_KERNEL_MERGE_SUMS], slabs, &args,
                                          call->stream));
        }
    }
    return call->part == KILN_BATCHNORM_FIRST_HALF
               ? KILN_OK
               : kiln_platform_launch(&kernels[KILN_BN_KERNEL_APPLY], teams, &args, call->stream);
}

static bool schedule_general(const kiln_request *request, kiln_schedule *schedule) {
    if (!schedule_multi_pass(request, schedule)) {
        return false;
    }
    const bool keeps_team =
        schedule->split > 1 &&
        (request->split != 0 || schedule->workspace_bytes <= request->workspace_limit);
    return keeps_team ||
           schedule_one_kernel(request, schedule,
                               &schedule->instance->kernels[KILN_BN_KERNEL_PER_BLOCK]);
}

static kiln_status launch_general(const kiln_schedule *schedule, const kiln_call *call) {
    return schedule->workspace_bytes > 0
               ? launch_multi_pass(schedule, call)
               : kiln_batchnorm_launch(schedule, call, KILN_BN_KERNEL_PER_BLOCK);
}

const kiln_algorithm kiln_batchnorm_per_block = {
    .schedule = schedule_per_block,
    .launch = kiln_batchnorm_launch_first_kernel,
};

const kiln_algorithm kiln_batchnorm_multi_pass = {
    .schedule = schedule_multi_pass,
    .launch = launch_multi_pass,
};

const kiln_algorithm kiln_batchnorm_general = {
    .schedule = schedule_general,
    .launch = launch_general,
    .takes_negative_strides = true,
};
