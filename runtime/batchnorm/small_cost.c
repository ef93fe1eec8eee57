/* Four things overlap: one block's chain of latencies, the instructions of the busiest unit, that
 * unit's requests to the L2, and the device's memory. The coefficients were fitted on an H100 and
 * an H200. */
#include "batchnorm/small_cost.h"

#include "core/arithmetic.h"
#include "core/costs.h"

KILN_COEFFICIENT(START_MICROSECONDS, 1.69);

/* A block's chain. */
KILN_COEFFICIENT(PER_BLOCK_MICROSECONDS, 0.949);
KILN_COEFFICIENT(SAMPLES_MICROSECONDS, 0.429);
KILN_COEFFICIENT(ANY_TILE_MICROSECONDS, 1.4);
KILN_COEFFICIENT(CLUSTER_MICROSECONDS, 0.0901);
KILN_COEFFICIENT(MEMBER_MICROSECONDS, 0.0417);
KILN_COEFFICIENT(TRIP_MICROSECONDS, 1.37); /* for each batch of loads after the first */
KILN_COEFFICIENT(ALONE_FACTOR, 2.87);      /* a wave's steps, when nothing hides their latency */

/* Of a unit's time, for one wave. */
KILN_COEFFICIENT(ROWS_WAVE_MICROSECONDS, 0.108);
KILN_COEFFICIENT(RUNS_WAVE_MICROSECONDS, 0.0605);
KILN_COEFFICIENT(ROWS_STEP_MICROSECONDS, 0.00362);
KILN_COEFFICIENT(RUNS_STEP_MICROSECONDS, 0.013);
KILN_COEFFICIENT(RAGGED_STEP_MICROSECONDS, 0.0184);
KILN_COEFFICIENT(RAGGED_ENDS_MICROSECONDS, 0.135); /* shared by the vectors of a run */
KILN_COEFFICIENT(BAND_STEP_MICROSECONDS, 0.0115);
KILN_COEFFICIENT(ELEMENT_MICROSECONDS, 0.00053); /* for each operand that is read */

/* Of a unit, for each separate piece of an operand. */
KILN_COEFFICIENT(PIECE_MICROSECONDS, 0.000217);

KILN_COEFFICIENT(MEMORY_FACTOR, 0.345);
KILN_COEFFICIENT(EXPOSED_MEMORY, 0.501);     /* the share of its time that nothing overlaps */
KILN_COEFFICIENT(EXPOSED_BY_SAMPLES, 0.606); /* the same where statistics are worked out */
KILN_COEFFICIENT(RELOAD_COST, 0.632);        /* of a byte read again from the L2 */
KILN_COEFFICIENT(TAIL_SHARE, 0.362);
KILN_COEFFICIENT(RETAINED_SHARE, 0.156);
KILN_COEFFICIENT(PIECE_BYTES, 33.7); /* that each separate piece wastes */
KILN_COEFFICIENT(SPLIT_SECTOR_BYTES, 15);

static double step_microseconds(const kiln_device_info *device, const kiln_batchnorm_tuning *tuning,
                                const kiln_batchnorm_cut *cut) {
    const double walk = tuning->walk == KILN_BN_WALK_RAGGED ? RAGGED_STEP_MICROSECONDS(device)
                        : tuning->walk == KILN_BN_WALK_RUNS ? RUNS_STEP_MICROSECONDS(device)
                        : cut->geometry.is_banded           ? BAND_STEP_MICROSECONDS(device)
                                                            : ROWS_STEP_MICROSECONDS(device);
    const double ends = tuning->walk == KILN_BN_WALK_RAGGED
                            ? RAGGED_ENDS_MICROSECONDS(device) / cut->geometry.inner.value
                            : 0;
    return walk + ends + ELEMENT_MICROSECONDS(device) * tuning->vector * cut->operands_read;
}

static double pause_microseconds(const kiln_device_info *device,
                                 const kiln_batchnorm_tuning *tuning, const kiln_batchnorm_cut *cut,
                                 const kiln_batchnorm_spread *spread) {
    double pause = tuning->stats == KILN_STATS_RECOMPUTE ? SAMPLES_MICROSECONDS(device) : 0;
    if (tuning->walk == KILN_BN_WALK_ROWS && !kiln_batchnorm_is_narrow(cut)) {
        pause += ANY_TILE_MICROSECONDS(device);
    }
    if (spread->cluster_blocks > 1) {
        pause += CLUSTER_MICROSECONDS(device) +
                 MEMBER_MICROSECONDS(device) * (double)spread->cluster_blocks;
    }
    return pause + PER_BLOCK_MICROSECONDS(device);
}

/* A wave moves `piece` adjacent bytes. `again` is the share of the steps that is read twice, and
 * `fill` how many times over the blocks fill the device. */
static double memory_microseconds(const kiln_device_info *device, const kiln_batchnorm_cut *cut,
                                  double piece, double again, double fill) {
    const double retained = RETAINED_SHARE(device) * (double)device->l2_bytes;
    const double far = fmax(again - retained * fmax(fill, 1) / cut->read_bytes, 0);
    const double bytes =
        cut->read_bytes * (1 + far + RELOAD_COST(device) * (again - far)) + cut->write_bytes;
    const double edge =
        PIECE_BYTES(device) + (cut->edge_alignment < 32 ? SPLIT_SECTOR_BYTES(device) : 0);
    return kiln_memory_microseconds(device, bytes * (1 + edge / piece));
}

double kiln_batchnorm_small_microseconds(const kiln_request *request, const kiln_schedule *schedule,
                                         const kiln_batchnorm_cut *cut,
                                         const kiln_batchnorm_spread *spread) {
    const kiln_device_info *device = request->device;
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const double steps = (double)spread->steps;
    const double blocks = (double)spread->blocks;
    const double crowding = kiln_batchnorm_crowding(spread->cluster_blocks);
    /* Only the rows walk needs all the registers that it may have. */
    const double fill = blocks * (tuning->walk == KILN_BN_WALK_ROWS ? crowding : 1) /
                        (double)kiln_resident_blocks(device, &spread->kernel);
    const double unit_blocks = fmax(ceil(blocks / device->compute_units),
                                    blocks * crowding > device->compute_units ? 2 : 1);

    const double step = step_microseconds(device, tuning, cut);
    const double trips = ceil(steps / tuning->steps_in_flight) - 1;
    const double chain = pause_microseconds(device, tuning, cut, spread) +
                         trips * TRIP_MICROSECONDS(device) + steps * step * ALONE_FACTOR(device);

    const double wave = tuning->walk == KILN_BN_WALK_ROWS ? ROWS_WAVE_MICROSECONDS(device)
                                                          : RUNS_WAVE_MICROSECONDS(device);
    const double instructions =
        unit_blocks * spread->kernel.threads / device->wave_size * (wave + steps * step);
    const double piece = cut->piece_bytes;
    const double pieces = (cut->read_bytes + cut->write_bytes) / fmin(piece, 128) * unit_blocks /
                          (double)spread->blocks;
    const double again = cut->write_bytes > 0 ? fmax(1 - tuning->steps_in_flight / steps, 0) : 0;
    /* A last round of few blocks cannot keep the memory busy. */
    const double rounds = fmin(ceil(fill), fmax(fill + 0.5, 1));
    const double tail = 1 + TAIL_SHARE(device) * (fill > 1 ? rounds / fill - 1 : 0);
    const double memory = tail * memory_microseconds(device, cut, piece, again, fill);
    const double exposed =
        tuning->stats == KILN_STATS_RECOMPUTE ? EXPOSED_BY_SAMPLES(device) : EXPOSED_MEMORY(device);
    return START_MICROSECONDS(device) + exposed * memory +
           KILN_OVERLAP(2, chain * rounds, instructions, pieces * PIECE_MICROSECONDS(device),
                        memory * MEMORY_FACTOR(device));
}
