/* Host logic of the algorithm that keeps its data in shared memory between its two sweeps. */
#include "batchnorm/cost.h"
#include "core/arithmetic.h"
#include "platform/platform.h"

#include <inttypes.h>

/* The time that a round's loads and stores are not in flight, and what a team's exchange adds. */
static const double ROUND_MICROSECONDS = 0.87;
static const double EXCHANGE_MICROSECONDS = 1.3;

typedef struct arrangement {
    int64_t teams;
    int64_t team_size;
    double microseconds;
} arrangement;

/* Forms at most `most_teams` teams, and no more than shorten the longest team's list of slabs. */
static arrangement arrange(const kiln_request *request, const kiln_schedule *schedule,
                           const kiln_batchnorm_cut *cut, int64_t resident, int64_t most_teams) {
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const int64_t slabs = KILN_STATE(const kiln_batchnorm_state, schedule)->args.geometry.slabs;
    const int64_t rounds = kiln_ceil_div(slabs, kiln_clamp(most_teams, 1, resident));
    arrangement made = {.teams = kiln_ceil_div(slabs, rounds)};
    made.team_size =
        request->split != 0 ? request->split : kiln_clamp(resident / made.teams, 1, cut->tiles);
    const kiln_batchnorm_pace pace = {
        .blocks = made.teams * made.team_size,
        .team_size = made.team_size,
        .rounds = rounds,
        .steps = kiln_ceil_div(cut->tiles, made.team_size),
        .held_steps = tuning->steps_in_flight,
        .round_microseconds = ROUND_MICROSECONDS + (made.team_size > 1 ? EXCHANGE_MICROSECONDS : 0),
    };
    made.microseconds = kiln_batchnorm_microseconds(request, schedule, cut, pace);
    return made;
}

/* Starts from teams just large enough to hold a slab. Smaller ones need fewer rounds, but must read
 * part of the slab again. */
static arrangement arrange_best(const kiln_request *request, const kiln_schedule *schedule,
                                const kiln_batchnorm_cut *cut, int64_t resident) {
    if (request->split != 0) {
        return arrange(request, schedule, cut, resident, resident / request->split);
    }
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const int64_t holding_teams =
        kiln_max(resident / kiln_ceil_div(cut->tiles, tuning->steps_in_flight), 1);
    arrangement best = arrange(request, schedule, cut, resident, holding_teams);
    for (int64_t factor = 2; factor <= 4; factor *= 2) {
        const arrangement other = arrange(request, schedule, cut, resident, holding_teams * factor);
        best = other.microseconds < best.microseconds ? other : best;
    }
    return best;
}

/* Half a ring fills the pause of an exchange. Less is better where the L2 still holds part of this
 * slab, or where there is no exchange and the ring is nearly full. */
static int64_t steps_to_prefetch(const kiln_batchnorm_tuning *tuning,
                                 const kiln_batchnorm_geometry *geometry) {
    const int64_t depth = tuning->steps_in_flight;
    if (geometry->team_size == 1) {
        return geometry->steps <= depth * 5 / 8 ? depth * 3 / 8 : 0;
    }
    if (geometry->steps <= depth) {
        return depth / 2;
    }
    return tuning->walk == KILN_BN_WALK_ROWS && geometry->steps <= 2 * depth ? depth * 3 / 8 : 0;
}

static bool schedule_on_chip(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_kernel *kernel = &schedule->instance->kernels[0];
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const int64_t resident = kiln_resident_blocks(request->device, kernel);
    kiln_batchnorm_cut cut;
    if (request->problem->operands[KILN_BN_SUMS].name != NULL) {
        return kiln_refuse(request, "it cannot stop for an all-reduce across devices");
    }
    if (!kiln_batchnorm_cut_slabs(request, schedule, kernel->threads, &cut)) {
        return false;
    }
    if (request->split > resident) {
        return kiln_refuse(request, "the device holds only %" PRId64 " blocks at once", resident);
    }
    const arrangement best = arrange_best(request, schedule, &cut, resident);
    if (!kiln_batchnorm_set_team(request, schedule, &cut, best.team_size)) {
        return false;
    }
    kiln_batchnorm_state *state = KILN_STATE(kiln_batchnorm_state, schedule);
    const kiln_batchnorm_geometry *geometry = &state->args.geometry;
    state->blocks = best.teams * best.team_size;
    if (best.team_size > 1) {
        state->partials_offset = (size_t)best.teams * KILN_BN_COUNTER_PITCH * sizeof(uint32_t);
        schedule->workspace_bytes =
            state->partials_offset +
            (size_t)(2 * state->blocks * geometry->partial_pitch * cut.real_bytes);
    }
    state->args.prefetch_steps = (int32_t)steps_to_prefetch(tuning, geometry);
    schedule->microseconds = best.microseconds;
    return true;
}

static kiln_status launch_on_chip(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_batchnorm_args args = kiln_batchnorm_bind(schedule, call);
    const kiln_grid grid = {
        .x = KILN_STATE(const kiln_batchnorm_state, schedule)->blocks,
        .cooperative = args.geometry.team_size > 1,
    };
    return kiln_platform_launch(&schedule->instance->kernels[0], grid, &args, call->stream);
}

const kiln_algorithm kiln_batchnorm_on_chip = {
    .schedule = schedule_on_chip,
    .launch = launch_on_chip,
};
