/* Host logic of on_chip, which keeps its data in shared memory between its two sweeps. */
#include "batchnorm/cost.h"
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

#include <inttypes.h>

/* The time that a round's loads and stores are not in flight, and what a team's exchange adds. */
KILN_COEFFICIENT(ROUND_MICROSECONDS, 0.87);
KILN_COEFFICIENT(EXCHANGE_MICROSECONDS, 1.3);

typedef struct arrangement {
    int64_t teams;
    int64_t team_size;
    double microseconds;
} arrangement;

/* Forms at most `most_teams` teams, and no more than shorten the longest team's list of slabs. */
static arrangement arrange(const kiln_request *request, const kiln_schedule *schedule,
                           const kiln_batchnorm_cut *cut, int64_t resident, int64_t most_teams) {
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const int64_t slabs = cut->geometry.slabs;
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
        .round_microseconds = ROUND_MICROSECONDS(request->device) +
                              (made.team_size > 1 ? EXCHANGE_MICROSECONDS(request->device) : 0),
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

/* A quarter of a ring fills the wait for the previous kernel and a ticket. Lone blocks with many
 * slabs do better without. */
static int64_t steps_to_lead(const kiln_batchnorm_tuning *tuning,
                             const kiln_batchnorm_geometry *geometry, int64_t teams) {
    return geometry->team_size > 1 || geometry->slabs <= 2 * teams ? tuning->steps_in_flight / 4
                                                                   : 0;
}

/* The workspace holds the teams' counters, their links, and each share's sums. Where there may be a
 * second attempt at those, it has room for two sets. */
static void lay_out_workspace(kiln_schedule *schedule, const kiln_batchnorm_cut *cut) {
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    kiln_batchnorm_state *state = KILN_STATE(kiln_batchnorm_state, schedule);
    const kiln_batchnorm_geometry *geometry = &state->args.geometry;
    const int64_t shares = geometry->slabs * geometry->team_size;
    const int64_t rows = shares * (tuning->stats == KILN_STATS_RECOMPUTE ? 2 : 1);
    state->links_offset = (size_t)(geometry->slabs + 1) * KILN_COUNTER_PITCH * sizeof(uint32_t);
    state->partials_offset =
        state->links_offset + (size_t)kiln_round_up(shares, KILN_COUNTER_PITCH) * sizeof(int32_t);
    schedule->workspace_bytes =
        state->partials_offset + (size_t)(rows * geometry->partial_pitch * cut->real_bytes);
}

/* Where equal slabs of whole vectors are awkward, a power of two adds up faster, and a whole row
 * has no edges. */
static arrangement choose_width(const kiln_request *request, kiln_schedule *schedule,
                                kiln_batchnorm_cut *cut, int64_t resident) {
    if (!cut->geometry.are_channels_in_line ||
        (kiln_batchnorm_is_narrow(cut) && cut->edge_alignment == KILN_BN_BURST_BYTES)) {
        return arrange_best(request, schedule, cut, resident);
    }
    kiln_batchnorm_cut other;
    if (kiln_batchnorm_cut_slabs(request, schedule, cut->threads, KILN_BN_LEAST_WIDTH, &other)) {
        *cut = other;
    }
    const arrangement narrow = arrange_best(request, schedule, cut, resident);
    if (kiln_batchnorm_cut_slabs(request, schedule, cut->threads, KILN_BN_WHOLE_WIDTH, &other)) {
        const arrangement whole = arrange_best(request, schedule, &other, resident);
        if (whole.microseconds < narrow.microseconds) {
            *cut = other;
            return whole;
        }
    }
    return narrow;
}

static bool schedule_on_chip(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_kernel *kernel = &schedule->instance->kernels[KILN_BN_KERNEL_ON_CHIP];
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const int64_t resident = kiln_resident_blocks(request->device, kernel);
    kiln_batchnorm_cut cut;
    if (request->problem->operands[KILN_BN_SUMS].name != NULL) {
        return kiln_refuse(request, "it cannot stop for an all-reduce across devices");
    }
    if (request->problem->operands[KILN_BN_RESULT].name == NULL) {
        return kiln_refuse(request, "there is no second sweep to keep the data for");
    }
    if (!kiln_batchnorm_cut_slabs(request, schedule, kernel->threads, KILN_BN_EVEN_WIDTH, &cut)) {
        return false;
    }
    if (request->split > resident) {
        return kiln_refuse(request, "the device holds only %" PRId64 " blocks at once", resident);
    }
    const arrangement best = choose_width(request, schedule, &cut, resident);
    if (!kiln_batchnorm_set_team(request, schedule, &cut, best.team_size)) {
        return false;
    }
    kiln_batchnorm_state *state = KILN_STATE(kiln_batchnorm_state, schedule);
    const kiln_batchnorm_geometry *geometry = &state->args.geometry;
    if (geometry->slabs * best.team_size > INT32_MAX / 2) {
        return kiln_refuse(request, "the slabs would have over 2^30 shares");
    }
    state->blocks = best.teams * best.team_size;
    if (best.team_size > 1) {
        lay_out_workspace(schedule, &cut);
    }
    state->args.lead_steps = (int32_t)steps_to_lead(tuning, geometry, best.teams);
    state->args.prefetch_steps = (int32_t)steps_to_prefetch(tuning, geometry);
    schedule->microseconds = best.microseconds;
    return true;
}

static kiln_status launch_on_chip(const kiln_schedule *schedule, const kiln_call *call) {
    if (schedule->split > 1) {
        const kiln_batchnorm_args args = kiln_batchnorm_bind(schedule, call);
        const kiln_kernel *clear = &schedule->instance->kernels[KILN_BN_KERNEL_CLEAR_TEAMS];
        KILN_TRY(kiln_platform_launch_early(clear, (kiln_grid){.x = 1}, KILN_NO_CLUSTER, &args,
                                            call->stream));
    }
    return kiln_batchnorm_launch(schedule, call);
}

const kiln_algorithm kiln_batchnorm_on_chip = {
    .schedule = schedule_on_chip,
    .launch = launch_on_chip,
};
