/* The search for a layout, and its cost model: memory's time, and then the longest of a thread's
 * chain of latencies, the busiest unit's instructions, and its requests to the L2. The coefficients
 * were fitted on an H200. */
#include "batchnorm/in_registers/layout.h"

#include "batchnorm/problem.h"
#include "batchnorm/small_cost.h"
#include "core/arithmetic.h"
#include "core/costs.h"
#include "device/prefetch_range.h"
#include "platform/platform.h"

KILN_COEFFICIENT(START_MICROSECONDS, 0.813);
KILN_COEFFICIENT(MEMORY_FACTOR, 0.824);
KILN_COEFFICIENT(LATE_FACTOR, 0.0925);    /* more, for the share that is not prefetched */
KILN_COEFFICIENT(LONE_FACTOR, 0.25);      /* and where a unit takes its blocks one by one */
KILN_COEFFICIENT(SPLIT_SECTOR_BYTES, 32); /* that a piece wastes if it ends inside a sector */

/* A thread's instructions. */
KILN_COEFFICIENT(CHANNEL_INSTRUCTIONS, 35.3);
KILN_COEFFICIENT(ACCESS_INSTRUCTIONS, 3.18);
KILN_COEFFICIENT(OFFSET_INSTRUCTIONS, 6.63);
KILN_COEFFICIENT(ELEMENT_INSTRUCTIONS, 3.5); /* for each operand */
KILN_COEFFICIENT(STAGE_INSTRUCTIONS, 21.7);  /* for each channel */

/* Its chain. */
KILN_COEFFICIENT(LONE_INSTRUCTION_MICROSECONDS, 0.000561);
KILN_COEFFICIENT(STAGE_MICROSECONDS, 0.0163);
KILN_COEFFICIENT(BARRIER_MICROSECONDS, 0.134);
KILN_COEFFICIENT(MEMBER_MICROSECONDS, 0.0249);
KILN_COEFFICIENT(ROUND_MICROSECONDS, 0.638); /* for each round of blocks after the first */

/* Of a unit's time. */
KILN_COEFFICIENT(INSTRUCTION_MICROSECONDS, 0.000112);
KILN_COEFFICIENT(PIECE_MICROSECONDS, 0.000499);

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

/* Of a team's sum: shuffles, and reads of a table. */
static int count_stages(const kiln_batchnorm_layout *layout, int32_t lanes) {
    const int shuffles = __builtin_ctz((unsigned)lanes);
    const int32_t waves = layout->group_threads / WAVE;
    int stages = shuffles;
    if (waves > 1) {
        stages += shuffles + (int32_t)kiln_ceil_div(waves << layout->column_bits, WAVE);
    }
    if (layout->members > 1) {
        stages += shuffles + (int32_t)kiln_ceil_div(layout->members << layout->column_bits, WAVE);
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
    return own->own_channels *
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
        chain += MEMBER_MICROSECONDS(device) * layout->members;
    }
    const double issue = unit_blocks * layout->block_threads / WAVE * instructions *
                         INSTRUCTION_MICROSECONDS(device);
    const int32_t piece = own->has_runs
                              ? (int32_t)kiln_min(own->stretch_bytes, lanes * own->vector_bytes)
                              : WAVE / lanes * own->vector_bytes;
    const double pieces = own->bytes * unit_blocks / blocks / (double)kiln_min(piece, LINE_BYTES);
    const double waste =
        (piece | own->stretch_bytes) % SECTOR_BYTES != 0 ? SPLIT_SECTOR_BYTES(device) / piece : 0;
    const double lone = resident == 1 ? LONE_FACTOR(device) * (1 - 1 / unit_blocks) : 0;
    return START_MICROSECONDS(device) + own->memory_microseconds * (1 + waste + lone) +
           KILN_OVERLAP(2, chain, issue, pieces * PIECE_MICROSECONDS(device));
}

/* A group is a power of two of lanes, or whole waves. */
static int32_t round_group(int32_t threads) {
    return threads > WAVE ? (threads + WAVE - 1) & -WAVE
                          : (int32_t)(1U << (31 - __builtin_clz(2U * (unsigned)threads - 1)));
}

/* With at least `places` threads of each team in a block. Returns the time. */
static double consider(const search *own, int32_t column_bits, int32_t members, int32_t places) {
    if (places > own->most_threads >> column_bits) {
        return INFINITY;
    }
    kiln_batchnorm_layout layout = *own->best;
    layout.column_bits = column_bits;
    layout.members = members;
    layout.group_threads = round_group(places << column_bits);
    layout.block_threads =
        layout.group_threads > WAVE ? layout.group_threads : SHARED_BLOCK_THREADS;
    const int32_t team_threads = kiln_batchnorm_team_threads(&layout);
    layout.steps = (int32_t)kiln_ceil_div(layout.vectors, team_threads);
    layout.blocks = (int32_t)kiln_ceil_div(
        layout.columns, layout.block_threads / layout.group_threads << column_bits);
    if (layout.steps > own->tuning->steps_in_flight || layout.blocks > KILN_MAX_GRID_X ||
        (members > 1 && layout.group_threads <= WAVE) ||
        (own->request->split != 0 && own->request->split != team_threads)) {
        return INFINITY;
    }
    layout.microseconds = estimate(own, &layout);
    if (layout.microseconds < own->best->microseconds) {
        *own->best = layout;
    }
    return layout.microseconds;
}

static double consider_teams(const search *own, int32_t column_bits, int32_t members) {
    if (own->request->split != 0) {
        return consider(own, column_bits, members, (own->request->split - 1) / members + 1);
    }
    double least = INFINITY;
    for (int32_t steps = own->tuning->steps_in_flight; steps * own->tuning->vector >= 4;
         steps /= 2) {
        const int32_t places = (int32_t)kiln_ceil_div(own->best->vectors, steps * members);
        least = fmin(least, consider(own, column_bits, members, places));
    }
    return least;
}

/* Ever larger ones, until that no longer helps. */
static void consider_clusters(const search *own, int32_t column_bits) {
    const kiln_device_info *device = own->request->device;
    const int64_t slabs = kiln_ceil_div(own->best->columns, 1 << column_bits);
    const int64_t room = (int64_t)MOST_CLUSTERED_BLOCKS_PER_UNIT * device->compute_units;
    const int64_t most = kiln_clamp(room / slabs, 1, kiln_platform_most_cluster_blocks(device));
    double before = INFINITY;
    for (int32_t members = 1; members <= most; members *= 2) {
        const double microseconds = consider_teams(own, column_bits, members);
        if (microseconds > before && own->request->split == 0) {
            return;
        }
        before = microseconds;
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
    const double x_bytes = (double)(problem->channels * problem->values) * bytes;
    const double late = fmax(1 - KILN_MOST_PREFETCH_BYTES / x_bytes, 0);
    own.bytes = x_bytes * own.operands;
    own.memory_microseconds =
        (MEMORY_FACTOR(request->device) + LATE_FACTOR(request->device) * late) *
        kiln_memory_microseconds(request->device, own.bytes);
    *best = (kiln_batchnorm_layout){
        .columns = (int32_t)(problem->channels / own.own_channels),
        .vectors = (int32_t)(problem->values * own.own_channels / tuning->vector),
        .microseconds = INFINITY,
    };
    const int32_t most_bits = own.has_runs ? 0 : MOST_COLUMN_BITS;
    for (int32_t bits = 0; bits <= most_bits && 1 << bits >> 1 < best->columns; bits++) {
        consider_clusters(&own, bits);
    }
    return best->microseconds < INFINITY ||
           kiln_refuse(request, "no team of that size holds %d vectors, %d in each thread",
                       best->vectors, tuning->steps_in_flight);
}
