/* Host logic of per_wave. Its split is the number of threads for each channel. */
#include "batchnorm/small_cost.h"
#include "core/arithmetic.h"
#include "platform/platform.h"

/* Two threads, so that only a last step can meet the end of the data. */
enum { LEAST_THREADS = 2 };

/* That a thread adds up. With few threads, nothing else evens out the rounding of its sum. */
enum { MOST_VALUES = 96 };

/* For channels that take no more than a wave each. */
enum { SHARED_BLOCK_THREADS = 128 };

static kiln_batchnorm_spread spread_over(const kiln_request *request, const kiln_kernel *kernel,
                                         const kiln_batchnorm_cut *cut, int threads) {
    kiln_batchnorm_spread spread = {.kernel = *kernel,
                                    .cluster_blocks = 1,
                                    .channel_threads = threads,
                                    .steps = kiln_ceil_div(cut->tiles, threads)};
    spread.kernel.threads =
        threads > request->device->wave_size
            ? threads
            : (int32_t)kiln_min(kernel->threads & -kernel->threads, SHARED_BLOCK_THREADS);
    spread.kernel.blocks_per_unit =
        kernel->blocks_per_unit * kernel->threads / spread.kernel.threads;
    spread.blocks = kiln_ceil_div(cut->geometry.slabs, spread.kernel.threads / threads);
    return spread;
}

static bool schedule_per_wave(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_kernel *kernel = &schedule->instance->kernels[0];
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    kiln_batchnorm_cut cut; /* for one thread, so that its tiles are vectors */
    if (request->problem->operands[KILN_BN_SUMS].name != NULL) {
        return kiln_refuse(request, "it cannot stop for an all-reduce across devices");
    }
    if (!kiln_batchnorm_cut_slabs(request, schedule, 1, KILN_BN_EVEN_WIDTH, &cut)) {
        return false;
    }
    int best = 0;
    schedule->microseconds = INFINITY;
    for (int threads = LEAST_THREADS; threads <= kernel->threads; threads *= 2) {
        const kiln_batchnorm_spread spread = spread_over(request, kernel, &cut, threads);
        if (spread.steps * tuning->vector > MOST_VALUES || spread.blocks > KILN_MAX_GRID_X ||
            (request->split != 0 && request->split != threads)) {
            continue;
        }
        const double microseconds =
            kiln_batchnorm_small_microseconds(request, schedule, &cut, &spread);
        best = microseconds < schedule->microseconds ? threads : best;
        schedule->microseconds = fmin(microseconds, schedule->microseconds);
    }
    if (best == 0) {
        return kiln_refuse(
            request, "a channel needs 2 to %d threads, a power of two, of up to %d values each",
            kernel->threads, MOST_VALUES);
    }
    const kiln_batchnorm_spread spread = spread_over(request, kernel, &cut, best);
    cut.threads = best;
    cut.tiles = spread.steps;
    if (!kiln_batchnorm_set_team(request, schedule, &cut, 1)) {
        return false;
    }
    kiln_batchnorm_state *state = KILN_STATE(kiln_batchnorm_state, schedule);
    state->kernel = spread.kernel;
    state->blocks = spread.blocks;
    state->args.block_channels = spread.kernel.threads / best;
    state->args.teams.size = kiln_make_divisor(best);
    state->args.lead_steps = KILN_BN_SMALL_LEAD_STEPS;
    schedule->split = best;
    return true;
}

const kiln_algorithm kiln_batchnorm_per_wave = {
    .schedule = schedule_per_wave,
    .launch = kiln_batchnorm_launch,
};
