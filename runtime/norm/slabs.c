/* Group norm. The search tries a few widths of slab, and for each a few sizes of team. */
#include "norm/slabs.h"

#include "core/arithmetic.h"

#include <inttypes.h>

typedef struct state {
    kiln_norm_slab_args args;
    kiln_norm_passes passes;
    int32_t result_positions; /* of a block in a second pass */
} state;

typedef struct search {
    kiln_norm_slab_job job;
    kiln_norm_cut best;
    double microseconds;
} search;

static int64_t slab_groups(const kiln_norm_slab_job *job, const kiln_norm_cut *cut) {
    return cut->slab_channels / job->group_channels;
}

static int64_t most_channels(const kiln_norm_slab_job *job) {
    return kiln_min(job->kernel->threads, KILN_NORM_MOST_CHANNELS);
}

/* Of shared memory, in which the threads' sums meet. */
static int64_t sum_planes(const kiln_norm_slab_job *job) {
    return kiln_ceil_div(job->own_channels, 2);
}

/* A crew has lanes for its group's channels, or for its parts. */
static int32_t crew_bits(const kiln_norm_slab_job *job, const kiln_norm_cut *cut) {
    const int64_t channels = kiln_min(job->group_channels, cut->block_channels);
    const int64_t parts = cut->scope == KILN_NORM_MERGED ? 1 : cut->pieces * cut->ranges;
    return kiln_norm_lane_bits(job->request->device, job->kernel->threads, slab_groups(job, cut),
                               kiln_max(kiln_max(channels, parts), KILN_NORM_LEAST_CREW));
}

static int64_t ring_offset(const kiln_norm_slab_job *job, const kiln_norm_cut *cut) {
    const int64_t members = cut->scope == KILN_NORM_ON_CHIP ? cut->pieces * cut->ranges : 0;
    const int64_t part_bytes = members * slab_groups(job, cut) * KILN_NORM_PART_BYTES;
    return kiln_round_up(job->tuning->fixed_shared_bytes + part_bytes, KILN_NORM_RING_ALIGNMENT);
}

static void consider(search *own, const kiln_norm_cut *cut) {
    const kiln_request *request = own->job.request;
    const size_t workspace =
        kiln_norm_workspace_bytes(kiln_norm_problem_of(request), cut->scope,
                                  cut->pieces * cut->ranges, own->job.samples * cut->ranges);
    if (workspace > request->workspace_limit) {
        return;
    }
    const double microseconds = kiln_norm_cut_microseconds(&own->job, cut);
    if (microseconds < own->microseconds) {
        own->best = *cut;
        own->microseconds = microseconds;
    }
}

/* Two passes keep nothing, so they need only the slots that are on their way. */
static int64_t count_slots(const kiln_norm_slab_job *job, const kiln_norm_cut *cut, int64_t room) {
    const int64_t ahead = job->tuning->ahead;
    const int64_t fitting = ahead > 0 ? kiln_min(room / job->slot_bytes, cut->steps) : 0;
    return cut->scope == KILN_NORM_ON_CHIP ? fitting : kiln_min(fitting, ahead);
}

/* The most shared memory with which so many blocks fit on a unit. */
static int64_t shared_bytes_for(const kiln_norm_slab_job *job, int64_t blocks) {
    const kiln_device_info *device = job->request->device;
    const int64_t reserved = device->shared_bytes_per_unit % device->shared_bytes_per_block;
    return kiln_min((device->shared_bytes_per_unit / blocks - reserved) / KILN_NORM_RING_ALIGNMENT *
                        KILN_NORM_RING_ALIGNMENT,
                    job->kernel->shared_bytes);
}

/* With fewer blocks on a unit, each holds more of its steps. And where a few on each are all that
 * the grid has, leaving no room for more spreads them evenly. */
static void try_rings(search *own, kiln_norm_cut cut) {
    const kiln_norm_slab_job *job = &own->job;
    const bool has_ring = job->tuning->ahead > 0;
    cut.blocks_per_unit = job->kernel->blocks_per_unit;
    while (has_ring && cut.blocks_per_unit > 1 &&
           kiln_norm_cut_resident_blocks(job, &cut, cut.blocks_per_unit - 1) >=
               kiln_norm_cut_blocks(job, &cut)) {
        cut.blocks_per_unit--;
    }
    for (; cut.blocks_per_unit > 0; cut.blocks_per_unit--) {
        const int64_t room = shared_bytes_for(job, cut.blocks_per_unit) - ring_offset(job, &cut);
        cut.slots = count_slots(job, &cut, room);
        if (room >= sum_planes(job) * job->kernel->threads * 16 &&
            (!has_ring || cut.slots >= job->tuning->ahead || cut.slots == cut.steps)) {
            consider(own, &cut);
            if (!has_ring || cut.slots == cut.steps || cut.scope != KILN_NORM_ON_CHIP) {
                return;
            }
        }
    }
}

/* Along positions, lanes take whole sectors, and whole lines if there are enough of them. */
static int64_t choose_lanes(const kiln_norm_slab_job *job, const kiln_norm_cut *cut) {
    const int64_t fitting = job->kernel->threads / (cut->block_channels / job->own_channels);
    const int64_t unit = job->has_channels_fastest || fitting < 2 ? 1 : fitting < 24 ? 2 : 8;
    return kiln_min(fitting / unit * unit, cut->block_positions / job->access_positions);
}

/* Cuts the positions into about `ranges`, and says whether a thread can take its steps. */
static bool cut_positions(const kiln_norm_slab_job *job, kiln_norm_cut *cut, int64_t ranges) {
    const int64_t even =
        kiln_round_up(kiln_ceil_div(job->positions, ranges), job->access_positions);
    const int64_t aligned = kiln_round_up(even, job->has_channels_fastest ? 1 : 64);
    cut->block_positions =
        ranges > 1 && aligned <= even + even / 32 && aligned * (ranges - 1) < job->positions
            ? aligned
            : even;
    cut->ranges = kiln_ceil_div(job->positions, cut->block_positions);
    cut->lanes = choose_lanes(job, cut);
    cut->steps = kiln_ceil_div(cut->block_positions, cut->lanes * job->step_positions);
    return cut->steps <= KILN_NORM_MOST_STEPS &&
           cut->slabs * cut->pieces <= KILN_MAX_GRID_X / cut->ranges;
}

static void try_ranges(search *own, kiln_norm_cut cut, int64_t ranges, bool is_on_chip) {
    const kiln_norm_slab_job *job = &own->job;
    const int32_t split = job->request->split;
    if (!cut_positions(job, &cut, ranges) || (split != 0 && cut.pieces * cut.ranges != split)) {
        return;
    }
    const int64_t members = cut.pieces * cut.ranges;
    const int64_t parts = members * slab_groups(job, &cut);
    if (is_on_chip && cut.ranges == ranges && parts <= KILN_NORM_MOST_PARTS) {
        cut.scope = KILN_NORM_ON_CHIP;
        try_rings(own, cut);
    } else if (!is_on_chip && members > 1) {
        cut.scope = KILN_NORM_TWO_PASSES;
        if (members <= (int64_t)(2 * KILN_NORM_PART_BATCH) << crew_bits(job, &cut)) {
            try_rings(own, cut);
        }
        if (parts > KILN_NORM_MOST_PARTS || members > job->request->device->wave_size) {
            cut.scope = KILN_NORM_MERGED;
            try_rings(own, cut);
        }
    }
}

/* Teams for two passes fill the device a whole number of times. */
static void try_passes(search *own, kiln_norm_cut cut) {
    const kiln_norm_slab_job *job = &own->job;
    const int64_t units = job->request->device->compute_units;
    const int64_t resident = units * job->kernel->blocks_per_unit;
    const int64_t blocks = job->samples * cut.slabs * cut.pieces;
    cut.block_positions = job->positions;
    const int64_t least = kiln_ceil_div(
        job->positions, choose_lanes(job, &cut) * job->step_positions * (KILN_NORM_MOST_STEPS - 4));
    const int64_t fills = kiln_ceil_div(blocks * least, resident);
    for (int64_t per_unit = 1; per_unit < kiln_min(job->kernel->blocks_per_unit, 3); per_unit++) {
        if (blocks * least <= per_unit * units) {
            try_ranges(own, cut, per_unit * units / blocks, false);
        }
    }
    for (int64_t times = 1; times <= 4; times *= 2) {
        try_ranges(own, cut, kiln_max(times * fills * resident / blocks, least), false);
    }
}

/* `width` channels to a block: some groups, or a piece of one. */
static void try_width(search *own, int64_t width) {
    static const int cluster_ranges[] = {1, 2, 3, 4, 6, 8, 12, 16};
    const kiln_norm_slab_job *job = &own->job;
    const int64_t most_members = kiln_platform_most_cluster_blocks(job->request->device);
    const int32_t split = job->request->split;
    kiln_norm_cut cut = {.slab_channels = kiln_max(width, job->group_channels),
                         .block_channels = width};
    cut.slabs = kiln_ceil_div(job->channels, cut.slab_channels);
    cut.pieces = kiln_ceil_div(cut.slab_channels, width);
    if (split != 0) {
        try_ranges(own, cut, kiln_max(split / cut.pieces, 1), split <= most_members);
        return;
    }
    for (size_t index = 0; index < sizeof cluster_ranges / sizeof *cluster_ranges; index++) {
        const bool has_steps =
            index == 0 || job->positions * width >= (int64_t)cluster_ranges[index] *
                                                        job->kernel->threads * job->tuning->vector;
        if (has_steps && cut.pieces * cluster_ranges[index] <= most_members) {
            try_ranges(own, cut, cluster_ranges[index], true);
        }
    }
    try_passes(own, cut);
}

/* Blocks that each take some of one group's channels. */
static void try_pieces(search *own) {
    enum {
        FULL_LINE_CHANNELS = 32
    }; /* with more, a block's lanes along positions miss parts of lines */
    const kiln_norm_slab_job *job = &own->job;
    const int64_t group = job->group_channels;
    const int64_t widest = job->has_channels_fastest ? most_channels(job) : FULL_LINE_CHANNELS;
    if (group > widest / 2) {
        const int64_t pieces = kiln_max(kiln_ceil_div(group, widest), 2);
        try_width(own, kiln_round_up(kiln_ceil_div(group, pieces), job->own_channels));
    }
    if (!job->has_channels_fastest) {
        try_width(own, 1);
    }
    if (!job->has_channels_fastest && group > (int64_t)KILN_MOST_CLUSTER_BLOCKS * widest) {
        try_width(own,
                  kiln_min(kiln_ceil_div(group, KILN_MOST_CLUSTER_BLOCKS), most_channels(job)));
    }
}

static void try_widths(search *own) {
    const kiln_norm_slab_job *job = &own->job;
    const int64_t group = job->group_channels;
    const int64_t unit =
        kiln_max(group / kiln_gcd(group, job->own_channels) * job->own_channels, 1);
    const int64_t most_groups = job->kernel->threads / KILN_NORM_LEAST_CREW;
    const int64_t widest =
        kiln_min(kiln_min(most_channels(job), most_groups * group), job->channels) / unit * unit;
    const int64_t narrowest = !job->has_channels_fastest ? 1 : 32 / job->x_bytes;
    for (int64_t width = unit; width < 2 * widest; width *= 2) {
        if (width >= kiln_min(narrowest, widest)) {
            /* The slabs are evened out, so that the last is not much narrower. */
            const int64_t slabs = kiln_ceil_div(job->channels, kiln_min(width, widest));
            try_width(own, kiln_round_up(kiln_ceil_div(job->channels, slabs), unit));
        }
    }
    if (unit == group && group > 1) {
        try_pieces(own);
    }
}

static kiln_norm_slab_job describe_job(const kiln_request *request, const kiln_instance *instance) {
    const kiln_norm_problem *problem = kiln_norm_problem_of(request);
    const kiln_norm_axis *axes = problem->simple;
    const kiln_norm_tuning *tuning = instance->tuning;
    const double elements = (double)(problem->axes.groups * problem->axes.values);
    kiln_norm_slab_job job = {
        .request = request,
        .tuning = tuning,
        .kernel = &instance->kernels[0],
        .samples = axes[KILN_NORM_BATCH].length,
        .positions = axes[KILN_NORM_OUTER].length,
        .channels = problem->axes.parameters,
        .group_channels = axes[KILN_NORM_INNER].length,
        .channel_axis = axes[axes[KILN_NORM_INNER].length > 1 ? KILN_NORM_INNER : KILN_NORM_GROUP],
        .has_channels_fastest = tuning->walk == KILN_NORM_COLUMNS,
        .has_costly_activation = kiln_norm_has_costly_activation(problem),
        .own_channels = tuning->walk == KILN_NORM_COLUMNS ? tuning->vector : 1,
        .access_positions = tuning->walk == KILN_NORM_RUNS ? tuning->vector : 1,
        .step_positions = tuning->walk == KILN_NORM_COLUMNS ? 1 : tuning->vector,
        .x_bytes = kiln_norm_element_bytes(problem, KILN_NORM_X),
        .bytes = elements * (double)kiln_norm_bytes_of_first(problem, KILN_NORM_DATA),
        .loaded_bytes = elements * (double)kiln_norm_bytes_of_first(problem, KILN_NORM_LOADED),
        .slot_bytes = kiln_norm_slot_bytes(problem, tuning, instance->kernels[0].threads),
    };
    job.channel_axis.length = job.channels;
    if (tuning->walk == KILN_NORM_GATHER) {
        job.has_channels_fastest =
            job.channels > 1 &&
            (job.positions == 1 ||
             job.channel_axis.strides[KILN_NORM_X] < axes[KILN_NORM_OUTER].strides[KILN_NORM_X]);
    }
    /* Each element that is alone in its sector brings all 32 bytes, in each sweep. */
    const kiln_norm_axis *fast =
        job.has_channels_fastest ? &job.channel_axis : &axes[KILN_NORM_OUTER];
    for (int operand = 0; operand < KILN_NORM_DATA; operand++) {
        const int64_t bytes = kiln_norm_element_bytes(problem, operand);
        job.scattered_bytes +=
            2 * elements * (double)kiln_clamp((fast->strides[operand] - 1) * bytes, 0, 32);
    }
    return job;
}

static bool can_walk(const kiln_norm_slab_job *job) {
    const kiln_request *request = job->request;
    const kiln_norm_problem *problem = kiln_norm_problem_of(request);
    const kiln_norm_axis *outer = &problem->simple[KILN_NORM_OUTER];
    if (kiln_max(kiln_max(job->channels, job->positions), job->samples) > INT32_MAX / 2) {
        return kiln_refuse(request, "it takes at most 2^30 samples, channels or positions");
    }
    for (int operand = 0; operand < KILN_NORM_DATA; operand++) {
        const int64_t farthest =
            UINT32_MAX / kiln_max(kiln_norm_element_bytes(problem, operand), 1);
        if (job->channel_axis.strides[operand] > farthest ||
            outer->strides[operand] > farthest / job->kernel->threads / job->access_positions) {
            return kiln_refuse(request, "%s's channels or positions are too far apart",
                               problem->common.operands[operand].name);
        }
    }
    return job->tuning->walk == KILN_NORM_GATHER ||
           (kiln_norm_runs_in_vectors(request, job->tuning,
                                      job->has_channels_fastest ? &job->channel_axis : outer,
                                      job->has_channels_fastest ? "channels" : "positions") &&
            kiln_norm_keeps_vectors(request, job->tuning,
                                    job->has_channels_fastest ? outer : &job->channel_axis) &&
            kiln_norm_keeps_vectors(request, job->tuning, &problem->simple[KILN_NORM_BATCH]));
}

static kiln_norm_slab_args make_args(const kiln_norm_slab_job *job, const kiln_norm_cut *cut,
                                     const kiln_schedule *schedule) {
    const kiln_norm_problem *problem = kiln_norm_problem_of(job->request);
    const bool reloads = cut->scope == KILN_NORM_ON_CHIP && cut->slots < cut->steps;
    kiln_norm_slab_args args = {
        .operands = kiln_norm_operands_of(problem, schedule),
        .team.size = kiln_make_divisor(cut->pieces * cut->ranges),
        .team.first_blocks =
            (uint32_t)kiln_norm_cut_resident_blocks(job, cut, cut->blocks_per_unit),
        .samples = (uint32_t)job->samples,
        .positions = (int32_t)job->positions,
        .channels = (int32_t)job->channels,
        .groups = (int32_t)(job->channels / job->group_channels),
        .ranges = (int32_t)cut->ranges,
        .slab_channels = (int32_t)cut->slab_channels,
        .block_channels = (int32_t)cut->block_channels,
        .block_positions = (int32_t)cut->block_positions,
        .group_channels = kiln_make_divisor(job->group_channels),
        .pieces = kiln_make_divisor(cut->pieces),
        .columns = kiln_make_divisor(cut->block_channels / job->own_channels),
        .lanes = kiln_make_divisor(cut->lanes),
        .fold_bits = kiln_norm_lane_bits(job->request->device, job->kernel->threads,
                                         sum_planes(job) * cut->block_channels / job->own_channels,
                                         cut->lanes / 4),
        .crew_bits = crew_bits(job, cut),
        .has_channels_fastest = job->has_channels_fastest,
        .slots = (int32_t)cut->slots,
        .final_steps = reloads ? (int32_t)cut->slots : 0,
        .ring_offset = (int32_t)ring_offset(job, cut),
    };
    args.operands.streams_results = reloads || problem->settings.is_backward;
    for (int operand = 0; operand < KILN_NORM_DATA; operand++) {
        const int64_t bytes = kiln_norm_element_bytes(problem, operand);
        args.sample_bytes[operand] = problem->simple[KILN_NORM_BATCH].strides[operand] * bytes;
        args.channel_bytes[operand] = (uint32_t)(job->channel_axis.strides[operand] * bytes);
        args.position_bytes[operand] =
            (uint32_t)(problem->simple[KILN_NORM_OUTER].strides[operand] * bytes);
        args.operands.spacings[operand] =
            (uint32_t)(args.position_bytes[operand] * cut->lanes * job->access_positions);
    }
    return args;
}

/* A second pass has no sums to add up, so it can afford small blocks, which keep the device's
 * accesses close together and end together. */
static int64_t choose_result_positions(const kiln_norm_slab_job *job, const kiln_norm_cut *cut) {
    enum { STEPS = 12 };
    const int64_t positions = STEPS * cut->lanes * job->step_positions;
    const int64_t blocks = cut->slabs * cut->pieces * kiln_ceil_div(job->positions, positions);
    const bool is_worthwhile = cut->steps > 4 * STEPS && blocks <= KILN_MAX_GRID_X;
    return is_worthwhile ? positions : cut->block_positions;
}

static bool schedule_slabs(const kiln_request *request, kiln_schedule *schedule) {
    if (!kiln_norm_suits(request, schedule->instance->tuning)) {
        return false;
    }
    search found = {.job = describe_job(request, schedule->instance), .microseconds = INFINITY};
    const kiln_norm_slab_job *job = &found.job;
    const kiln_norm_cut *cut = &found.best;
    if (!can_walk(job)) {
        return false;
    }
    if (kiln_norm_least_microseconds(job) >= request->time_to_beat) {
        return kiln_concede(schedule);
    }
    try_widths(&found);
    if (cut->ranges == 0) {
        return kiln_refuse(request,
                           "it has no way to cut groups of %" PRId64 " channels by %" PRId64
                           " positions, with this split and this much workspace",
                           job->group_channels, job->positions);
    }
    state *own = KILN_STATE(state, schedule);
    own->args = make_args(job, cut, schedule);
    own->result_positions = (int32_t)choose_result_positions(job, cut);
    own->passes = (kiln_norm_passes){
        .scope = cut->scope,
        .members = cut->pieces * cut->ranges,
        .table_rows = job->samples * cut->ranges,
        .has_early_tables = kiln_norm_publishes_tables(job, cut),
        .kernel = *job->kernel,
        .grid = kiln_norm_grid(cut->slabs * cut->pieces * cut->ranges, job->samples),
    };
    own->passes.kernel.shared_bytes =
        own->args.ring_offset + (int32_t)kiln_max(cut->slots * job->slot_bytes,
                                                  sum_planes(job) * job->kernel->threads * 16);
    if (job->tuning->ahead > 0 && cut->blocks_per_unit < job->kernel->blocks_per_unit) {
        const int64_t crowding =
            shared_bytes_for(job, cut->blocks_per_unit + 1) + KILN_NORM_RING_ALIGNMENT;
        own->passes.kernel.shared_bytes = (int32_t)kiln_clamp(
            crowding, own->passes.kernel.shared_bytes, job->kernel->shared_bytes);
    }
    kiln_norm_complete(request, schedule, &own->passes);
    kiln_norm_ask_alignment(request, schedule,
                            job->tuning->walk == KILN_NORM_GATHER ? 0 : KILN_NORM_DATA);
    schedule->microseconds = found.microseconds;
    return true;
}

static kiln_status launch_slabs(const kiln_schedule *schedule, const kiln_call *call) {
    const state *own = KILN_STATE(const state, schedule);
    kiln_norm_slab_args args = own->args;
    kiln_grid grid = own->passes.grid;
    KILN_TRY(kiln_norm_launch_first(&own->passes, &args, &args.operands, &args.team, call));
    args.block_positions = own->result_positions;
    args.ranges = (int32_t)kiln_ceil_div(args.positions, args.block_positions);
    args.team.size = kiln_make_divisor((int64_t)args.pieces.value * args.ranges);
    grid.x = grid.x / own->args.ranges * args.ranges;
    return kiln_norm_launch_rest(&own->passes, grid, &args, &args.team, call);
}

const kiln_algorithm kiln_norm_slabs = {.schedule = schedule_slabs, .launch = launch_slabs};
