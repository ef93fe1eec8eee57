/* Layer norm. A forward pass has a block for every few rows. A backward pass has as many as the
 * device holds, and they take rows in turn, so that the sums for dscale and dbias stay in
 * registers. */
#include "core/arithmetic.h"
#include "norm/passes.h"

#include <inttypes.h>

enum { FORWARD_THREADS = 128 }; /* in a block of short rows */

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

static bool takes_turns(const job *own) {
    return own->problem->settings.is_backward || own->tuning->ahead > 0;
}

static bool can_walk(const job *own) {
    const kiln_norm_axis *inner = &own->problem->simple[KILN_NORM_INNER];
    if (own->tuning->walk != KILN_NORM_GATHER) {
        return kiln_norm_runs_in_vectors(own->request, own->tuning, inner, "rows") &&
               kiln_norm_keeps_vectors(own->request, own->tuning,
                                       &own->problem->simple[KILN_NORM_BATCH]);
    }
    const kiln_norm_tuning one_by_one = {.vector = 1};
    return own->length == 1 || kiln_norm_runs_in_vectors(own->request, &one_by_one, inner, "rows");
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
    const bool has_own_block = lanes > wave && !own->problem->settings.is_backward;
    const int64_t threads = has_own_block      ? lanes
                            : takes_turns(own) ? own->kernel->threads
                                               : FORWARD_THREADS;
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
    const int64_t step_bytes = kiln_max(
        stages * kiln_norm_slot_bytes(own->problem, tuning, own->kernel->threads),
        own->problem->settings.is_backward ? real_bytes * own->kernel->threads * tuning->vector
                                           : 0);
    return tuning->fixed_shared_bytes +
           (takes_turns(own) ? (int32_t)(step_bytes * tuning->steps) : 0);
}

static int64_t resident_teams(const job *own, const kiln_norm_passes *passes) {
    kiln_kernel kernel = passes->kernel;
    kernel.blocks_per_unit = own->kernel->blocks_per_unit * own->kernel->threads / kernel.threads;
    const int64_t blocks = kiln_resident_blocks(own->request->device, &kernel);
    return kiln_norm_resident_teams(own->request->device, blocks, passes->scope, passes->members);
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

static double estimate(const job *own, const state *made) {
    const kiln_norm_passes *passes = &made->passes;
    const kiln_norm_tuning *tuning = own->tuning;
    const bool is_on_chip = passes->scope == KILN_NORM_ON_CHIP;
    const int64_t element_bytes =
        kiln_norm_bytes_of_first(own->problem, KILN_NORM_DATA) +
        (is_on_chip ? 0 : kiln_norm_bytes_of_first(own->problem, KILN_NORM_LOADED));
    const double memory = kiln_memory_microseconds(
        own->request->device, (double)(own->rows * own->length) * (double)element_bytes);
    const double used =
        (double)made->args.piece_length / made->args.lanes.value / (tuning->steps * tuning->vector);
    return KILN_LAUNCH_MICROSECONDS +
           memory * (1 + 0.2 * (1 - used) + 0.1 * tuning->takes_residual +
                     0.1 * tuning->takes_teams + (tuning->walk == KILN_NORM_GATHER)) +
           kiln_norm_merge_microseconds(own->request, passes->scope, passes->table_rows);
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
                                 .rows = own.rows,
                                 .length = own.length};
    *passes = (kiln_norm_passes){.kernel = *own.kernel};
    if (!cut_rows(&own, made)) {
        return false;
    }
    passes->scope = choose_scope(&own, passes->members);
    passes->kernel.shared_bytes = shared_bytes(&own);
    args->blocks = kiln_ceil_div(own.rows, args->block_rows);
    args->prefetched_rows = takes_turns(&own) ? 0 : resident_teams(&own, passes) * args->block_rows;
    if (takes_turns(&own)) {
        passes->table_rows = args->blocks = count_backward_blocks(&own, passes, args->blocks);
        args->turn_rows = args->blocks * args->block_rows;
        args->whole_turns = (int32_t)(own.rows / args->turn_rows);
        args->last_rows = own.rows % args->turn_rows;
    }
    if (args->blocks > KILN_NORM_MOST_GRID_COUNT) {
        return kiln_refuse(request, "there are too many rows for its grid");
    }
    passes->grid = kiln_norm_grid(passes->members, args->blocks);
    args->team.size = kiln_make_divisor(passes->members);
    describe_walk(&own, args);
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
