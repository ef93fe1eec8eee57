/* Host logic of multi_pass: separate kernels, with many blocks for each slab. */
#include "batchnorm/sweeps.h"
#include "core/arithmetic.h"
#include "platform/platform.h"

/* A team of blocks pays only if each has this much to do. */
enum { LEAST_TEAM_STEPS = 4 };

/* Statistics from x may need a second sweep for the sums, and the sums of dy behind an activation
 * another. The kernels of an attempt that a slab does not need return at once. */
static int most_attempts(const kiln_schedule *schedule) {
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const kiln_batchnorm_args *args = &KILN_STATE(const kiln_batchnorm_state, schedule)->args;
    if (tuning->stats == KILN_STATS_SAVED || args->part == KILN_BN_ONLY_TOTALS) {
        return 1;
    }
    return args->has_activation && args->dtypes[KILN_BN_DY] != KILN_NO_DTYPE ? 3 : 2;
}

static bool schedule_multi_pass(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_kernel *kernels = schedule->instance->kernels;
    const kiln_kernel *sum = &kernels[KILN_BN_KERNEL_SUM];
    kiln_batchnorm_cut cut;
    if (!kiln_batchnorm_cut_slabs(request, schedule, sum->threads, KILN_BN_EVEN_WIDTH, &cut)) {
        return false;
    }
    const kiln_batchnorm_geometry *geometry = &cut.geometry;
    const int64_t terms = geometry->slabs * geometry->slab_channels * KILN_BN_TERMS;
    const size_t member_bytes =
        (size_t)(geometry->slabs * geometry->partial_pitch * cut.real_bytes);
    const size_t partials_offset =
        (size_t)kiln_round_up(terms * cut.real_bytes, KILN_WORKSPACE_ALIGNMENT);

    /* As many blocks as are resident at once: the last kernel then starts where the L2 is warm. */
    int64_t team_size = kiln_resident_blocks(request->device, sum) / geometry->slabs;
    team_size = kiln_min(team_size, cut.tiles / LEAST_TEAM_STEPS);
    if (request->workspace_limit > partials_offset) {
        const size_t affordable = (request->workspace_limit - partials_offset) / member_bytes;
        team_size = (size_t)team_size < affordable ? team_size : (int64_t)affordable;
    }
    team_size = request->split != 0 ? request->split : kiln_max(team_size, 1);
    if (!kiln_batchnorm_set_team(request, schedule, &cut, team_size)) {
        return false;
    }
    kiln_batchnorm_state *state = KILN_STATE(kiln_batchnorm_state, schedule);
    state->partials_offset = partials_offset;
    schedule->workspace_bytes = partials_offset + (size_t)team_size * member_bytes;
    state->args.attempts = most_attempts(schedule);
    kiln_batchnorm_estimate_sweeps(request, schedule, &cut, sum, true);
    schedule->microseconds += 2 * state->args.attempts * KILN_LAUNCH_MICROSECONDS;
    return true;
}

static kiln_status launch_multi_pass(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_kernel *kernels = schedule->instance->kernels;
    kiln_batchnorm_args args = kiln_batchnorm_bind(schedule, call);
    const kiln_grid teams = {.x = KILN_STATE(const kiln_batchnorm_state, schedule)->blocks};
    const kiln_grid slabs = {.x = kiln_min(args.geometry.slabs, KILN_MAX_GRID_X)};
    if (args.part == KILN_BN_SECOND_HALF) {
        KILN_TRY(
            kiln_platform_launch(&kernels[KILN_BN_KERNEL_ADOPT_SUMS], slabs, &args, call->stream));
    } else {
        for (; args.attempt < args.attempts; args.attempt++) {
            KILN_TRY(
                kiln_platform_launch(&kernels[KILN_BN_KERNEL_SUM], teams, &args, call->stream));
            KILN_TRY(kiln_platform_launch(&kernels[KILN_BN_KERNEL_MERGE_SUMS], slabs, &args,
                                          call->stream));
        }
    }
    return !KILN_BN_WRITES_RESULTS(args.part)
               ? KILN_OK
               : kiln_platform_launch(&kernels[KILN_BN_KERNEL_APPLY], teams, &args, call->stream);
}

const kiln_algorithm kiln_batchnorm_multi_pass = {
    .schedule = schedule_multi_pass,
    .launch = launch_multi_pass,
};
