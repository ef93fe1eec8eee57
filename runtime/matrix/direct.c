/* The cost model of `hopper_direct`. */
#include "core/costs.h"
#include "matrix/hopper.h"

enum { ELEMENT_BYTES = 2, LANES = 32, PLACE_LANES = 8, FRAGMENT_SUMS = 16 * 16, MOST_PLACES = 32 };

/* Cycles of one compute unit. A load costs more for each cache line that its lanes touch. */
KILN_COEFFICIENT(STEP_CYCLES, 19.3);
KILN_COEFFICIENT(LOAD_CYCLES, 4.63);
KILN_COEFFICIENT(LINE_CYCLES, 0.232);
KILN_COEFFICIENT(FRAGMENT_CYCLES, 197); /* to add and store its sums */

/* What one block waits for. */
KILN_COEFFICIENT(ROUND_LATENCY_CYCLES, 713);
KILN_COEFFICIENT(LOAD_LATENCY_CYCLES, 12.2);
KILN_COEFFICIENT(WAVE_LATENCY_CYCLES, 111);
KILN_COEFFICIENT(BLOCK_LATENCY_CYCLES, 1250); /* hidden for the first blocks */

KILN_COEFFICIENT(START_MICROSECONDS, 0.834);
KILN_COEFFICIENT(CROWD_MICROSECONDS, 0.396); /* times the root of the first blocks on a unit */
KILN_COEFFICIENT(L2_RATE_PER_UNIT, 76400);   /* bytes in a microsecond */
KILN_COEFFICIENT(MEMORY_SLOWDOWN, 1.37);

/* What a wave does in one step. */
typedef struct step {
    double loads, lines;
    bool has_singles;
} step;

static void add_operand(const kiln_request *request, int operand,
                        const kiln_matrix_hopper_side *side, const kiln_matrix_operand *tile,
                        step *own) {
    const int64_t lane_places = tile->places / PLACE_LANES;
    const int64_t vector = tile->is_depth_fast ? KILN_DIRECT_RUN : lane_places;
    const bool is_wide = kiln_matrix_copy_bytes(request, operand, side) >= vector * ELEMENT_BYTES;
    const int64_t loads = lane_places * KILN_DIRECT_RUN / (is_wide ? vector : 1);
    const int64_t lines = tile->is_depth_fast
                              ? kiln_min(kiln_ceil_div(side->places, lane_places), PLACE_LANES)
                              : LANES / PLACE_LANES;
    own->loads += (double)loads;
    own->lines += (double)(loads * lines);
    own->has_singles |= !is_wide;
}

/* The longer of the busiest unit's work, and of its blocks one after another. */
static double count_cycles(const kiln_request *request, const kiln_instance *instance,
                           const kiln_matrix_hopper_work *work) {
    const kiln_device_info *device = request->device;
    const kiln_matrix_hopper_tuning *tuning = instance->tuning;
    const kiln_matrix_tuning *tile = &tuning->tile;
    step own = {0};
    add_operand(request, 0, &work->image, &tile->image, &own);
    add_operand(request, 1, &work->plain, &tile->plain, &own);
    const double most_steps = (double)kiln_ceil_div(work->most_depth, KILN_DIRECT_STEP);
    const double unit_blocks = (double)kiln_ceil_div(work->tiles, device->compute_units);
    const double unit_steps = most_steps + (unit_blocks - 1) * ceil(work->depth / KILN_DIRECT_STEP);
    const double fragments = (double)tile->image.places * tile->plain.places / FRAGMENT_SUMS;
    const double busy = unit_blocks * fragments * FRAGMENT_CYCLES(device) +
                        unit_steps * (STEP_CYCLES(device) + own.loads * LOAD_CYCLES(device) +
                                      own.lines * LINE_CYCLES(device));

    const double waves = (double)instance->kernels[0].threads / LANES;
    const double at_once = own.has_singles ? tuning->steps / 2.0 : tuning->steps;
    const double round =
        ROUND_LATENCY_CYCLES(device) + at_once * own.loads * LOAD_LATENCY_CYCLES(device);
    const double latency = ceil(most_steps / (waves * at_once)) * round +
                           fmin(most_steps, waves) * WAVE_LATENCY_CYCLES(device);
    const double turns = ceil(unit_blocks / instance->kernels[0].blocks_per_unit);
    return KILN_OVERLAP(2, busy, turns * latency + (turns - 1) * BLOCK_LATENCY_CYCLES(device));
}

static double l2_microseconds(const kiln_device_info *device, double elements) {
    return elements * ELEMENT_BYTES / (L2_RATE_PER_UNIT(device) * device->compute_units);
}

/* No tile loads fewer elements for each product than the largest. */
bool kiln_matrix_direct_is_beaten(const kiln_request *request, double flops) {
    const kiln_device_info *device = request->device;
    return START_MICROSECONDS(device) + l2_microseconds(device, flops / MOST_PLACES) >=
           request->time_to_beat;
}

bool kiln_matrix_direct_schedule(const kiln_request *request, kiln_schedule *schedule,
                                 kiln_matrix_hopper_work *work) {
    const kiln_device_info *device = request->device;
    const kiln_instance *instance = schedule->instance;
    const kiln_matrix_hopper_tuning *tuning = instance->tuning;
    if (work->most_depth > KILN_DIRECT_MOST_DEPTH) {
        return kiln_refuse(request, "a sum has over %d products", KILN_DIRECT_MOST_DEPTH);
    }
    if (!kiln_matrix_count_tiles(request, &tuning->tile, work)) {
        return false;
    }
    work->team = 1;
    const int64_t places = kiln_min(work->image.places, tuning->tile.image.places) +
                           kiln_min(work->plain.places, tuning->tile.plain.places);
    const double crowd =
        fmin((double)work->tiles / device->compute_units, instance->kernels[0].blocks_per_unit);
    const double bytes = (work->read_bytes + work->written_bytes) * MEMORY_SLOWDOWN(device);
    schedule->microseconds =
        START_MICROSECONDS(device) + CROWD_MICROSECONDS(device) * sqrt(crowd) +
        KILN_OVERLAP(2, count_cycles(request, instance, work) / device->clock_megahertz,
                     l2_microseconds(device, (double)(work->tiles * places) * work->depth),
                     kiln_memory_microseconds(device, bytes));
    return true;
}
