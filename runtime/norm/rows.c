/* A norm whose groups are dense rows. A forward pass has a block for every few rows. A backward
 * pass has as many as the device holds, and they take rows in turn, so that the sums for dscale and
 * dbias stay in registers. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "norm/passes.h"

#include <inttypes.h>

static const double PREFETCH_MICROSECONDS = 1.4;
static const double PACE_SHARE = 0.89; /* of the peak bandwidth */
static const double CROWDED_PACE_SHARE = 0.855;
enum { PACED_CACHES = 3 };

/* Fitted on an H100 and an H200. A turn is a block's work on its rows, and its time is a unit's for
 * 128 threads. */
KILN_COEFFICIENT(START_MICROSECONDS, 0.8);
KILN_COEFFICIENT(STAGE_MICROSECONDS, 0.257); /* of filling one before the first turn */
KILN_COEFFICIENT(TURN_MICROSECONDS, 0.0535);
KILN_COEFFICIENT(ELEMENT_MICROSECONDS, 0.0113);
KILN_COEFFICIENT(BACKWARD_ELEMENT_MICROSECONDS, 0.00658);
KILN_COEFFICIENT(ACTIVATION_MICROSECONDS, 0.0168);
KILN_COEFFICIENT(FAST_MATHS_FACTOR, 0.4);
KILN_COEFFICIENT(LOOK_UP_MICROSECONDS, 0.0148);
KILN_COEFFICIENT(COLUMNS_MICROSECONDS, 0.3); /* of adding up a step's */
KILN_COEFFICIENT(GROUPS_FACTOR, 2.5);
KILN_COEFFICIENT(LONG_FACTOR, 1.18);
KILN_COEFFICIENT(FLEXIBLE_FACTOR, 2.5);
KILN_COEFFICIENT(GATHER_FACTOR, 3.77);
KILN_COEFFICIENT(ALONE_FACTOR, 2.36); /* a turn, when nothing hides its latency */
KILN_COEFFICIENT(TRIP_MICROSECONDS, 0.302);
KILN_COEFFICIENT(COPY_MICROSECONDS, 0.35);
KILN_COEFFICIENT(TEAM_MICROSECONDS, 1.52);
KILN_COEFFICIENT(MEMORY_FACTOR, 1);
KILN_COEFFICIENT(CROWDED_MEMORY_FACTOR, 1.07);
KILN_COEFFICIENT(CROWDED_MICROSECONDS, 1.44); /* see is_crowded() */
KILN_COEFFICIENT(BLOCK_MICROSECONDS, 0.163); /* the least from one of a unit's blocks to its next */
KILN_COEFFICIENT(RUN_COLUMNS, 14); /* in channels-last, runs this short take twice their time */

typedef struct state {
    kiln_norm_row_args args;
    kiln_norm_passes passes;
} state;

typedef struct job {
    const kiln_request *request;
    const kiln_norm_problem *problem;
    const kiln_norm_tuning *tuning;
    const kiln_kernel *kernel;
    int64_t rows, length;
    int64_t groups, positions;    /* rows of a sample, and columns of a channel; 1 in layer norm */
    kiln_norm_axis along, across; /* a row; from one to the next */
} job;

/* Makes `fast` go on through `slow`, if the data of every operand does. */
static bool join_axis(kiln_norm_axis *fast, const kiln_norm_axis *slow) {
    bool continues = true;
    if (fast->length == 1) {
        *fast = *slow;
        return true;
    }
    for (int operand = 0; operand < KILN_NORM_DATA && slow->length > 1; operand++) {
        continues &= slow->strides[operand] == fast->strides[operand] * fast->length;
    }
    fast->length *= slow->length;
    return continues;
}

/* A row is then a few vectors in each position. */
static bool find_channels_last_rows(job *own) {
    const kiln_norm_axis *axes = own->problem->simple;
    const kiln_norm_axis *outer = &axes[KILN_NORM_OUTER];
    for (int operand = 0; operand < KILN_NORM_DATA; operand++) {
        if (outer->strides[operand] > UINT32_MAX / 8 / own->kernel->threads) {
            return kiln_refuse(own->request, "its positions are too far apart");
        }
    }
    own->along = axes[KILN_NORM_INNER];
    return kiln_norm_runs_in_vectors(own->request, own->tuning, &own->along, "groups' channels") &&
           kiln_norm_keeps_vectors(own->request, own->tuning, outer) &&
           kiln_norm_keeps_vectors(own->request, own->tuning, &own->across) &&
           kiln_norm_keeps_vectors(own->request, own->tuning, &axes[KILN_NORM_BATCH]);
}

static bool find_rows(job *own) {
    const kiln_norm_axis *axes = own->problem->simple;
    own->along = axes[KILN_NORM_OUTER];
    own->across = axes[KILN_NORM_GROUP];
    own->positions = own->along.length;
    own->groups = own->across.length;
    if (own->rows > INT32_MAX) {
        return kiln_refuse(own->request, "it takes fewer than 2^31 rows");
    }
    if (own->tuning->takes_channels_last) {
        return find_channels_last_rows(own);
    }
    if (!join_axis(&own->along, &axes[KILN_NORM_INNER]) ||
        !join_axis(&own->across, &axes[KILN_NORM_BATCH])) {
        return kiln_refuse(own->request, "it needs packed channels-first data");
    }
    if (!own->problem->settings.is_layer_norm && own->length > INT32_MAX / 8) {
        return kiln_refuse(own->request, "it takes groups of fewer than 2^28 values");
    }
    if (own->tuning->walk != KILN_NORM_GATHER) {
        return kiln_norm_runs_in_vectors(own->request, own->tuning, &own->along, "rows") &&
               kiln_norm_keeps_vectors(own->request, own->tuning, &own->across);
    }
    const kiln_norm_tuning one_by_one = {.vector = 1};
    return own->length == 1 ||
           kiln_norm_runs_in_vectors(own->request, &one_by_one, &own->along, "rows");
}

/* One block's turns are then over sooner than a merge. */
static bool fits_one_block(const job *own, int64_t lanes) {
    return own->problem->settings.is_layer_norm && own->rows * lanes <= 2 * own->kernel->threads;
}

/* A forward pass's blocks are small, so that their ends leave small gaps, but not so small that
 * starting them is what takes the time. */
static int64_t count_threads(const job *own, int64_t lanes) {
    enum { LEAST_BLOCK_BYTES = 3072 };
    const int64_t row_bytes = own->length * kiln_norm_element_bytes(own->problem, KILN_NORM_X);
    if (own->problem->settings.is_backward) {
        const int64_t spread =
            own->rows * lanes /
            (fits_one_block(own, lanes) ? 1 : own->request->device->compute_units);
        return kiln_clamp(kiln_round_up(spread, kiln_max(lanes, 128)), lanes, own->kernel->threads);
    }
    return lanes > own->request->device->wave_size       ? lanes
           : 64 / lanes * row_bytes >= LEAST_BLOCK_BYTES ? 64
                                                         : 128;
}

/* A piece is whole lines of the cache, or else whole channels and vectors. */
static int64_t piece_unit(const job *own) {
    const int64_t vectors = own->positions / kiln_gcd(own->positions, own->tuning->vector);
    const int64_t unit = vectors * own->tuning->vector;
    return own->positions > 1 && unit > 0 ? unit : 64;
}

static bool cut_rows(const job *own, state *made) {
    const kiln_request *request = own->request;
    const int64_t thread_columns = kiln_max((int64_t)own->tuning->steps * own->tuning->vector, 1);
    const int64_t widest = own->kernel->threads * thread_columns;
    const int64_t unit = piece_unit(own);
    if (own->length > widest && unit > widest) {
        return kiln_refuse(request, "it cannot cut a row between channels of %" PRId64 " positions",
                           own->positions);
    }
    const int64_t least =
        own->length > widest ? kiln_ceil_div(own->length, widest / unit * unit) : 1;
    const int64_t members = kiln_max(least, request->split);
    if (members > (own->tuning->takes_teams ? KILN_MAX_GRID_X : 1)) {
        return kiln_refuse(request, "it cannot cut a row of %" PRId64 " into %" PRId64 " pieces",
                           own->length, members);
    }
    const int64_t even = kiln_round_up(kiln_ceil_div(own->length, members), unit);
    const int64_t piece = kiln_max(kiln_min(even, own->length), 1);
    const int64_t wave = request->device->wave_size;
    const int64_t needed = own->tuning->takes_channels_last
                               ? kiln_ceil_div(own->positions, own->tuning->steps) *
                                     (own->along.length / own->tuning->vector)
                               : kiln_ceil_div(piece, thread_columns);
    if (needed > own->kernel->threads) {
        return kiln_refuse(request, "a row of %" PRId64 " is too long for it", own->length);
    }
    int64_t lanes = kiln_round_up(needed, wave);
    made->passes.members = kiln_ceil_div(own->length, piece);
    while (made->passes.members == 1 && lanes <= wave && lanes >= 2 * needed) {
        lanes /= 2;
    }
    const int64_t threads = count_threads(own, lanes);
    made->args.piece_length = (int32_t)piece;
    made->args.lanes = kiln_make_divisor(lanes);
    made->args.block_rows = made->passes.members > 1 ? 1 : (int32_t)(threads / lanes);
    made->passes.kernel.threads = (int32_t)lanes * made->args.block_rows;
    made->args.fold_bits = kiln_norm_lane_bits(
        request->device, made->passes.kernel.threads,
        own->tuning->walk == KILN_NORM_GATHER ? piece : piece / 4, made->args.block_rows / 8);
    return true;
}

static kiln_norm_scope choose_scope(const job *own, int64_t members) {
    if (members <= kiln_platform_most_cluster_blocks(own->request->device)) {
        return KILN_NORM_ON_CHIP;
    }
    return members > KILN_NORM_MOST_ROW_PARTS ? KILN_NORM_MERGED : KILN_NORM_TWO_PASSES;
}

/* The stages of a backward pass, or the sums that take their place at its end. A forward pass has
 * a word for each thread. */
static int32_t shared_bytes(const job *own, int32_t threads) {
    const kiln_norm_tuning *tuning = own->tuning;
    const int64_t real_bytes = kiln_norm_element_bytes(own->problem, KILN_NORM_INV_STD);
    const int64_t stages = tuning->ahead > 0 ? tuning->ahead + 1 : 0;
    const int64_t step_bytes =
        kiln_max(stages * kiln_norm_slot_bytes(own->problem, tuning, own->kernel->threads),
                 real_bytes * own->kernel->threads * tuning->vector);
    return tuning->fixed_shared_bytes + (own->problem->settings.is_backward
                                             ? (int32_t)(step_bytes * tuning->steps)
                                             : 4 * threads);
}

static int64_t resident_teams(const job *own, const kiln_norm_passes *passes) {
    kiln_kernel kernel = passes->kernel;
    kernel.blocks_per_unit = own->kernel->blocks_per_unit * own->kernel->threads / kernel.threads;
    const int64_t blocks = kiln_resident_blocks(own->request->device, &kernel);
    return kiln_norm_resident_teams(own->request->device,
                                    blocks / own->request->device->compute_units, passes->scope,
                                    passes->members);
}

/* The rows of a backward pass's turn fill the device, or the workspace with their tables, unless a
 * thread's sums would be too long. A table's row comes from a block, or in group norm from a
 * sample. */
static void choose_turns(const job *own, state *made) {
    kiln_norm_row_args *args = &made->args;
    kiln_norm_passes *passes = &made->passes;
    const int64_t unit = own->problem->settings.is_layer_norm ? args->block_rows : own->groups;
    const int64_t units = kiln_ceil_div(own->rows, unit);
    const int64_t resident = kiln_max(resident_teams(own, passes) * args->block_rows / unit, 1);
    const int64_t least = kiln_ceil_div(units, KILN_NORM_MOST_ROWS);
    const size_t row_bytes = (size_t)kiln_norm_table_row_bytes(own->problem);
    const size_t parts = kiln_norm_workspace_bytes(own->problem, passes->scope, passes->members, 0);
    const size_t limit = own->request->workspace_limit;
    passes->table_rows = fits_one_block(own, args->lanes.value)
                             ? 1
                             : kiln_min(kiln_round_up(least, resident), units);
    if (row_bytes > 0 && limit > parts &&
        (limit - parts) / row_bytes < (size_t)passes->table_rows) {
        passes->table_rows = kiln_max((int64_t)((limit - parts) / row_bytes), least);
    }
    args->turn_rows = (uint32_t)kiln_max(passes->table_rows * unit, 1);
    args->blocks = (uint32_t)kiln_ceil_div(args->turn_rows, args->block_rows);
    args->whole_turns = (int32_t)(own->rows / args->turn_rows);
    args->last_rows = args->rows % args->turn_rows;
}

/* A forward pass of group norm looks up each element's parameters. */
static double element_microseconds(const job *own) {
    const kiln_device_info *device = own->request->device;
    const kiln_norm_settings *settings = &own->problem->settings;
    const double activation =
        kiln_norm_has_costly_activation(own->problem) ? ACTIVATION_MICROSECONDS(device) : 0;
    if (settings->is_backward) {
        return BACKWARD_ELEMENT_MICROSECONDS(device) + 2 * activation;
    }
    if (own->tuning->takes_channels_last) {
        return ELEMENT_MICROSECONDS(device) + activation * FAST_MATHS_FACTOR(device);
    }
    return ELEMENT_MICROSECONDS(device) + activation +
           (settings->is_layer_norm ? 0 : LOOK_UP_MICROSECONDS(device));
}

/* A backward pass ends by adding up its columns, and in group norm each channel's positions. */
static double ending_microseconds(const job *own) {
    const kiln_device_info *device = own->request->device;
    const kiln_norm_settings *settings = &own->problem->settings;
    const double columns = own->tuning->steps * COLUMNS_MICROSECONDS(device);
    return !settings->is_backward ? 0
                                  : columns * (settings->is_layer_norm ? 1 : GROUPS_FACTOR(device));
}

/* One block then takes all of a unit's registers, and the merge cannot wait beside it. */
static bool is_crowded(const job *own) {
    return own->problem->settings.is_backward && own->kernel->threads >= 512;
}

/* The device's memory, the instructions of a unit and one block's chain of turns overlap. */
static double estimate(const job *own, const state *made) {
    const kiln_device_info *device = own->request->device;
    const kiln_norm_passes *passes = &made->passes;
    const kiln_norm_tuning *tuning = own->tuning;
    const double sweeps = passes->scope == KILN_NORM_ON_CHIP ? 1 : 2;
    const double element_bytes =
        (double)kiln_norm_bytes_of_first(own->problem, KILN_NORM_DATA) +
        (sweeps - 1) * (double)kiln_norm_bytes_of_first(own->problem, KILN_NORM_LOADED);
    const double shortness =
        tuning->takes_channels_last ? RUN_COLUMNS(device) / (double)own->along.length : 0;
    const double memory =
        kiln_memory_microseconds(device, (double)(own->rows * own->length) * element_bytes) *
        (is_crowded(own) ? CROWDED_MEMORY_FACTOR(device) : MEMORY_FACTOR(device)) *
        (1 + shortness * shortness);

    const int64_t teams = kiln_min(resident_teams(own, passes), made->args.blocks);
    const double turns =
        sweeps * (double)kiln_ceil_div(own->rows, made->args.block_rows) / (double)teams;
    const double factor = tuning->walk == KILN_NORM_GATHER ? GATHER_FACTOR(device)
                          : tuning->takes_residual         ? FLEXIBLE_FACTOR(device)
                          : tuning->takes_teams            ? LONG_FACTOR(device)
                                                           : 1;
    const double work = factor * (TURN_MICROSECONDS(device) +
                                  tuning->steps * tuning->vector * element_microseconds(own));
    const int64_t unit_threads =
        kiln_ceil_div(teams * passes->members, device->compute_units) * passes->kernel.threads;
    const double wait = (tuning->ahead > 0 ? COPY_MICROSECONDS(device) / tuning->ahead
                                           : TRIP_MICROSECONDS(device)) +
                        (passes->members > 1 ? TEAM_MICROSECONDS(device) : 0);
    return START_MICROSECONDS(device) * sweeps + tuning->ahead * STAGE_MICROSECONDS(device) +
           ending_microseconds(own) + (is_crowded(own) ? CROWDED_MICROSECONDS(device) : 0) +
           kiln_norm_merge_microseconds(own->request, passes->scope, passes->table_rows, false) +
           KILN_OVERLAP(4, memory, turns * work * (double)unit_threads / 128,
                        turns * (wait + ALONE_FACTOR(device) * work),
                        BLOCK_MICROSECONDS(device) * made->args.blocks / device->compute_units);
}

static void describe_walk(const job *own, kiln_norm_row_args *args) {
    const int64_t access_columns = own->tuning->walk == KILN_NORM_GATHER ? 1 : own->tuning->vector;
    for (int operand = 0; operand <= KILN_NORM_BIAS; operand++) {
        const int64_t bytes = kiln_norm_element_bytes(own->problem, operand);
        args->operands.spacings[operand] = (uint32_t)(args->lanes.value * access_columns * bytes);
        if (operand < KILN_NORM_DATA) {
            args->row_bytes[operand] = own->across.strides[operand] * bytes;
            args->turn_bytes[operand] =
                args->whole_turns > 0 ? args->turn_rows * args->row_bytes[operand] : 0;
        }
    }
}

static void describe_channels_last(const job *own, kiln_norm_row_args *args) {
    const kiln_norm_axis *axes = own->problem->simple;
    const int64_t accesses = own->along.length / own->tuning->vector;
    args->position_accesses = kiln_make_divisor(accesses);
    args->step_positions = kiln_make_divisor(args->lanes.value / accesses);
    for (int operand = 0; operand < KILN_NORM_DATA; operand++) {
        const int64_t bytes = kiln_norm_element_bytes(own->problem, operand);
        args->sample_bytes[operand] = axes[KILN_NORM_BATCH].strides[operand] * bytes;
        args->position_bytes[operand] = axes[KILN_NORM_OUTER].strides[operand] * bytes;
        args->operands.spacings[operand] =
            (uint32_t)(args->step_positions.value * args->position_bytes[operand]);
    }
}

/* As far ahead as the memory's latency asks. Much further, and the L2 loses rows before their use.
 */
static void aim_prefetches(const job *own, kiln_norm_row_args *args) {
    const double bytes = PREFETCH_MICROSECONDS * 1e-6 * own->request->device->peak_bytes_per_second;
    const int64_t row_bytes = own->length * kiln_norm_element_bytes(own->problem, KILN_NORM_X);
    const int64_t distance = (int64_t)bytes / row_bytes;
    if (distance > 0 && distance < own->rows) {
        args->prefetching_rows = (uint32_t)(own->rows - distance);
        args->prefetch_bytes = distance * args->row_bytes[KILN_NORM_X];
    }
}

/* Only where the blocks all run at once, on data that the L2 cannot hold. See platform/pace.h. */
static void set_pace(const job *own, state *made) {
    const kiln_device_info *device = own->request->device;
    kiln_norm_row_args *args = &made->args;
    const double row_bytes =
        (double)(own->length * kiln_norm_bytes_of_first(own->problem, KILN_NORM_DATA));
    if (made->passes.scope == KILN_NORM_ON_CHIP &&
        args->blocks <= resident_teams(own, &made->passes) &&
        (double)own->rows * row_bytes > PACED_CACHES * (double)device->l2_bytes) {
        const double share = is_crowded(own) ? CROWDED_PACE_SHARE : PACE_SHARE;
        args->turn_nanoseconds =
            (int32_t)(1e9 * args->turn_rows * row_bytes / (share * device->peak_bytes_per_second));
    }
}

static bool schedule_rows(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_norm_problem *problem = kiln_norm_problem_of(request);
    job own = {.request = request,
               .problem = problem,
               .tuning = schedule->instance->tuning,
               .kernel = &schedule->instance->kernels[0],
               .rows = problem->axes.groups,
               .length = problem->axes.values};
    if (!kiln_norm_suits(request, own.tuning) || !find_rows(&own)) {
        return false;
    }
    state *made = KILN_STATE(state, schedule);
    kiln_norm_row_args *args = &made->args;
    kiln_norm_passes *passes = &made->passes;
    *args = (kiln_norm_row_args){.operands = kiln_norm_operands_of(problem, schedule),
                                 .rows = (uint32_t)own.rows,
                                 .length = own.length,
                                 .groups = kiln_make_divisor(own.groups),
                                 .positions = kiln_make_divisor(own.positions),
                                 .group_channels = problem->settings.is_layer_norm
                                                       ? 0
                                                       : (int32_t)(own.length / own.positions)};
    *passes = (kiln_norm_passes){.kernel = *own.kernel};
    if (!cut_rows(&own, made)) {
        return false;
    }
    passes->scope = choose_scope(&own, passes->members);
    passes->kernel.shared_bytes = shared_bytes(&own, passes->kernel.threads);
    args->blocks = (uint32_t)kiln_ceil_div(own.rows, args->block_rows);
    if (problem->settings.is_backward) {
        choose_turns(&own, made);
    }
    passes->grid = kiln_norm_grid(passes->members, args->blocks);
    args->team.size = kiln_make_divisor(passes->members);
    args->team.first_blocks = (uint32_t)(resident_teams(&own, passes) * passes->members);
    describe_walk(&own, args);
    if (problem->settings.is_backward) {
        args->operands.streams_results = true;
        set_pace(&own, made);
    } else if (own.tuning->takes_channels_last) {
        describe_channels_last(&own, args);
    } else {
        aim_prefetches(&own, args);
    }
    kiln_norm_complete(request, schedule, passes);
    kiln_norm_ask_alignment(request, schedule,
                            own.tuning->walk == KILN_NORM_GATHER ? 0
                            : problem->settings.is_layer_norm || own.tuning->takes_channels_last
                                ? KILN_NORM_BIAS + 1
                                : KILN_NORM_DATA);
    schedule->microseconds = estimate(&own, made);
    return true;
}

static kiln_status launch_rows(const kiln_schedule *schedule, const kiln_call *call) {
    const state *own = KILN_STATE(const state, schedule);
    kiln_norm_row_args args = own->args;
    KILN_TRY(kiln_norm_launch_first(&own->passes, &args, &args.operands, &args.team, call));
    return kiln_norm_launch_rest(&own->passes, own->passes.grid, &args, &args.team, call);
}

const kiln_algorithm kiln_norm_rows = {.schedule = schedule_rows, .launch = launch_rows};
