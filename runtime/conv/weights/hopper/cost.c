/* The Hopper algorithms' cost model, and the split that it favours. Its constants are fitted to
 * sweeps of every tile over convolutions from several networks, on an H200. */
#include "conv/weights/hopper/schedule.h"
#include "core/arithmetic.h"
#include "core/costs.h"

#include <math.h>

/* The tensor cores run at this share of the boost clock, and the slower the more of them are busy.
 */
KILN_COEFFICIENT(CLOCK_SHARE, 0.993);
KILN_COEFFICIENT(FULL_DEVICE_SLOWDOWN, 0.199);
KILN_COEFFICIENT(PAIR_SLOWDOWN, 0.01);

/* Bytes in a microsecond: what one unit can take in, and what the L2 supplies for each. Without
 * clusters, neighbouring units ask for the same lines at once, and some requests are served
 * together. */
KILN_COEFFICIENT(UNIT_RATE, 221000);
KILN_COEFFICIENT(STRADDLING_INTAKE, 0.969); /* the share of the surcharges below that it pays too */
KILN_COEFFICIENT(L2_RATE_PER_UNIT, 89100);
KILN_COEFFICIENT(UNCLUSTERED_TRAFFIC, 0.924);
/* After the first wave the blocks are out of step, and their requests count for this much more. */
KILN_COEFFICIENT(LATER_WAVE_TRAFFIC, 0.425);

/* See asking_microseconds(). */
KILN_COEFFICIENT(STEP_MICROSECONDS, 0.0777);
KILN_COEFFICIENT(GATHER_MICROSECONDS, 0.122);
KILN_COEFFICIENT(BOX_MICROSECONDS, 0.0254);

/* The surcharges on pixels that straddle cache lines or sectors, on narrow panels that groups put
 * off their boundaries, and on reading with some units idle. */
KILN_COEFFICIENT(STRADDLING_TRAFFIC, 1.51);
KILN_COEFFICIENT(OFF_SECTOR_TRAFFIC, 2.66);
KILN_COEFFICIENT(NARROW_TRAFFIC, 1.31); /* of pixels that only fall short of a line */
KILN_COEFFICIENT(OFFSET_GROUP_TRAFFIC, 2.36);
KILN_COEFFICIENT(IDLE_READING, 1.13);

/* See rereading(). */
KILN_COEFFICIENT(SHARED_READING, 0.66);
KILN_COEFFICIENT(UNEVEN_READING, 0.295);
KILN_COEFFICIENT(DRIFT_IN_CACHES, 0.244);

/* A block fills its pipeline, and at the end lays its sums out and adds them over its team. */
KILN_COEFFICIENT(START_MICROSECONDS, 1.74);
KILN_COEFFICIENT(BRIEF_START_MICROSECONDS, 1.4);
KILN_COEFFICIENT(FILLING_STEPS, 0.74);
KILN_COEFFICIENT(MICROSECONDS_PER_SUM, 6.89e-05);
KILN_COEFFICIENT(MICROSECONDS_PER_TEAM_SUM, 0.000107);
KILN_COEFFICIENT(TEAM_MICROSECONDS, 0.121);
KILN_COEFFICIENT(PATCH_MICROSECONDS, 0.509); /* to find the first patches, and look for NaNs */
KILN_COEFFICIENT(PHASE_MICROSECONDS, 0.814); /* to write single sums */
KILN_COEFFICIENT(PAIR_MICROSECONDS, 0.154);

/* Turning x reads it from shared memory and writes it there once more. */
KILN_COEFFICIENT(TURNING_CYCLES_PER_BYTE, 0.025);

/* A cluster lies within one of the chip's 8 groups of units, whose sizes are only sure to be even.
 */
enum { UNITS_LOST_TO_LARGE_CLUSTERS = 16, MOST_CLUSTER_BLOCKS = 8 };

enum { GOOD_WAVE_SPLIT = 8, MOST_WAVES = 3, SECTOR_BYTES = 32, LINE_BYTES = 128 };

/* What does not depend on the split. */
typedef struct model {
    const kiln_request *request;
    int64_t tiles, steps, pair, phases;
    int64_t most_parts;                               /* that the workspace holds */
    double product_microseconds, intake_microseconds; /* of a step */
    double l2_microseconds, memory_microseconds;
    double written_sums;       /* of a tile */
    double block_microseconds; /* without a team */
} model;

double kiln_conv_hopper_turning_cycles(const kiln_request *request,
                                       const kiln_conv_hopper_cut *cut) {
    return kiln_conv_problem_of(request)->dtype == KILN_F32
               ? cut->x_bytes * TURNING_CYCLES_PER_BYTE(request->device)
               : 0;
}

static double straddling(const kiln_request *request, int operand, int64_t row_channels) {
    const kiln_conv_shape *shape = &kiln_conv_problem_of(request)->shape;
    const kiln_device_info *device = request->device;
    const bool is_x = operand == KILN_CONV_X;
    const int64_t group_channels = is_x ? shape->channels : shape->filters;
    const int64_t row_bytes = row_channels * kiln_conv_problem_of(request)->element_bytes;
    if (shape->groups > 1 && row_bytes < LINE_BYTES && group_channels % row_channels != 0) {
        return OFFSET_GROUP_TRAFFIC(device);
    }
    const kiln_conv_strides *strides = is_x ? &shape->x : &shape->dy;
    const int64_t row_stride = kiln_max(strides->space[KILN_CONV_WIDTH], strides->channel);
    if (row_stride % row_channels == 0) {
        return 1;
    }
    if (row_stride * kiln_conv_problem_of(request)->element_bytes % SECTOR_BYTES != 0) {
        return OFF_SECTOR_TRAFFIC(device);
    }
    return row_channels % row_stride == 0 ? NARROW_TRAFFIC(device) : STRADDLING_TRAFFIC(device);
}

/* Blocks that read the same inputs drift apart, the more so the longer they run and the less even
 * their loads. Then the L2 no longer serves the later ones. */
static double rereading(const kiln_request *request, const kiln_conv_hopper_cut *cut) {
    const kiln_device_info *device = request->device;
    const double bytes = kiln_conv_problem_of(request)->input_bytes;
    const double unevenness = 1 - (cut->x_bytes + cut->dy_bytes) / (double)cut->stage_bytes;
    return (SHARED_READING(device) + unevenness * UNEVEN_READING(device)) * bytes /
           (bytes + DRIFT_IN_CACHES(device) * (double)device->l2_bytes);
}

/* What the producer needs for a step. */
static double asking_microseconds(const kiln_request *request,
                                  const kiln_conv_hopper_tuning *tuning,
                                  const kiln_conv_hopper_cut *cut) {
    const kiln_device_info *device = request->device;
    const bool gathers = kiln_conv_problem_of(request)->shape.taps > 1;
    const int boxes = tuning->tile_panels + tuning->tile_filters / tuning->panel_channels;
    return cut->has_patches ? 0
                            : (gathers ? GATHER_MICROSECONDS(device) : STEP_MICROSECONDS(device)) +
                                  boxes * BOX_MICROSECONDS(device);
}

static model make_model(const kiln_request *request, const kiln_conv_hopper_tuning *tuning,
                        const kiln_conv_hopper_cut *cut, kiln_grid tiles) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    const kiln_device_info *device = request->device;
    const bool is_paired = tuning->shares_x || tuning->shares_dy;
    const double groups = (double)shape->groups;
    const double x_readers = (double)(tiles.y >> tuning->shares_x) / groups;
    const double dy_readers = (double)(tiles.x >> tuning->shares_dy);
    const double filter_tiles = (double)kiln_ceil_div(cut->filters, tuning->tile_filters);

    const double x_step = cut->x_bytes * straddling(request, KILN_CONV_X, tuning->row_channels);
    const double dy_step = cut->dy_bytes * straddling(request, KILN_CONV_DY, tuning->row_channels);
    const double x_traffic = x_step * (double)cut->column_tiles * x_readers;
    const double dy_traffic = dy_step * filter_tiles * dy_readers;
    const double dy_bytes =
        (double)shape->positions * groups * (double)shape->filters * problem->element_bytes;
    const double shared_bytes =
        (problem->input_bytes - dy_bytes) * (1 - 1 / x_readers) + dy_bytes * (1 - 1 / dy_readers);
    const double sums = tuning->tile_filters * tuning->tile_panels * tuning->panel_channels;
    const double step_bytes = cut->x_bytes + cut->dy_bytes;
    const double intake =
        KILN_OVERLAP(8,
                     (step_bytes + (x_step + dy_step - step_bytes) * STRADDLING_INTAKE(device)) /
                         UNIT_RATE(device),
                     asking_microseconds(request, tuning, cut));
    kiln_request unforced = *request;
    unforced.split = 0;
    return (model){
        .request = request,
        .tiles = tiles.x * tiles.y,
        .steps = cut->steps,
        .most_parts = kiln_conv_choose_split(&unforced, KILN_MAX_GRID_YZ),
        .phases = cut->phases,
        .pair = is_paired ? 2 : 1,
        .product_microseconds = cut->step_cycles * (1 + is_paired * PAIR_SLOWDOWN(device)) /
                                (CLOCK_SHARE(device) * device->clock_megahertz),
        .intake_microseconds = intake,
        .l2_microseconds = (x_traffic + dy_traffic) * groups * (double)cut->steps /
                           (L2_RATE_PER_UNIT(device) * device->compute_units),
        .memory_microseconds = kiln_memory_microseconds(
            device, problem->input_bytes + rereading(request, cut) * shared_bytes),
        .written_sums = (double)problem->sums / (double)(tiles.x * tiles.y),
        .block_microseconds = FILLING_STEPS(device) * intake + sums * MICROSECONDS_PER_SUM(device) +
                              (cut->has_patches ? PATCH_MICROSECONDS(device) : 0) +
                              (cut->phases > 1 ? PHASE_MICROSECONDS(device) : 0) +
                              (is_paired ? PAIR_MICROSECONDS(device) : 0),
    };
}

static int64_t resident_blocks(const model *own, int64_t team) {
    const int64_t units = own->request->device->compute_units;
    const int64_t cluster = team * own->pair;
    return cluster > 2 ? kiln_max((units - UNITS_LOST_TO_LARGE_CLUSTERS) / cluster, 1) * cluster
                       : units;
}

static double team_microseconds(const model *own, int64_t team) {
    const kiln_device_info *device = own->request->device;
    const double remote_sums = own->written_sums * (1 - 1 / (double)team);
    return team > 1 ? TEAM_MICROSECONDS(device) + remote_sums * MICROSECONDS_PER_TEAM_SUM(device)
                    : 0;
}

static double merge_microseconds(const model *own, int64_t parts) {
    return kiln_conv_early_merge_microseconds(own->request, parts, KILN_CONV_FILTER_TAP_CHANNEL);
}

static double start_microseconds(const model *own, int64_t blocks, bool merges) {
    const kiln_device_info *device = own->request->device;
    return kiln_conv_hopper_is_brief(own->steps, blocks, merges) ? BRIEF_START_MICROSECONDS(device)
                                                                 : START_MICROSECONDS(device);
}

static double estimate(const model *own, int64_t parts, int64_t team) {
    const kiln_device_info *device = own->request->device;
    const double blocks = (double)(own->tiles * parts * team);
    const double waves = ceil(blocks / (double)resident_blocks(own, team));
    const double steps = waves * ceil((double)own->steps / (double)(parts * team));
    const double busy_share = blocks / (waves * device->compute_units);
    const double times[] = {
        steps * own->product_microseconds * (1 + FULL_DEVICE_SLOWDOWN(device) * busy_share),
        steps * own->intake_microseconds,
        own->l2_microseconds * (team * own->pair == 1 ? UNCLUSTERED_TRAFFIC(device) : 1) *
            (1 + LATER_WAVE_TRAFFIC(device) * (1 - 1 / waves)),
        own->memory_microseconds * (1 + IDLE_READING(device) * (1 - busy_share)),
    };
    const kiln_conv_problem *problem = kiln_conv_problem_of(own->request);
    const bool merges = parts > 1 || problem->accumulates || !problem->dw.is_packed;
    return kiln_overlap(8, times, sizeof times / sizeof *times) +
           start_microseconds(own, parts * team, merges) +
           waves * (own->block_microseconds + team_microseconds(own, team)) +
           (merges ? merge_microseconds(own, parts) : 0);
}

/* No split's estimate is below this: it has every unit equally busy, and no merge. */
static double least_estimate(const model *own) {
    const kiln_device_info *device = own->request->device;
    const double steps = (double)own->tiles * (double)own->steps / device->compute_units;
    const double times[] = {
        steps * own->product_microseconds * (1 + FULL_DEVICE_SLOWDOWN(device)),
        steps * own->intake_microseconds,
        own->l2_microseconds * (own->pair == 1 ? UNCLUSTERED_TRAFFIC(device) : 1),
        own->memory_microseconds,
    };
    return kiln_overlap(8, times, sizeof times / sizeof *times) +
           start_microseconds(own, 1, false) + own->block_microseconds;
}

/* A team of more than two blocks pays only if it is the whole split. Blocks of different phases
 * cannot add their tiles. */
static bool forms_teams(const model *own, int64_t blocks, int64_t team) {
    if (own->phases > 1) {
        return team == 1 && blocks % own->phases == 0;
    }
    return team * own->pair <= MOST_CLUSTER_BLOCKS &&
           (team == blocks || (team <= 2 && blocks % team == 0));
}

/* The same split always gets the same team, whoever chose it. The largest needs the least
 * workspace. */
static void consider(const model *own, int64_t blocks, kiln_conv_hopper_split *best) {
    bool is_largest = true;
    for (int64_t team = KILN_CONV_HOPPER_MOST_TEAM; team >= 1; team /= 2) {
        if (forms_teams(own, blocks, team) && (is_largest || blocks / team <= own->most_parts)) {
            const double microseconds = estimate(own, blocks / team, team);
            if (microseconds < best->microseconds) {
                *best = (kiln_conv_hopper_split){blocks, team, microseconds};
            }
            is_largest = false;
        }
    }
}

/* The split beyond which the merge loses more than the products gain. */
static double useful_split(const model *own) {
    const double part_microseconds = merge_microseconds(own, 1) - merge_microseconds(own, 0);
    const double step_microseconds = fmax(own->product_microseconds, own->intake_microseconds);
    return fmin(sqrt((double)own->steps * step_microseconds / part_microseconds) + 1,
                (double)own->steps);
}

/* Tries the splits that fill one wave of blocks, or a few where the tiles are too many to fill one
 * well. Then those that need no merge, unless their products alone take too long. */
static void search(const model *own, kiln_conv_hopper_split *best) {
    const double useful = useful_split(own);
    for (int64_t team = 1; team <= 2; team++) {
        const double wave = (double)resident_blocks(own, team) / (double)own->tiles;
        for (int waves = 1; waves <= (wave < GOOD_WAVE_SPLIT && team == 1 ? MOST_WAVES : 1);
             waves++) {
            const int64_t parts = (int64_t)(fmin(waves * wave, useful) / (double)team);
            const int64_t blocks =
                kiln_min(parts, own->most_parts) * team / own->phases * own->phases;
            if (blocks > 2 && blocks != best->blocks) {
                consider(own, blocks, best);
            }
        }
    }
    for (int64_t blocks = MOST_CLUSTER_BLOCKS / own->pair; blocks >= 1; blocks /= 2) {
        const bool fits = blocks <= 2 || own->tiles * blocks <= resident_blocks(own, blocks);
        if (fits && blocks <= own->steps && (own->phases == 1 || blocks <= own->most_parts) &&
            (double)own->steps * own->product_microseconds < (double)blocks * best->microseconds) {
            consider(own, blocks, best);
        }
    }
}

kiln_conv_hopper_split kiln_conv_hopper_choose_split(const kiln_request *request,
                                                     const kiln_conv_hopper_tuning *tuning,
                                                     const kiln_conv_hopper_cut *cut,
                                                     kiln_grid tiles) {
    const model own = make_model(request, tuning, cut, tiles);
    kiln_conv_hopper_split best = {.microseconds = INFINITY};
    if (least_estimate(&own) >= request->time_to_beat) {
        return best;
    }
    if (request->split != 0) {
        consider(&own, request->split, &best);
    } else {
        search(&own, &best);
        if (best.blocks == 0) {
            consider(&own, own.phases, &best);
        }
    }
    return best;
}
