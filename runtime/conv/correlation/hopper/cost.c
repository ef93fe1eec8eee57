/* The cost model of Hopper's correlations. A block's tiles follow one another, so its time is the
 * longest of what its tensor cores, its consumers, its intake, the L2 and the memory need for all
 * of them, with a start and a last epilogue that nothing hides. */
#include "conv/correlation/hopper/schedule.h"
#include "core/arithmetic.h"
#include "core/costs.h"

/* The tensor cores run at a share of the boost clock, and the slower the more of them are busy. */
KILN_COEFFICIENT(CLOCK_SHARE, 0.91);
KILN_COEFFICIENT(FULL_DEVICE_SLOWDOWN, 0.14);
/* A step takes at least this long, and one job's last is this long before the next one's first. */
KILN_COEFFICIENT(STEP_CYCLES, 100);
KILN_COEFFICIENT(JOB_CYCLES, 300);
KILN_COEFFICIENT(TURN_CYCLES, 50);
KILN_COEFFICIENT(CYCLES_PER_WRITTEN_BYTE, 0.03);

/* Bytes in a microsecond: what one unit can take in, and what the L2 supplies for each. */
KILN_COEFFICIENT(UNIT_RATE, 100e3);
KILN_COEFFICIENT(L2_RATE_PER_UNIT, 68e3);
KILN_COEFFICIENT(L2_WEIGHTS_SHARE, 0.9);
KILN_COEFFICIENT(L2_WRITE_WEIGHT, 1.5);
/* A ring brings in its own size at most once in this time. */
KILN_COEFFICIENT(LATENCY_MICROSECONDS, 0.9);
KILN_COEFFICIENT(MEMORY_SLOWDOWN, 1.03);

KILN_COEFFICIENT(START_MICROSECONDS, 2.5);
KILN_COEFFICIENT(PAIR_MICROSECONDS, 0.3);

/* An instruction of 64 x `pixels` sums needs the tensor cores for pixels / 2 cycles, and shared
 * memory for 16 + pixels / 4. */
static double slice_cycles(const kiln_hopper_tuning *tuning) {
    const double pixels = tuning->tile_pixels;
    return tuning->tile_filters / 64.0 * KILN_OVERLAP(8, pixels / 2, 16 + pixels / 4);
}

double kiln_hopper_estimate(const kiln_request *request, const kiln_instance *instance,
                            const kiln_hopper_cut *cut,
                            const kiln_hopper_arrangement *arrangement) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_device_info *device = request->device;
    const kiln_hopper_tuning *tuning = instance->tuning;
    const double units = device->compute_units;
    const double blocks = (double)(arrangement->clusters * tuning->blocks);
    const double all_tiles = (double)(arrangement->tiles * tuning->blocks);
    const double rounds = (double)kiln_ceil_div(arrangement->tiles, arrangement->clusters);
    const double unit_tiles = rounds * ceil(blocks / units);
    const double busy_share = all_tiles / (unit_tiles * units);
    const double clock = CLOCK_SHARE(device) * device->clock_megahertz /
                         (1 + FULL_DEVICE_SLOWDOWN(device) * busy_share);

    const double steps = (double)arrangement->steps;
    const double jobs = (double)problem->phases;
    const double filled = (double)(problem->shape.channels * problem->element_bytes);
    const double slices = steps / (double)arrangement->panels * ceil(filled / 32);
    const double products =
        KILN_OVERLAP(4, slices * slice_cycles(tuning), steps * STEP_CYCLES(device));
    const double written = (double)tuning->tile_pixels * tuning->tile_filters *
                           (double)kiln_dtype_size(problem->target_dtype);
    const double epilogue = JOB_CYCLES(device) + written * CYCLES_PER_WRITTEN_BYTE(device);
    const double tensor_cycles = unit_tiles * (products + jobs * TURN_CYCLES(device));
    const double consumer_cycles =
        (rounds * (products + jobs * epilogue) - epilogue) / tuning->turns;

    const double stage_bytes = (double)tuning->tile_filters * tuning->panel_bytes;
    const double source_loads = (double)(cut->loads * arrangement->panels);
    const double source_bytes = source_loads * (double)cut->load_bytes;
    const double weights_steps = arrangement->keeps_weights ? steps / rounds : steps;
    const double weights_bytes = weights_steps * stage_bytes;
    const double l2_bytes =
        all_tiles * (source_bytes + L2_WEIGHTS_SHARE(device) * weights_bytes / tuning->blocks) +
        L2_WRITE_WEIGHT(device) * problem->target_bytes;
    const double laps =
        rounds *
        fmax(source_loads / ((double)arrangement->source_stages - 1),
             weights_steps / ((double)arrangement->weights_stages - !arrangement->keeps_weights));
    const double memory_bytes = problem->source_bytes + problem->weights_bytes +
                                problem->target_bytes * (1 + problem->accumulates);
    return START_MICROSECONDS(device) + (tuning->blocks > 1 ? PAIR_MICROSECONDS(device) : 0) +
           epilogue / clock +
           KILN_OVERLAP(8, fmax(tensor_cycles, consumer_cycles) / clock,
                        unit_tiles * (source_bytes + weights_bytes) / UNIT_RATE(device),
                        laps * LATENCY_MICROSECONDS(device),
                        l2_bytes / (L2_RATE_PER_UNIT(device) * units),
                        kiln_memory_microseconds(device, memory_bytes) * MEMORY_SLOWDOWN(device));
}
