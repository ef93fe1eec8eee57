/* The cost model of Hopper's correlations. A block's tiles follow one another, so its time is about
 * the longest of what its tensor cores, its consumers, its rings, the L2 and the memory need for
 * all of them, with a start and a last epilogue that nothing hides. */
#include "conv/correlation/hopper/schedule.h"
#include "core/arithmetic.h"
#include "core/costs.h"

/* The tensor cores run at a share of the boost clock, and the slower the more of them are busy. */
KILN_COEFFICIENT(CLOCK_SHARE, 0.909);
KILN_COEFFICIENT(FULL_DEVICE_SLOWDOWN, 0.0414);
/* The least times of an instruction and a step, the gap between two jobs, and the parts of an
 * epilogue. */
KILN_COEFFICIENT(INSTRUCTION_CYCLES, 26.2);
KILN_COEFFICIENT(STEP_CYCLES, 174);
KILN_COEFFICIENT(PARTIAL_STEP_CYCLES, 46); /* more, for a last panel that is not full */
KILN_COEFFICIENT(TURN_CYCLES, 866);
KILN_COEFFICIENT(JOB_CYCLES, 52.1);
KILN_COEFFICIENT(DRAIN_CYCLES, 42.5); /* more between jobs, without a second turn */
KILN_COEFFICIENT(CYCLES_PER_WRITTEN_BYTE, 0.03);
KILN_COEFFICIENT(EMPTY_SHARE, 0.537); /* of that, which filters past the end still cost */

/* Bytes in a microsecond: what one unit can take in, and what the L2 supplies for each. */
KILN_COEFFICIENT(UNIT_RATE, 195000);
KILN_COEFFICIENT(L2_RATE_PER_UNIT, 57800);
KILN_COEFFICIENT(SHARED_UNIT_INTAKE, 2.08); /* of blocks that run side by side */
KILN_COEFFICIENT(STRADDLING_INTAKE, 1.23);
/* The copy engine takes far longer to make up a row of padding than to bring a real one. */
KILN_COEFFICIENT(OUTSIDE_ROW_MICROSECONDS, 0.009);
/* What one unit can write, and how much longer it takes where blocks share cache lines. */
KILN_COEFFICIENT(UNIT_WRITING_RATE, 67200);
KILN_COEFFICIENT(UNIT_SHARING_SLOWDOWN, 0.578);
/* What bytes count for in the L2, beside those of sources whose pixels start on a cache line. */
KILN_COEFFICIENT(STRADDLING_WEIGHT, 1.94);
KILN_COEFFICIENT(ONE_TAP_WEIGHT, 0.604); /* neighbouring blocks ask for its lines together */
KILN_COEFFICIENT(PLANES_WEIGHT, 1.33);   /* of a channels-first source, besides */
KILN_COEFFICIENT(WEIGHTS_WEIGHT, 0.699);
KILN_COEFFICIENT(TARGET_WEIGHT, 0.245);
/* See queueing_microseconds(): the least time of a request, the size under which weights are in too
 * few slices for that, and what a row counts for if it starts off a line, or off a sector too. */
KILN_COEFFICIENT(REQUEST_MICROSECONDS, 4.01e-06);
KILN_COEFFICIENT(SPREAD_BYTES, 24700);
KILN_COEFFICIENT(OFF_LINE_REQUESTS, 3.71);
KILN_COEFFICIENT(OFF_SECTOR_REQUESTS, 9.5);
/* The shares of that time which no product overlaps, with weights that are kept and others. */
KILN_COEFFICIENT(KEPT_QUEUEING_SHARE, 0.906);
KILN_COEFFICIENT(QUEUEING_SHARE, 0.383);
/* A ring brings in its own size at most once in this time. */
KILN_COEFFICIENT(LATENCY_MICROSECONDS, 0.634);
/* Without a second turn, it stands full for this share of each epilogue. */
KILN_COEFFICIENT(STALLING_SHARE, 0.0755);
KILN_COEFFICIENT(READING_SLOWDOWN, 1.15);
KILN_COEFFICIENT(WRITING_SLOWDOWN, 1.02);
/* More where several blocks write each pixel, a line at a time, and where they share lines. */
KILN_COEFFICIENT(SCATTERING_SLOWDOWN, 0.212);
KILN_COEFFICIENT(SHARING_SLOWDOWN, 0.318);

KILN_COEFFICIENT(START_MICROSECONDS, 1.05);
/* More where the blocks find no room until the previous kernel ends, were it as large. That is sure
 * once they take this share of the room. */
KILN_COEFFICIENT(LATE_START_MICROSECONDS, 0.575);
KILN_COEFFICIENT(LATE_START_SHARE, 0.588);
KILN_COEFFICIENT(SHARED_UNIT_MICROSECONDS, 0.186); /* with more blocks than units */
/* The first bytes of the inputs, and the share of their time in which nothing else happens. */
KILN_COEFFICIENT(COLD_BYTES, 8.44e6);
KILN_COEFFICIENT(COLD_SHARE, 0.43);
KILN_COEFFICIENT(PAIR_MICROSECONDS, 0.101);
KILN_COEFFICIENT(SPLIT_MICROSECONDS, 0.19);
KILN_COEFFICIENT(SPLIT_MICROSECONDS_PER_SUM, 0.000175);

/* A cluster lies within one of the chip's 8 groups of units, whose sizes are only sure to be even.
 */
enum { UNITS_LOST_TO_LARGE_CLUSTERS = 16, SLICE_BYTES = 32, SECTOR_BYTES = 32, LINE_BYTES = 128 };

typedef struct model {
    const kiln_correlation_problem *problem;
    const kiln_device_info *device;
    const kiln_hopper_tuning *tuning;
    const kiln_hopper_arrangement *arrangement;
    int64_t plane_bytes;
    double tiles;      /* of all blocks */
    double rounds;     /* tiles, one after another */
    double unit_tiles; /* on the busiest compute unit */
    double panels;     /* of a block's tile */
    double steps;
    double jobs; /* in a block's tile, which may be a single phase */
} model;

/* Each phase of a tile is a block, which the device starts wherever there is room. The model then
 * counts in blocks of the mean length. */
static void spread(model *own, double phase_unit_blocks, int blocks_per_unit) {
    const kiln_correlation_reach *reaches = own->problem->reaches;
    const double phases = own->jobs;
    double longest = phases;
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        longest *= (double)reaches[axis].most_taps / (double)reaches[axis].all_taps;
    }
    own->unit_tiles = KILN_OVERLAP(2, longest, phases * phase_unit_blocks);
    own->rounds = KILN_OVERLAP(2, longest, phases * phase_unit_blocks / blocks_per_unit);
    own->tiles *= phases;
    own->panels /= phases;
    own->steps /= phases;
    own->jobs = 1;
}

static model make_model(const kiln_request *request, const kiln_instance *instance,
                        const kiln_hopper_cut *cut, const kiln_hopper_arrangement *arrangement) {
    const kiln_hopper_tuning *tuning = instance->tuning;
    const int64_t split = INT64_C(1) << arrangement->split_shift;
    const int64_t blocks = arrangement->clusters * tuning->blocks * split;
    const int64_t all_units = request->device->compute_units;
    const int64_t units =
        split > 2 ? kiln_max(all_units - UNITS_LOST_TO_LARGE_CLUSTERS, 1) : all_units;
    const int64_t tiles = kiln_ceil_div(arrangement->tiles, arrangement->clusters);
    const int64_t panels = kiln_ceil_div(arrangement->panels, split);
    model own = {
        .problem = kiln_correlation_of(request),
        .device = request->device,
        .tuning = tuning,
        .arrangement = arrangement,
        .plane_bytes = cut->plane_bytes,
        .tiles = (double)(arrangement->tiles * tuning->blocks * split),
        .rounds =
            (double)(tiles * kiln_ceil_div(blocks, units * instance->kernels[0].blocks_per_unit)),
        .unit_tiles = (double)(tiles * kiln_ceil_div(blocks, units)),
        .panels = (double)panels,
        .steps = (double)arrangement->steps / (double)arrangement->panels * (double)panels,
        .jobs = (double)kiln_correlation_of(request)->phases,
    };
    if (arrangement->spread_phases > 1) {
        spread(&own, (double)blocks / (double)units, instance->kernels[0].blocks_per_unit);
    }
    return own;
}

/* For 32 bytes of depth. An instruction of 64 x n sums needs the tensor cores for n / 2 cycles. */
static double slice_cycles(const kiln_device_info *device, const kiln_hopper_tuning *tuning) {
    const double columns = tuning->tile_filters < 64 ? tuning->tile_filters : tuning->tile_pixels;
    const double instructions = tuning->tile_filters * tuning->tile_pixels / (64 * columns);
    return instructions * KILN_OVERLAP(4, columns / 2, INSTRUCTION_CYCLES(device));
}

static int64_t count_slices(const kiln_correlation_problem *problem) {
    return kiln_ceil_div(problem->shape.channels * problem->element_bytes, SLICE_BYTES);
}

static double step_cycles(const model *own) {
    const double slices = (double)count_slices(own->problem) / (double)own->arrangement->panels;
    return slices * slice_cycles(own->device, own->tuning);
}

static double cycle_microseconds(const model *own) {
    const kiln_device_info *device = own->device;
    const double busy_share = own->tiles / (own->unit_tiles * device->compute_units);
    return (1 + FULL_DEVICE_SLOWDOWN(device) * busy_share) /
           (CLOCK_SHARE(device) * device->clock_megahertz);
}

/* In one job. */
static double written_filter_bytes(const model *own) {
    return own->tuning->tile_pixels * (double)kiln_dtype_size(own->problem->target_dtype) *
           (1 + own->problem->accumulates);
}

static double epilogue_cycles(const model *own) {
    const kiln_correlation_problem *problem = own->problem;
    const double filled = (double)problem->shape.filters / (double)own->arrangement->filter_tiles;
    const double filters = filled + (own->tuning->tile_filters - filled) * EMPTY_SHARE(own->device);
    return JOB_CYCLES(own->device) +
           filters * written_filter_bytes(own) * CYCLES_PER_WRITTEN_BYTE(own->device);
}

/* All but the last epilogue. */
static double working_cycles(const model *own) {
    const double jobs = own->jobs;
    const int64_t bytes = own->problem->shape.channels * own->problem->element_bytes;
    const double partial_share =
        bytes % own->tuning->panel_bytes != 0 ? 1 / (double)own->arrangement->panels : 0;
    const double step = step_cycles(own) + partial_share * PARTIAL_STEP_CYCLES(own->device);
    const double tile = own->steps * KILN_OVERLAP(4, step, STEP_CYCLES(own->device)) +
                        jobs * TURN_CYCLES(own->device);
    const double epilogues =
        (own->rounds * jobs - 1) *
        (epilogue_cycles(own) + (own->tuning->turns == 1 ? DRAIN_CYCLES(own->device) : 0));
    return fmax(fmax(own->unit_tiles * own->steps * step, own->rounds * tile),
                (own->rounds * tile + epilogues) / own->tuning->turns);
}

static bool shares_lines(const model *own) {
    const int64_t pixel_bytes =
        own->problem->shape.filters * (int64_t)kiln_dtype_size(own->problem->target_dtype);
    return (own->plane_bytes > 0 ? own->plane_bytes : pixel_bytes) % LINE_BYTES != 0;
}

/* A block keeps to its filters where it can, so some units write nothing but whole tiles. */
static double unit_writing_microseconds(const model *own) {
    const double filters = (double)kiln_min(own->tuning->tile_filters, own->problem->shape.filters);
    const double bytes = own->unit_tiles * own->jobs * filters * written_filter_bytes(own) /
                         (1 << own->arrangement->split_shift);
    return bytes / UNIT_WRITING_RATE(own->device) *
           (1 + shares_lines(own) * UNIT_SHARING_SLOWDOWN(own->device));
}

static double writing_slowdown(const model *own) {
    const kiln_correlation_problem *problem = own->problem;
    const int64_t element_bytes = (int64_t)kiln_dtype_size(problem->target_dtype);
    const double slowdown = WRITING_SLOWDOWN(own->device) + problem->accumulates;
    if (own->plane_bytes > 0 || own->arrangement->filter_tiles == 1) {
        return slowdown;
    }
    const double lines = (double)(own->tuning->tile_filters * element_bytes) / LINE_BYTES;
    return slowdown +
           (SCATTERING_SLOWDOWN(own->device) + shares_lines(own) * SHARING_SLOWDOWN(own->device)) /
               lines;
}

static double memory_microseconds(const kiln_correlation_problem *problem,
                                  const kiln_device_info *device, double target_slowdown) {
    return kiln_memory_microseconds(device, (problem->source_bytes + problem->weights_bytes) *
                                                    READING_SLOWDOWN(device) +
                                                problem->target_bytes * target_slowdown);
}

/* All blocks ask for the same rows of weights, and queue at the L2's slices that hold them. */
static double queueing_microseconds(const model *own, const kiln_hopper_cut *cut) {
    const kiln_correlation_problem *problem = own->problem;
    const kiln_correlation_shape *shape = &problem->shape;
    const kiln_device_info *device = own->device;
    const bool is_slow = own->tuning->is_depth_slow;
    const int64_t row_bytes = (is_slow ? shape->filters : shape->channels) * problem->element_bytes;
    const int64_t tap_rows = is_slow ? shape->channels * kiln_ceil_div(row_bytes, LINE_BYTES)
                                     : shape->filters * own->arrangement->panels;
    const double readers = (double)cut->pixel_tiles / own->tuning->blocks /
                           (own->arrangement->keeps_weights ? own->rounds : 1);
    const double row_requests = row_bytes % SECTOR_BYTES != 0 ? OFF_SECTOR_REQUESTS(device)
                                : row_bytes % LINE_BYTES != 0 ? OFF_LINE_REQUESTS(device)
                                                              : 1;
    const int64_t taps = own->arrangement->steps / own->arrangement->panels; /* of all phases */
    return readers * (double)(shape->groups * taps * tap_rows) * row_requests *
           REQUEST_MICROSECONDS(device) * (1 + SPREAD_BYTES(device) / problem->weights_bytes);
}

/* For the bytes that all blocks together load of each input. */
static double l2_microseconds(const kiln_correlation_problem *problem,
                              const kiln_device_info *device, double source_bytes,
                              double weights_bytes) {
    const double bytes = source_bytes * (problem->shape.taps == 1 ? ONE_TAP_WEIGHT(device) : 1) +
                         weights_bytes * WEIGHTS_WEIGHT(device) +
                         problem->target_bytes * TARGET_WEIGHT(device);
    return bytes / (L2_RATE_PER_UNIT(device) * device->compute_units);
}

static double moving_microseconds(const model *own, const kiln_hopper_cut *cut) {
    const kiln_correlation_problem *problem = own->problem;
    const kiln_hopper_arrangement *made = own->arrangement;
    const kiln_device_info *device = own->device;
    const double loads = (double)cut->loads * own->panels;
    const double weights_steps = made->keeps_weights ? own->steps / own->rounds : own->steps;
    const int64_t pixel_bytes = problem->shape.channels * problem->element_bytes;
    const double filled = (double)pixel_bytes / (double)(made->panels * own->tuning->panel_bytes);
    const double source = loads * (double)cut->load_bytes;
    const double weights = weights_steps * own->tuning->tile_filters * own->tuning->panel_bytes;
    const bool straddles =
        (own->plane_bytes > 0 ? own->plane_bytes : pixel_bytes) % LINE_BYTES != 0;
    const double all_weights = own->tiles * weights / own->tuning->blocks;
    const double all_sources = own->tiles * filled * source *
                               (straddles ? STRADDLING_WEIGHT(device) : 1) *
                               (own->plane_bytes > 0 ? PLANES_WEIGHT(device) : 1);
    const double laps = fmax(loads / (double)(made->source_stages - 1),
                             weights_steps / (double)(made->weights_stages - !made->keeps_weights));
    return KILN_OVERLAP(
        4,
        own->unit_tiles * (source + weights) / UNIT_RATE(device) *
            (straddles ? STRADDLING_INTAKE(device) : 1) *
            (own->unit_tiles > own->rounds ? SHARED_UNIT_INTAKE(device) : 1),
        own->unit_tiles * loads * cut->outside_rows * OUTSIDE_ROW_MICROSECONDS(device),
        own->rounds * laps * LATENCY_MICROSECONDS(device), unit_writing_microseconds(own),
        l2_microseconds(problem, device, all_sources, all_weights),
        memory_microseconds(problem, device, writing_slowdown(own)));
}

bool kiln_hopper_is_beaten(const kiln_request *request) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_device_info *device = request->device;
    return START_MICROSECONDS(device) +
               memory_microseconds(problem, device, WRITING_SLOWDOWN(device)) >=
           request->time_to_beat;
}

bool kiln_hopper_tile_is_beaten(const kiln_request *request, const kiln_instance *instance,
                                double fill, bool loads_each_tap) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_device_info *device = request->device;
    const kiln_hopper_tuning *tuning = instance->tuning;
    double outputs = (double)(problem->shape.batch * problem->shape.groups);
    double taps = 1;
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        outputs *= (double)problem->reaches[axis].outputs;
        taps *= (double)problem->reaches[axis].all_taps;
    }
    const double share = (double)kiln_ceil_div(problem->shape.filters, tuning->tile_filters) *
                         outputs / (fill * tuning->tile_pixels * device->compute_units);
    const double unit_tiles = tuning->splits ? share : ceil(share - 1e-6);
    const double cycles = (unit_tiles + FULL_DEVICE_SLOWDOWN(device) * share) * taps *
                          (double)count_slices(problem) * slice_cycles(device, tuning);
    const double cycle = 1 / (CLOCK_SHARE(device) * device->clock_megahertz);
    const double left =
        request->time_to_beat - START_MICROSECONDS(device) - JOB_CYCLES(device) * cycle;

    const double depth_bytes = taps * (double)(problem->shape.channels * problem->element_bytes);
    const bool may_keep_weights = depth_bytes * tuning->tile_filters <= tuning->ring_bytes;
    const double row_bytes =
        share * device->compute_units * depth_bytes; /* one row of every tile */
    const double sources = loads_each_tap ? row_bytes * tuning->tile_pixels : 0;
    const double weights = may_keep_weights ? 0 : row_bytes * tuning->tile_filters / tuning->blocks;
    return cycles * cycle >= left || l2_microseconds(problem, device, sources, weights) >= left;
}

static double start_microseconds(const model *own, int blocks_per_unit) {
    const kiln_device_info *device = own->device;
    const kiln_hopper_arrangement *made = own->arrangement;
    const int64_t blocks = made->clusters * made->spread_phases * own->tuning->blocks
                           << made->split_shift;
    const double crowding = fmin(
        (double)blocks / (LATE_START_SHARE(device) * device->compute_units * blocks_per_unit), 1);
    const double cold_bytes =
        fmin(own->problem->source_bytes + own->problem->weights_bytes, COLD_BYTES(device));
    return START_MICROSECONDS(device) + crowding * crowding * LATE_START_MICROSECONDS(device) +
           (blocks > device->compute_units) * SHARED_UNIT_MICROSECONDS(device) +
           (own->tuning->blocks > 1) * PAIR_MICROSECONDS(device) +
           COLD_SHARE(device) * kiln_memory_microseconds(device, cold_bytes);
}

double kiln_hopper_estimate(const kiln_request *request, const kiln_instance *instance,
                            const kiln_hopper_cut *cut,
                            const kiln_hopper_arrangement *arrangement) {
    const kiln_device_info *device = request->device;
    const model own = make_model(request, instance, cut, arrangement);
    const double cycle = cycle_microseconds(&own);
    const double queueing = queueing_microseconds(&own, cut);
    double fixed = start_microseconds(&own, instance->kernels[0].blocks_per_unit) +
                   epilogue_cycles(&own) * cycle +
                   queueing * (arrangement->keeps_weights ? KEPT_QUEUEING_SHARE(device)
                                                          : QUEUEING_SHARE(device));
    if (arrangement->split_shift > 0) {
        const double sums = own.tuning->tile_filters * own.tuning->tile_pixels;
        fixed += own.rounds * (arrangement->split_shift * SPLIT_MICROSECONDS(device) +
                               sums * SPLIT_MICROSECONDS_PER_SUM(device));
    }
    const double working = working_cycles(&own) * cycle;
    if (fixed + working >= request->time_to_beat) {
        return fixed + working; /* it loses however fast its data moves */
    }
    const double stalls = own.tuning->turns == 1 ? own.rounds * own.jobs - 1 : 0;
    const double stalled = stalls * STALLING_SHARE(device) * epilogue_cycles(&own) * cycle;
    return fixed + KILN_OVERLAP(4, working, queueing, moving_microseconds(&own, cut) + stalled);
}
