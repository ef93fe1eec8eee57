/* The constants are a least-squares fit to sweeps of all instances on an H100, over shapes from
 * many networks. Other chips scale them by their own bandwidth, cache, clock and count of units. */
#include "batchnorm/cost.h"

#include "core/arithmetic.h"
#include "core/costs.h"

#include <math.h>

/* The share of the L2 that keeps data for the second sweep, and the cost of a byte found there
 * against one from memory. */
KILN_COEFFICIENT(RETAINED_SHARE, 0.32);
KILN_COEFFICIENT(CACHED_COST, 0.46);

/* Narrow pieces waste the DRAM's bursts, and its open pages too unless other teams read their
 * neighbours at the same time. The loss is (this many bytes / the width) squared. */
KILN_COEFFICIENT(BURST_BYTES, 21.5);
KILN_COEFFICIENT(PAGE_BYTES, 27);

/* Slabs that meet inside a burst, or inside a sector, each move this many bytes more there,
 * unless the L2 keeps it for both. */
KILN_COEFFICIENT(SPLIT_BURST_BYTES, 40);
KILN_COEFFICIENT(SPLIT_SECTOR_BYTES, 90);

/* A unit's cycles for each element of both sweeps, and for each vector besides. */
KILN_COEFFICIENT(ELEMENT_CYCLES, 0.18);
KILN_COEFFICIENT(VECTOR_CYCLES, 0.89);
KILN_COEFFICIENT(RAGGED_FACTOR, 1.6);
KILN_COEFFICIENT(STRIDED_FACTOR, 6); /* a guess: it only has to lose to the other walks */

/* The fit puts single elements close to vectors, where the H100's L1 hides their cost. AMD's is a
 * guess, so that they serve only where no vector can. */
KILN_COEFFICIENT(SINGLES_FACTOR, 1, {"gfx", 1.5});

/* For an instance that chooses among many activations at each step. */
KILN_COEFFICIENT(CHOICE_FACTOR, 1.12);

KILN_COEFFICIENT(LATENCY_MICROSECONDS, 0.88);
KILN_COEFFICIENT(START_MICROSECONDS, 2.6);
KILN_COEFFICIENT(SAMPLES_MICROSECONDS, 0.3);
KILN_COEFFICIENT(NARROW_ROWS_MICROSECONDS, 0.34); /* for each sum */
KILN_COEFFICIENT(ANY_ROWS_MICROSECONDS, 1);
KILN_COEFFICIENT(PARTIAL_MICROSECONDS, 4.2e-5); /* for each sum of each member */

static double square(double value) {
    return value * value;
}

double kiln_batchnorm_singles_factor(const kiln_device_info *device,
                                     const kiln_batchnorm_tuning *tuning) {
    return tuning->vector == 1 ? SINGLES_FACTOR(device) : 1;
}

/* From the sums of a block's threads to the block's. */
static double block_sums_microseconds(const kiln_device_info *device,
                                      const kiln_batchnorm_tuning *tuning,
                                      const kiln_batchnorm_cut *cut) {
    if (tuning->walk != KILN_BN_WALK_ROWS) {
        return 0;
    }
    const bool is_narrow = kiln_batchnorm_is_narrow(cut);
    return tuning->sums *
           (is_narrow ? NARROW_ROWS_MICROSECONDS(device) : ANY_ROWS_MICROSECONDS(device));
}

double kiln_batchnorm_microseconds(const kiln_request *request, const kiln_schedule *schedule,
                                   const kiln_batchnorm_cut *cut, kiln_batchnorm_pace pace) {
    const kiln_device_info *device = request->device;
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const kiln_batchnorm_geometry *geometry = &cut->geometry;
    const double rounds = (double)pace.rounds;
    const double steps = (double)pace.steps;

    const double between = steps * (pace.is_multi_pass ? rounds : 1);
    const double cached =
        RETAINED_SHARE(device) * (double)device->l2_bytes / ((double)pace.blocks * cut->tile_bytes);
    const double again =
        cut->write_bytes > 0 ? fmax(between - (double)pace.held_steps, 0) / between : 0;
    const double far = fmax(again - cached / between, 0);
    const double bytes =
        cut->read_bytes * (1 + far + CACHED_COST(device) * (again - far)) + cut->write_bytes;
    const double teams = (double)kiln_ceil_div(pace.blocks, pace.team_size);
    const double edge = cut->edge_alignment < 32                    ? SPLIT_SECTOR_BYTES(device)
                        : cut->edge_alignment < KILN_BN_BURST_BYTES ? SPLIT_BURST_BYTES(device)
                                                                    : 0;
    const double evicted = fmin((cut->read_bytes + cut->write_bytes) / (double)device->l2_bytes, 1);
    const double waste = evicted * edge / cut->piece_bytes +
                         square(BURST_BYTES(device) / cut->piece_bytes) +
                         square(PAGE_BYTES(device) / (cut->piece_bytes * teams));
    const double by_memory = kiln_memory_microseconds(device, bytes * (1 + waste));

    const double unit_tiles =
        rounds * steps * (double)kiln_ceil_div(pace.blocks, device->compute_units);
    const double by_instructions =
        unit_tiles * cut->threads *
        (ELEMENT_CYCLES(device) * tuning->vector + VECTOR_CYCLES(device)) /
        device->clock_megahertz * (tuning->walk == KILN_BN_WALK_RAGGED ? RAGGED_FACTOR(device) : 1);
    const double by_latency = rounds * (double)kiln_ceil_div(pace.steps, tuning->steps_in_flight) *
                              (1 + again) * LATENCY_MICROSECONDS(device);

    const double partials =
        pace.team_size > 1 ? (double)pace.team_size * geometry->slab_channels * tuning->sums : 0;
    const double samples = tuning->stats == KILN_STATS_RECOMPUTE ? SAMPLES_MICROSECONDS(device) : 0;
    const double pauses =
        rounds *
            (pace.round_microseconds + samples + block_sums_microseconds(device, tuning, cut)) +
        (pace.is_multi_pass ? 1 : rounds) * partials * PARTIAL_MICROSECONDS(device);
    const double total = START_MICROSECONDS(device) +
                         KILN_OVERLAP(4, by_memory, by_instructions, by_latency) + pauses;
    return total * kiln_batchnorm_singles_factor(device, tuning) *
           (tuning->walk == KILN_BN_WALK_STRIDED ? STRIDED_FACTOR(device) : 1) *
           (schedule->instance->slots[0].count > 2 ? CHOICE_FACTOR(device) : 1);
}
