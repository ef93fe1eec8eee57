/* The search for a layout, and its cost model: memory's time, and then the longest of a thread's
 * chain of latencies, the busiest unit's instructions, and its requests to the L2. The coefficients
 * were fitted on an H200. */
#include "batchnorm/in_registers/layout.h"

#include "batchnorm/problem.h"
#include "batchnorm/small_cost.h"
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

KILN_COEFFICIENT(START_MICROSECONDS, 0.761);
KILN_COEFFICIENT(MEMORY_FACTOR, 1.19);
KILN_COEFFICIENT(SPLIT_SECTOR_BYTES, 22.5); /* that a piece wastes if it ends inside a sector */

/* A thread's instructions. */
KILN_COEFFICIENT(THREAD_INSTRUCTIONS, 4.2);
KILN_COEFFICIENT(CHANNEL_INSTRUCTIONS, 4.6);
KILN_COEFFICIENT(ACCESS_INSTRUCTIONS, 3.2);
KILN_COEFFICIENT(OFFSET_INSTRUCTIONS, 8.9);
KILN_COEFFICIENT(ELEMENT_INSTRUCTIONS, 8.6); /* for each operand */
KILN_COEFFICIENT(STAGE_INSTRUCTIONS, 26.7);  /* for each channel */

/* Its chain. */
KILN_COEFFICIENT(LONE_INSTRUCTION_MICROSECONDS, 0.000528);
KILN_COEFFICIENT(STAGE_MICROSECONDS, 0.0358);
KILN_COEFFICIENT(BARRIER_MICROSECONDS, 0.0712);
KILN_COEFFICIENT(CLUSTER_MICROSECONDS, 0.07);
KILN_COEFFICIENT(MEMBER_MICROSECONDS, 0.05);
KILN_COEFFICIENT(ROUND_MICROSECONDS, 0.979); /* for each round of blocks after the first */

/* Of a unit's time. */
KILN_COEFFICIENT(INSTRUCTION_MICROSECONDS, 5.5e-05);
KILN_COEFFICIENT(PIECE_MICROSECONDS, 0.000729);

enum { WAVE = 32, MOST_COLUMN_BITS = 4, SECTOR_BYTES = 32, LINE_BYTES = 128 };

/* For teams of no more than a wave each. */
enum { SHARED_BLOCK_THREADS = 128 };

/* Clusters are for filling the device, and gain nothing past this. */
enum { MOST_CLUSTERED_BLOCKS_PER_UNIT = 4 };

typedef struct search {
    const kiln_request *request;
    const kiln_batchnorm_tuning *tuning;
    int32_t most_threads;
    int32_t own_channels, operands;
    int32_t vector_bytes;
    int32_t stretch_bytes; /* of adjacent data: a run, or else a row */
    bool has_runs;
    double bytes, memory_microseconds;
    kiln_batchnorm_layout *best;
} search;

static int32_t divide_up(int32_t value, int32_t divisor) {
    return (value + divisor - 1) / divisor;
}

/* Of a team's sum: shuffles, and reads of a table. */
static int count_stages(const kiln_batchnorm_layout *layout, int32_t lanes) {
    const int shuffles = __builtin_ctz((unsigned)lanes);
    const int32_t waves = layout->group_threads / WAVE;
    int stages = shuffles;
    if (waves > 1) {
        stages += shuffles + divide_up(waves << layout->column_bits, WAVE);
    }
    if (layout->members > 1) {
        stages += shuffles + divide_up(layout->members << layout->column_bits, WAVE);
    }
    return stages;
}

static double count_instructions(const search *own, const kiln_batchnorm_layout *layout,
                                 int stages) {
    const kiln_device_info *device = own->request->device;
    const int32_t held = layout->steps * own->tuning->vector;
    const double elements = held <= 4 ? 4 : (held + 7) & -8; /* as kernels round them up */
    const double step = ACCESS_INSTRUCTIONS(device) * own->operands +
                        (own->tuning->walk == KILN_BN_WALK_RUNS ? OFFSET_INSTRUCTIONS(device) : 0);
    return THREAD_INSTRUCTIONS(device) +
           own->own_channels *
               (CHANNEL_INSTRUCTIONS(device) + STAGE_INSTRUCTIONS(device) * stages) +
           elements * (step / own->tuning->vector + ELEMENT_INSTRUCTIONS(device) * own->operands);
}

static double estimate(const search *own, const kiln_batchnorm_layout *layout) {
    const kiln_device_info *device = own->request->device;
    const int32_t lanes = (int32_t)kiln_min(layout->group_threads, WAVE) >> layout->column_bits;
    const int stages = count_stages(layout, lanes);
    const double instructions = count_instructions(own, layout, stages);
    const double blocks = (double)layout->blocks * layout->members;
    const double unit_blocks =
        ceil(blocks * kiln_batchnorm_crowding(layout->members) / device->compute_units);
    const int32_t resident = own->most_threads / layout->block_threads;

    double chain = instructions * LONE_INSTRUCTION_MICROSECONDS(device) +
                   stages * STAGE_MICROSECONDS(device) +
                   (ceil(unit_blocks / resident) - 1) * ROUND_MICROSECONDS(device);
    if (layout->group_threads > WAVE) {
        chain += BARRIER_MICROSECONDS(device);
    }
    if (layout->members > 1) {
        chain += CLUSTER_MICROSECONDS(device) + MEMBER_MICROSECONDS(device) * layout->members;
    }
    const double issue = unit_blocks * layout->block_threads / WAVE * instructions *
                         INSTRUCTION_MICROSECONDS(device);
    const int32_t piece = own->has_runs
                              ? (int32_t)kiln_min(own->stretch_bytes, lanes * own->vector_bytes)
                              : WAVE / lanes * own->vector_bytes;
    const double pieces = own->bytes * unit_blocks / blocks / (double)kiln_min(piece, LINE_BYTES);
    const double waste =
        (piece | own->stretch_bytes) % SECTOR_BYTES != 0 ? SPLIT_SECTOR_BYTES(device) / piece : 0;
    return START_MICROSECONDS(device) + own->memory_microseconds * (1 + waste) +
           KILN_OVERLAP(2, chain, issue, pieces * PIECE_MICROSECONDS(device));
}

/* A group is a power of two of lanes, or whole waves. */
static int32_t round_group(int32_t threads) {
    return threads > WAVE ? (threads + WAVE - 1) & -WAVE
                          : (int32_t)(1U << (31 - __builtin_clz(2U * (unsigned)threads - 1)));
}

/* With at least `places` threads of each team in a block. */
static void consider(const search *own, int32_t column_bits, int32_t members, int32_t places) {
    if (places > own->most_threads >> column_bits) {
        return;
    }
    kiln_batchnorm_layout layout = *own->best;
    layout.column_bits = column_bits;
    layout.members = members;
    layout.group_threads = round_group(places << column_bits);
    layout.block_threads =
        layout.group_threads > WAVE ? layout.group_threads : SHARED_BLOCK_THREADS;
    const int32_t team_threads = kiln_batchnorm_team_threads(&layout);
    layout.steps = divide_up(layout.vectors, team_threads);
    layout.blocks =
        divide_up(layout.columns, layout.block_threads / layout.group_threads << column_bits);
    if (layout.steps > own->tuning->steps_in_flight || layout.blocks > KILN_MAX_GRID_X ||
        (members > 1 && layout.group_threads <= WAVE) ||
        (own->request->split != 0 && own->request->split != team_threads)) {
        return;
    }
    layout.microseconds = estimate(own, &layout);
    if (layout.microseconds < own->best->microseconds) {
        *own->best = layout;
    }
}

static void consider_teams(const search *own, int32_t column_bits) {
    const kiln_request *request = own->request;
    const int32_t most_members = kiln_platform_most_cluster_blocks(request->device);
    const int64_t slabs = divide_up(own->best->columns, 1 << column_bits);
    const int64_t room = (int64_t)MOST_CLUSTERED_BLOCKS_PER_UNIT * request->device->compute_units;
    for (int32_t members = 1; members <= most_members && (members == 1 || slabs * members <= room);
         members *= 2) {
        if (request->split != 0) {
            consider(own, column_bits, members, (request->split - 1) / members + 1);
            continue;
        }
        for (int32_t steps = own->tuning->steps_in_flight; steps * own->tuning->vector >= 4;
             steps /= 2) {
            consider(own, column_bits, members, divide_up(own->best->vectors, steps * members));
        }
    }
}

bool kiln_batchnorm_lay_out(const kiln_request *request, const kiln_instance *instance,
                            kiln_batchnorm_layout *best) {
    const kiln_batchnorm_problem *problem = (const kiln_batchnorm_problem *)request->problem;
    const kiln_batchnorm_tuning *tuning = instance->tuning;
    const int32_t bytes = (int32_t)kiln_dtype_size(problem->common.types[0]);
    search own = {
        .request = request,
        .tuning = tuning,
        .most_threads = instance->kernels[0].threads,
        .own_channels = tuning->max_slab_channels,
        .operands = tuning->stats == KILN_STATS_SAVED ? 3 : 2,
        .vector_bytes = tuning->vector * bytes,
        .stretch_bytes = (int32_t)(problem->inner > 1 ? problem->inner : problem->channels) * bytes,
        .has_runs = problem->inner > 1,
        .best = best,
    };
    own.bytes = (double)(problem->channels * problem->values) * bytes * own.operands;
    own.memory_microseconds =
        MEMORY_FACTOR(request->device) * kiln_memory_microseconds(request->device, own.bytes);
    *best = (kiln_batchnorm_layout){
        .columns = (int32_t)(problem->channels / own.own_channels),
        .vectors = (int32_t)(problem->values * own.own_channels / tuning->vector),
        .microseconds = INFINITY,
    };
    const int32_t most_bits = own.has_runs ? 0 : MOST_COLUMN_BITS;
    for (int32_t bits = 0; bits <= most_bits && 1 << bits >> 1 < best->columns; bits++) {
        consider_teams(&own, bits);
    }
    return best->microseconds < INFINITY ||
           kiln_refuse(request, "no team of that size holds %d vectors, %d in each thread",
                       best->vectors, tuning->steps_in_flight);
}
