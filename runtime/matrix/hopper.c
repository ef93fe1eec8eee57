#include "matrix/hopper.h"

#include "core/costs.h"
#include "platform/platform.h"

enum { ELEMENT_BYTES = 2, MOST_COPY_BYTES = 16, PANEL = KILN_MATRIX_PANEL };
enum { MOST_UNIT_BLOCKS = 6 };

/* Cycles of one compute unit. A panel's copies depend on their width, and those of single elements
 * on the cache lines that a wave touches at once. */
KILN_COEFFICIENT(PANEL_CYCLES, 212);
KILN_COEFFICIENT(PIECE_CYCLES, 632); /* over the bytes of a copy */
KILN_COEFFICIENT(SINGLE_CYCLES, 505);
KILN_COEFFICIENT(LINE_CYCLES, 13.6);
KILN_COEFFICIENT(SPLIT_SECTORS_SLOWDOWN, 1.5);
KILN_COEFFICIENT(EMPTY_SHARE, 0.944); /* of all that, which places past the end still cost */
KILN_COEFFICIENT(PRODUCT_CYCLES, 18.4);
KILN_COEFFICIENT(BLOCK_CYCLES, 746);
KILN_COEFFICIENT(RUN_STORE_CYCLES, 283); /* of a panel of sums */
KILN_COEFFICIENT(SINGLE_STORE_CYCLES, 609);
KILN_COEFFICIENT(MEETING_CYCLES, 1720);

/* What one block waits for. */
KILN_COEFFICIENT(STAGE_LATENCY_CYCLES, 50.2);
KILN_COEFFICIENT(COPY_LATENCY_CYCLES, 720); /* over the stages in flight */
KILN_COEFFICIENT(SINGLE_LATENCY_CYCLES, 477);
KILN_COEFFICIENT(BLOCK_LATENCY_CYCLES, 4030); /* hidden for the first blocks */
KILN_COEFFICIENT(MEETING_LATENCY_CYCLES, 385);
KILN_COEFFICIENT(MEMBER_LATENCY_CYCLES, 53.5);
KILN_COEFFICIENT(LONE_SHARE, 0.631); /* of its own work */

/* Bytes in a microsecond that the L2 supplies for each unit, and what they count for in rows that
 * start off a vector. */
KILN_COEFFICIENT(L2_RATE_PER_UNIT, 125000);
KILN_COEFFICIENT(STRADDLING_TRAFFIC, 2.7);

KILN_COEFFICIENT(LARGE_TEAM_UNITS, 0.921); /* the share that clusters of over two can use */
KILN_COEFFICIENT(START_MICROSECONDS, 1.31);
KILN_COEFFICIENT(READING_SLOWDOWN, 1.01);
KILN_COEFFICIENT(WRITING_SLOWDOWN, 1.84);
KILN_COEFFICIENT(SINGLE_WRITING_SLOWDOWN, 0.808); /* more */

static int32_t copy_bytes(const kiln_matrix_hopper_side *side, uintptr_t alignment) {
    return (int32_t)kiln_common_vector(side->vector * ELEMENT_BYTES | (int64_t)alignment);
}

int32_t kiln_matrix_copy_bytes(const kiln_request *request, int operand,
                               const kiln_matrix_hopper_side *side) {
    const int64_t alignment = kiln_min(kiln_operand_alignment(request, operand), MOST_COPY_BYTES);
    return copy_bytes(side, (uintptr_t)alignment);
}

bool kiln_matrix_count_tiles(const kiln_request *request, const kiln_matrix_tuning *tile,
                             kiln_matrix_hopper_work *work) {
    work->tiles = work->groups * kiln_ceil_div(work->image.places, tile->image.places) *
                  kiln_ceil_div(work->plain.places, tile->plain.places);
    return work->tiles <= KILN_MAX_GRID_X ||
           kiln_refuse(request, "it would need more blocks than a grid has");
}

/* One block of an instance. */
typedef struct model {
    double panel_cycles, stage_latency, store_cycles;
    double sum_panels;
    double panel_traffic; /* bytes from the L2 */
} model;

static void add_operand(const kiln_request *request, int operand,
                        const kiln_matrix_hopper_side *side, int32_t tile_places, model *own) {
    const kiln_device_info *device = request->device;
    const int32_t bytes = kiln_matrix_copy_bytes(request, operand, side);
    const double filled = (double)side->places / (double)kiln_round_up(side->places, tile_places);
    const double lines = (double)kiln_clamp(side->step, 1, 32);
    const double cycles = bytes > ELEMENT_BYTES
                              ? PANEL_CYCLES(device) + PIECE_CYCLES(device) / bytes
                              : SINGLE_CYCLES(device) + lines * LINE_CYCLES(device);
    own->panel_cycles += cycles * (side->splits_sectors ? SPLIT_SECTORS_SLOWDOWN(device) : 1) *
                         tile_places / PANEL * (filled + (1 - filled) * EMPTY_SHARE(device));
    own->panel_traffic += filled * tile_places * PANEL * ELEMENT_BYTES *
                          (bytes < MOST_COPY_BYTES ? STRADDLING_TRAFFIC(device) : 1);
    own->stage_latency += bytes > ELEMENT_BYTES ? 0 : SINGLE_LATENCY_CYCLES(device);
}

static model make_model(const kiln_request *request, const kiln_matrix_hopper_tuning *tuning,
                        const kiln_matrix_hopper_work *work) {
    const kiln_device_info *device = request->device;
    const double sum_panels =
        (double)tuning->tile.image.places * tuning->tile.plain.places / (PANEL * PANEL);
    model own = {
        .panel_cycles = sum_panels * PRODUCT_CYCLES(device),
        .stage_latency =
            STAGE_LATENCY_CYCLES(device) + COPY_LATENCY_CYCLES(device) / (tuning->stages - 1),
        .store_cycles =
            sum_panels * (work->has_runs ? RUN_STORE_CYCLES(device) : SINGLE_STORE_CYCLES(device)),
        .sum_panels = sum_panels,
    };
    add_operand(request, 0, &work->image, tuning->tile.image.places, &own);
    add_operand(request, 1, &work->plain, tuning->tile.plain.places, &own);
    return own;
}

/* The longest of the busiest unit's work, and of its blocks one after another. */
static double count_cycles(const kiln_device_info *device, const kiln_instance *instance,
                           const kiln_matrix_hopper_work *work, const model *own, int team) {
    const kiln_matrix_hopper_tuning *tuning = instance->tuning;
    const int64_t most_panels = kiln_ceil_div(work->most_depth, (int64_t)PANEL * team);
    const double panels = ceil(work->depth / (PANEL * team));
    const double units = device->compute_units * (team > 2 ? LARGE_TEAM_UNITS(device) : 1);
    const double unit_blocks = ceil((double)work->tiles * team / units);
    const double rounds = ceil(unit_blocks / instance->kernels[0].blocks_per_unit);
    const double leaving =
        own->store_cycles / team + (team > 1 ? own->sum_panels * MEETING_CYCLES(device) : 0);
    const double meeting =
        team > 1 ? MEETING_LATENCY_CYCLES(device) + team * MEMBER_LATENCY_CYCLES(device) : 0;
    const double stages = (double)kiln_ceil_div(most_panels, tuning->stage_panels);
    const double longest = meeting + stages * own->stage_latency +
                           LONE_SHARE(device) * ((double)most_panels * own->panel_cycles + leaving);
    const double later = meeting + BLOCK_LATENCY_CYCLES(device) +
                         ceil(panels / tuning->stage_panels) * own->stage_latency +
                         LONE_SHARE(device) * (panels * own->panel_cycles + leaving);
    const double traffic = (double)work->tiles * work->depth / PANEL * own->panel_traffic /
                           (L2_RATE_PER_UNIT(device) * device->compute_units);
    return KILN_OVERLAP(2,
                        unit_blocks * (panels * own->panel_cycles + leaving) +
                            (unit_blocks - 1) * BLOCK_CYCLES(device),
                        longest + (rounds - 1) * later, traffic * device->clock_megahertz);
}

static double microseconds(const kiln_device_info *device, double cycles, double bytes) {
    return START_MICROSECONDS(device) + KILN_OVERLAP(2, cycles / device->clock_megahertz,
                                                     kiln_memory_microseconds(device, bytes));
}

/* Unless it is asked for, a cluster is tried only where each block has a panel, and there are units
 * to fill. */
static bool tries_team(const kiln_request *request, const kiln_matrix_hopper_work *work, int team) {
    if (request->split != 0) {
        return team == request->split;
    }
    return team == 1 ||
           ((int64_t)(team - 1) * PANEL < work->most_depth &&
            work->tiles * team <= MOST_UNIT_BLOCKS * (int64_t)request->device->compute_units);
}

bool kiln_matrix_hopper_is_beaten(const kiln_request *request, double flops, double read_bytes,
                                  double written_bytes) {
    const kiln_device_info *device = request->device;
    const double unit_panels = flops / (2.0 * PANEL * PANEL * PANEL * device->compute_units);
    const double bytes =
        read_bytes * READING_SLOWDOWN(device) + written_bytes * WRITING_SLOWDOWN(device);
    return microseconds(device, unit_panels * PRODUCT_CYCLES(device), bytes) >=
           request->time_to_beat;
}

bool kiln_matrix_hopper_schedule(const kiln_request *request, kiln_schedule *schedule,
                                 kiln_matrix_hopper_work *work) {
    const kiln_device_info *device = request->device;
    const kiln_matrix_hopper_tuning *tuning = schedule->instance->tuning;
    if (!kiln_matrix_count_tiles(request, &tuning->tile, work)) {
        return false;
    }
    const model own = make_model(request, tuning, work);
    double least = INFINITY;
    for (int team = 1; team <= KILN_MATRIX_MOST_TEAM; team *= 2) {
        const double cycles = tries_team(request, work, team)
                                  ? count_cycles(device, schedule->instance, work, &own, team)
                                  : INFINITY;
        if (cycles < least) {
            least = cycles;
            schedule->split = work->team = team;
        }
    }
    const double bytes =
        work->read_bytes * READING_SLOWDOWN(device) +
        work->written_bytes *
            (WRITING_SLOWDOWN(device) + (work->has_runs ? 0 : SINGLE_WRITING_SLOWDOWN(device)));
    schedule->microseconds = microseconds(device, least, bytes);
    return least != INFINITY || kiln_refuse(request, "it splits 1, 2, 4 or 8 ways");
}

static kiln_matrix_hopper_operand bind_operand(const kiln_matrix_hopper_side *side,
                                               const char *data, int64_t blocks) {
    return (kiln_matrix_hopper_operand){
        .data = data,
        .copy_bytes = copy_bytes(side, (uintptr_t)data),
        .ahead = kiln_share_prefetch(data, side->span * ELEMENT_BYTES, blocks),
    };
}

kiln_matrix_hopper_args kiln_matrix_hopper_bind(const kiln_matrix_hopper_work *work,
                                                const char *image, const char *plain) {
    return (kiln_matrix_hopper_args){
        .image = bind_operand(&work->image, image, work->tiles * work->team),
        .plain = bind_operand(&work->plain, plain, work->tiles * work->team),
        .split_shift = __builtin_ctz((unsigned)work->team),
    };
}

kiln_status kiln_matrix_hopper_launch(const kiln_schedule *schedule,
                                      const kiln_matrix_hopper_work *work, const void *args,
                                      kiln_stream stream) {
    return kiln_platform_launch_early(&schedule->instance->kernels[0],
                                      (kiln_grid){.x = work->tiles, .y = work->team},
                                      (kiln_grid){.x = 1, .y = work->team}, args, stream);
}
