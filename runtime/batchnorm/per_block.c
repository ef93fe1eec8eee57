/* Host logic of per_block: one block or one cluster for each slab. */
#include "batchnorm/cost.h"
#include "batchnorm/small_cost.h"
#include "core/arithmetic.h"
#include "platform/platform.h"

/* A launch may ask for this much, whatever the kernel was prepared for. */
enum { PLAIN_SHARED_BYTES = 48 * 1024 };

enum { GREATEST_WIDTH = 5 };

typedef struct choice {
    kiln_batchnorm_cut cut;
    kiln_batchnorm_spread spread;
    double microseconds;
} choice;

static kiln_batchnorm_spread spread_over(const kiln_kernel *kernel, const kiln_batchnorm_cut *cut,
                                         int64_t members) {
    kiln_batchnorm_spread spread = {.kernel = *kernel,
                                    .blocks = cut->geometry.slabs * members,
                                    .cluster_blocks = members,
                                    .steps = kiln_ceil_div(cut->tiles, members)};
    if (members > 1) {
        spread.kernel.shared_bytes +=
            (int32_t)(2 * members * cut->geometry.partial_pitch * cut->real_bytes);
    }
    return spread;
}

static void consider_clusters(const kiln_request *request, const kiln_schedule *schedule,
                              const kiln_batchnorm_cut *cut, choice *best) {
    /* Only one block may take up the sums of an all-reduce. */
    const bool has_halves = request->problem->operands[KILN_BN_SUMS].name != NULL;
    const int64_t most =
        kiln_min(has_halves ? 1 : kiln_platform_most_cluster_blocks(request->device), cut->tiles);
    const int64_t last = request->split != 0 ? kiln_min(request->split, most) : most;
    for (int64_t members = kiln_max(request->split, 1); members <= last; members *= 2) {
        const kiln_batchnorm_spread spread = spread_over(schedule->instance->kernels, cut, members);
        if (members > 1 &&
            (spread.blocks > KILN_MAX_GRID_X || spread.kernel.shared_bytes > PLAIN_SHARED_BYTES)) {
            return;
        }
        const double microseconds =
            kiln_batchnorm_small_microseconds(request, schedule, cut, &spread);
        if (spread.steps <= KILN_BN_MOST_STEPS && microseconds < best->microseconds) {
            *best = (choice){*cut, spread, microseconds};
        }
    }
}

/* The rows walk tries ever wider slabs. */
static void consider_widths(const kiln_request *request, kiln_schedule *schedule, choice *best) {
    const int threads = schedule->instance->kernels[0].threads;
    kiln_batchnorm_cut cut;
    for (int width = 0; width <= GREATEST_WIDTH &&
                        kiln_batchnorm_cut_slabs(request, schedule, threads, width, &cut);
         width++) {
        consider_clusters(request, schedule, &cut, best);
        if (cut.geometry.slabs == 1) {
            return;
        }
    }
}

static bool schedule_per_block(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const int threads = schedule->instance->kernels[0].threads;
    kiln_batchnorm_cut even;
    if (!kiln_batchnorm_cut_slabs(request, schedule, threads, KILN_BN_EVEN_WIDTH, &even)) {
        return false;
    }
    choice best = {.microseconds = INFINITY};
    if (tuning->walk == KILN_BN_WALK_ROWS) {
        consider_widths(request, schedule, &best);
    }
    if (best.microseconds == INFINITY) {
        consider_clusters(request, schedule, &even, &best);
    }
    if (best.microseconds == INFINITY) {
        return kiln_refuse(request, "no block or cluster of that size can take a slab");
    }
    if (!kiln_batchnorm_set_team(request, schedule, &best.cut, best.spread.cluster_blocks)) {
        return false;
    }
    kiln_batchnorm_state *state = KILN_STATE(kiln_batchnorm_state, schedule);
    state->kernel = best.spread.kernel;
    state->blocks = kiln_min(best.spread.blocks, KILN_MAX_GRID_X);
    state->cluster_blocks = best.spread.cluster_blocks;
    state->args.lead_steps = KILN_BN_SMALL_LEAD_STEPS;
    schedule->microseconds =
        best.microseconds * kiln_batchnorm_singles_factor(request->device, tuning);
    return true;
}

const kiln_algorithm kiln_batchnorm_per_block = {
    .schedule = schedule_per_block,
    .launch = kiln_batchnorm_launch,
};
