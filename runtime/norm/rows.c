/* Layer norm. A forward pass has a block for every few rows. A backward pass has as many as the
 * device holds, and they take rows in turn, so that the sums for dscale and dbias stay in
 * registers. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "norm/passes.h"

#include <inttypes.h>

enum { LEAST_PREFETCHING_LANES = 192 };

/* Fitted on an H200. A turn is a block's work on its rows, and its time is a unit's for 128
 * threads. */
KILN_COEFFICIENT(START_MICROSECONDS, 2.2);
KILN_COEFFICIENT(STAGE_MICROSECONDS, 0.9); /* of filling one before the first turn */
KILN_COEFFICIENT(TURN_MICROSECONDS, 0.016);
KILN_COEFFICIENT(ELEMENT_MICROSECONDS, 0.008);
KILN_COEFFICIENT(LONG_FACTOR, 1.2);
KILN_COEFFICIENT(FLEXIBLE_FACTOR, 1.5);
KILN_COEFFICIENT(GATHER_FACTOR, 3.5);
KILN_COEFFICIENT(ALONE_FACTOR, 2.5); /* a turn, when nothing hides its latency */
KILN_COEFFICIENT(TRIP_MICROSECONDS, 1.55);
KILN_COEFFICIENT(COPY_MICROSECONDS, 0.35);
KILN_COEFFICIENT(TEAM_MICROSECONDS, 1.3);
KILN_COEFFICIENT(MEMORY_FACTOR, 1.09);
KILN_COEFFICIENT(CROWDED_MEMORY_FACTOR, 1.18); /* where one block takes all of a unit's registers */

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
} job;

static bool can_walk(const job *own) {
    const kiln_norm_axis *inner = &own->problem->simple[KILN_NORM_INNER];
    if (own->rows > INT32_MAX) {
        return kiln_refuse(own->request, "it takes fewer than 2^31 rows");
    }
    if (own->tuning->walk != KILN_NORM_GATHER) {
        return kiln_norm_runs_in_vectors(own->request, own->tuning, inner, "rows") &&
               kiln_norm_keeps_vectors(own->request, own->tuning,
                                       &own->problem->simple[KILN_NORM_BATCH]);
    }
    const kiln_norm_tuning one_by_one = {.vector = 1};
    return own->length == 1 || kiln_norm_runs_in_vectors(own->request, &one_by_one, inner, "rows");
}

/* A forward pass's blocks are small, so that their ends leave small gaps, but not so small that
 * starting them is what takes the time. */
static int64_t count_threads(const job *own, int64_t lanes) {
    enum { LEAST_BLOCK_BYTES = 3072 };
    const int64_t row_bytes = own->length * kiln_norm_element_bytes(own->problem, KILN_NORM_X);
    if (own->problem->settings.is_backward) {
        return own->kernel->threads;
    }
    return lanes > own->request->device->wave_size       ? lanes
           : 64 / lanes * row_bytes >= LEAST_BLOCK_BYTES ? 64
                                                         : 128;
}

static bool cut_rows(const job *own, state *made) {
    const kiln_request *request = own->request;
    const int64_t thread_columns = (int64_t)own->tuning->steps * own->tuning->vector;
    const int64_t least = kiln_ceil_div(own->length, own->kernel->threads * thread_columns);
    const int64_t members = kiln_max(least, request->split);
    if (members > (own->tuning->takes_teams ? KILN_MAX_GRID_X : 1)) {
        return kiln_refuse(request, "it cannot cut a row of %" PRId64 " into %" PRId64 " pieces",
                           own->length, members);
    }
    const int64_t piece =
        members == 1 ? own->length : kiln_round_up(kiln_ceil_div(own->length, members), 64);
    const int64_t wave = request->device->wave_size;
    const int64_t needed = kiln_ceil_div(piece, thread_columns);
    int64_t lanes = kiln_round_up(needed, wave);
    made->passes.members = kiln_ceil_div(own->length, piece);
    while (made->passes.members == 1 && lanes <= wave && lanes >= 2 * needed) {
        lanes /= 2;
    }
    const int64_t threads = count_threads(own, lanes);
    made->args.piece_length = (int32_t)kiln_min(piece, own->length);
    made->args.lanes = kiln_make_divisor(lanes);
    made->args.block_rows = made->passes.members > 1 ? 1 : (int32_t)(threads / lanes);
    made->passes.kernel.threads = (int32_t)lanes * made->args.block_rows;
    return true;
}

static kiln_norm_scope choose_scope(const job *own, int64_t members) {
    if (members <= kiln_platform_most_cluster_blocks(own->request->device)) {
        return KILN_NORM_ON_CHIP;
    }
    const bool has_tables = kiln_norm_table_row_bytes(own->problem) > 0;
    return has_tables || members > KILN_NORM_MOST_ROW_PARTS ? KILN_NORM_MERGED
                                                            : KILN_NORM_TWO_PASSES;
}

/* The stages of a backward pass, or the sums that take their place at its end. */
static int32_t shared_bytes(const job *own) {
    const kiln_norm_tuning *tuning = own->tuning;
    const int64_t real_bytes = kiln_norm_element_bytes(own->problem, KILN_NORM_INV_STD);
    const int64_t stages = tuning->ahead > 0 ? tuning->ahead + 1 : 0;
    const int64_t step_bytes =
        kiln_max(stages * kiln_norm_slot_bytes(own->problem, tuning, own->kernel->threads),
                 real_bytes * own->kernel->threads * tuning->vector);
    return tuning->fixed_shared_bytes +
           (own->problem->settings.is_backward ? (int32_t)(step_bytes * tuning->steps) : 0);
}

static int64_t resident_teams(const job *own, const kiln_norm_passes *passes) {
    kiln_kernel kernel = passes->kernel;
    kernel.blocks_per_unit = own->kernel->blocks_per_unit * own->kernel->threads / kernel.threads;
    const int64_t blocks = kiln_resident_blocks(own->request->device, &kernel);
    return kiln_norm_resident_teams(own->request->device,
                                    blocks / own->request->device->compute_units, passes->scope,
                                    passes->members);
}

/* As many as are resident, or as the workspace has tables for, unless a thread's sums would be too
 * long. */
static int64_t count_backward_blocks(const job *own, const kiln_norm_passes *passes,
                                     int64_t turns) {
    const int64_t resident = resident_teams(own, passes);
    const int64_t least = kiln_ceil_div(turns, KILN_NORM_MOST_ROWS);
    const size_t row_bytes = (size_t)kiln_norm_table_row_bytes(own->problem);
    const size_t parts = kiln_norm_workspace_bytes(own->problem, passes->scope, passes->members, 0);
    const size_t limit = own->request->workspace_limit;
    int64_t blocks = kiln_min(kiln_round_up(least, resident), turns);
    if (row_bytes > 0 && limit > parts && (limit - parts) / row_bytes < (size_t)blocks) {
        blocks = kiln_max((int64_t)((limit - parts) / row_bytes), least);
    }
    return blocks;
}

/* The device's memory, the instructions of a unit and one block's chain of turns overlap. */
static double estimate(const job *own, const state *made) {
    const kiln_device_info *device = own->request->device;
    const kiln_norm_passes *passes = &made->passes;
    const kiln_norm_tuning *tuning = own->tuning;
    const bool is_backward = own->problem->settings.is_backward;
    const double sweeps = passes->scope == KILN_NORM_ON_CHIP ? 1 : 2;
    const double element_bytes =
        (double)kiln_norm_bytes_of_first(own->problem, KILN_NORM_DATA) +
        (sweeps - 1) * (double)kiln_norm_bytes_of_first(own->problem, KILN_NORM_LOADED);
    const double memory =
        kiln_memory_microseconds(device, (double)(own->rows * own->length) * element_bytes) *
        (is_backward && own->kernel->threads >= 512 ? CROWDED_MEMORY_FACTOR(device)
                                                    : MEMORY_FACTOR(device));

    const int64_t teams = kiln_min(resident_teams(own, passes), made->args.blocks);
    const double turns =
        sweeps * (double)kiln_ceil_div(own->rows, made->args.block_rows) / (double)teams;
    const double factor = tuning->walk == KILN_NORM_GATHER ? GATHER_FACTOR(device)
                          : tuning->takes_residual         ? FLEXIBLE_FACTOR(device)
                          : tuning->takes_teams            ? LONG_FACTOR(device)
                                                           : 1;
    const double work = factor * (TURN_MICROSECONDS(device) +
                                  tuning->steps * tuning->vector * ELEMENT_MICROSECONDS(device));
    const int64_t unit_threads =
        kiln_ceil_div(teams * passes->members, device->compute_units) * passes->kernel.threads;
    const double wait = (tuning->ahead > 0 ? COPY_MICROSECONDS(device) / tuning->ahead
                                           : TRIP_MICROSECONDS(device)) +
                        (passes->members > 1 ? TEAM_MICROSECONDS(device) : 0);
    return START_MICROSECONDS(device) * sweeps + tuning->ahead * STAGE_MICROSECONDS(device) +
           kiln_norm_merge_microseconds(own->request, passes->scope, passes->table_rows) +
           KILN_OVERLAP(4, memory, turns * work * (double)unit_threads / 128,
                        turns * (wait + ALONE_FACTOR(device) * work));
}

static void describe_walk(const job *own, kiln_norm_row_args *args) {
    const int64_t access_columns = own->tuning->walk == KILN_NORM_GATHER ? 1 : own->tuning->vector;
    for (int operand = 0; operand <= KILN_NORM_BIAS; operand++) {
        const int64_t bytes = kiln_norm_element_bytes(own->problem, operand);
        args->operands.spacings[operand] = (uint32_t)(args->lanes.value * access_columns * bytes);
        if (operand < KILN_NORM_DATA) {
            args->row_bytes[operand] =
                own->problem->simple[KILN_NORM_BATCH].strides[operand] * bytes;
            args->turn_bytes[operand] =
                args->whole_turns > 0 ? args->turn_rows * args->row_bytes[operand] : 0;
        }
    }
}

/* One round of blocks ahead. Short rows have enough blocks on a unit without it. */
static void aim_prefetches(const job *own, state *made) {
    kiln_norm_row_args *args = &made->args;
    const int64_t distance = resident_teams(own, &made->passes) * args->block_rows;
    if (args->lanes.value >= LEAST_PREFETCHING_LANES && distance < own->rows) {
        args->prefetching_rows = (uint32_t)(own->rows - distance);
        args->prefetch_bytes = distance * args->row_bytes[KILN_NORM_X];
    }
}

static bool schedule_rows(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_norm_problem *problem = kiln_norm_problem_of(request);
    const job own = {request,
                     problem,
                     schedule->instance->tuning,
                     &schedule->instance->kernels[0],
                     problem->axes.groups,
                     problem->axes.values};
    if (!kiln_norm_suits(request, own.tuning) || !can_walk(&own)) {
        return false;
    }
    state *made = KILN_STATE(state, schedule);
    kiln_norm_row_args *args = &made->args;
    kiln_norm_passes *passes = &made->passes;
    *args = (kiln_norm_row_args){.operands = kiln_norm_operands_of(problem, schedule),
                                 .rows = (uint32_t)own.rows,
                                 .length = own.length};
    *passes = (kiln_norm_passes){.kernel = *own.kernel};
    if (!cut_rows(&own, made)) {
        return false;
    }
    passes->scope = choose_scope(&own, passes->members);
    passes->kernel.shared_bytes = shared_bytes(&own);
    args->blocks = (uint32_t)kiln_ceil_div(own.rows, args->block_rows);
    if (problem->settings.is_backward) {
        passes->table_rows = count_backward_blocks(&own, passes, args->blocks);
        args->blocks = (uint32_t)passes->table_rows;
        args->turn_rows = args->blocks * args->block_rows;
        args->whole_turns = (int32_t)(own.rows / args->turn_rows);
        args->last_rows = args->rows % args->turn_rows;
    }
    passes->grid = kiln_norm_grid(passes->members, args->blocks);
    args->team.size = kiln_make_divisor(passes->members);
    args->team.first_blocks = (uint32_t)(resident_teams(&own, passes) * passes->members);
    describe_walk(&own, args);
    aim_prefetches(&own, made);
    kiln_norm_complete(request, schedule, passes);
    kiln_norm_ask_alignment(request, schedule,
                            own.tuning->walk == KILN_NORM_GATHER ? 0 : KILN_NORM_BIAS + 1);
    schedule->microseconds = estimate(&own, made);
    return true;
}

static kiln_status launch_rows(const kiln_schedule *schedule, const kiln_call *call) {
    const state *own = KILN_STATE(const state, schedule);
    kiln_norm_row_args args = own->args;
    return kiln_norm_launch(&own->passes, &args, &args.operands, &args.team, call);
}

const kiln_algorithm kiln_norm_rows = {.schedule = schedule_rows, .launch = launch_rows};
