/* Host logic of the templates that give each window a team of threads: team and general. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"
#include "pool/problem.h"

#include <inttypes.h>
#include <math.h>

static bool takes_rows(const kiln_request *request, kiln_schedule *schedule,
                       const kiln_pool_axis *last) {
    const kiln_pool_tuning *tuning = schedule->instance->tuning;
    schedule->alignments[KILN_POOL_X] =
        tuning->vector * (int32_t)kiln_dtype_size(request->problem->types[0]);
    return (last->strides[KILN_POOL_X] == 1 && last->dilation.value == 1) ||
           kiln_refuse(request, "a window's rows are not contiguous in x");
}

/* The aligned vectors that can cover a window's row. */
static int64_t count_row_vectors(const kiln_pool_axis *axes, int vector) {
    const kiln_pool_axis *last = &axes[KILN_POOL_LAST];
    int64_t starts = vector | last->pad | (last->outputs > 1 ? last->stride : 0);
    for (int axis = 0; axis < KILN_POOL_LAST; axis++) {
        starts |= axes[axis].strides[KILN_POOL_X];
    }
    const int64_t start_alignment = starts & -starts;
    return kiln_ceil_div(kiln_pool_real_taps(last) + vector - start_alignment, vector);
}

/* A cell is one load: a tap's vector of channels, or an aligned vector of a row. */
typedef struct window_cells {
    int64_t rows, columns;
} window_cells;

static window_cells count_cells(const kiln_pool_axis *axes, const kiln_pool_tuning *tuning) {
    return (window_cells){
        kiln_pool_real_taps(&axes[KILN_POOL_FIRST]) * kiln_pool_real_taps(&axes[KILN_POOL_MIDDLE]),
        tuning->walk == KILN_POOL_WALK_ROWS ? count_row_vectors(axes, tuning->vector)
                                            : kiln_pool_real_taps(&axes[KILN_POOL_LAST]),
    };
}

static void describe_windows(const kiln_request *request, kiln_pool_args *args,
                             const kiln_pool_tuning *tuning) {
    const kiln_pool_axis *axes = args->axes;
    const kiln_operand *x = &request->problem->operands[KILN_POOL_X];
    kiln_pool_team *team = &args->team;
    team->x_end = x->span.end / (int64_t)kiln_dtype_size(x->tensor.dtype);
    const int64_t channel_stride = kiln_abs(axes[KILN_POOL_CHANNEL].strides[KILN_POOL_X]);
    team->is_adjacent =
        channel_stride == 0 || channel_stride > kiln_abs(axes[KILN_POOL_LAST].strides[KILN_POOL_X]);
    team->is_global = kiln_pool_is_global(axes);

    int64_t places[KILN_POOL_AXES];
    for (int axis = 0; axis < KILN_POOL_AXES; axis++) {
        places[axis] = axes[axis].outputs;
    }
    places[KILN_POOL_CHANNEL] /= tuning->walk == KILN_POOL_WALK_ROWS ? 1 : tuning->vector;
    kiln_pool_number_items(args, places);
}

/* Teams grow until they fill the device once, as long as each member has a trip's worth of cells.
 * A wave should also read whole cache lines: neighbouring members along a row, or neighbouring
 * teams along the channels. */
static int64_t count_members(const kiln_request *request, const kiln_schedule *schedule,
                             window_cells window) {
    const kiln_pool_tuning *tuning = schedule->instance->tuning;
    const kiln_pool_state *state = KILN_STATE(const kiln_pool_state, schedule);
    const kiln_kernel *kernel = &schedule->instance->kernels[state->kernel];
    const bool is_adjacent = state->args.team.is_adjacent;
    const int64_t cell_bytes =
        tuning->vector * (int64_t)kiln_dtype_size(request->problem->types[0]);
    const int64_t least_teams = is_adjacent
                                    ? 1
                                    : kiln_clamp(state->args.places[KILN_POOL_CHANNEL].value, 1,
                                                 kiln_min(128 / cell_bytes, 16));
    const int64_t filling = kiln_resident_blocks(request->device, kernel) * kernel->threads /
                            kiln_max(state->args.items, 1);
    int64_t members = 1;
    while (2 * members * least_teams <= kernel->threads &&
           members * tuning->depth < window.rows * window.columns &&
           (2 * members <= filling ||
            (is_adjacent && members < 16 && members * tuning->depth < window.columns))) {
        members *= 2;
    }
    return members;
}

/* A second kernel pays only if it saves several trips and most of the device would be idle. */
static int64_t count_shares(const kiln_request *request, const kiln_schedule *schedule,
                            int64_t trips, double share_bytes) {
    if (request->split != 0) {
        return kiln_min(request->split, KILN_MAX_GRID_YZ);
    }
    const kiln_pool_state *state = KILN_STATE(const kiln_pool_state, schedule);
    const kiln_kernel *kernel = &schedule->instance->kernels[state->kernel];
    const int64_t filling = kiln_resident_blocks(request->device, kernel) / state->blocks;
    const double affordable = (double)request->workspace_limit / fmax(share_bytes, 1);
    return filling < 3 || trips < 6
               ? 1
               : (int64_t)fmax(fmin((double)kiln_min(filling, trips / 2), affordable), 1);
}

static void size_teams(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const kiln_pool_tuning *tuning = schedule->instance->tuning;
    kiln_pool_state *state = KILN_STATE(kiln_pool_state, schedule);
    const kiln_kernel *kernel = &schedule->instance->kernels[state->kernel];
    const window_cells window = count_cells(state->args.axes, tuning);
    const int64_t members = count_members(request, schedule, window);
    state->blocks =
        kiln_clamp(kiln_ceil_div(state->args.items, kernel->threads / members), 1, KILN_MAX_GRID_X);

    /* A share has a value and an index for each output. */
    const bool is_wide = !state->is_narrow || problem->common.types[0] == KILN_F64;
    const double share_bytes = problem->outputs * (is_wide ? 16 : 8);
    const int64_t trips = window.rows * window.columns / (members * tuning->depth);
    const int64_t shares = count_shares(request, schedule, trips, share_bytes);
    schedule->split = (int32_t)shares;
    schedule->workspace_bytes = shares > 1 ? (size_t)fmin(share_bytes * (double)shares, 0x1p62) : 0;

    int64_t column_lanes = window.rows > 1 ? 1 : members * shares;
    while (column_lanes < members && column_lanes * tuning->depth < window.columns) {
        column_lanes *= 2;
    }
    kiln_pool_team *team = &state->args.team;
    team->member_bits = __builtin_ctzll((uint64_t)members);
    team->shares = (int32_t)shares;
    team->column_lanes = kiln_make_divisor(column_lanes);
    team->row_lanes = (int32_t)(members * shares / column_lanes);
}

/* A thread's instructions. */
KILN_COEFFICIENT(START, 210);
KILN_COEFFICIENT(EXCHANGE, 5);
KILN_COEFFICIENT(ROW, 83);
KILN_COEFFICIENT(LOAD, 8);
KILN_COEFFICIENT(ELEMENT, 4);
KILN_COEFFICIENT(FULL_ELEMENT, 14);
KILN_COEFFICIENT(WIDE_FACTOR, 3); /* on them all, with 64-bit indices */

static double estimate(const kiln_request *request, const kiln_schedule *schedule) {
    const kiln_pool_state *state = KILN_STATE(const kiln_pool_state, schedule);
    const kiln_pool_tuning *tuning = schedule->instance->tuning;
    const kiln_pool_team *team = &state->args.team;
    const window_cells window = count_cells(state->args.axes, tuning);
    const double rows = (double)kiln_ceil_div(window.rows, team->row_lanes);
    const double trips = rows * (double)kiln_ceil_div(window.columns, team->column_lanes.value *
                                                                          (int64_t)tuning->depth);
    const double loads = trips * tuning->depth;
    const int outputs = tuning->walk == KILN_POOL_WALK_ROWS ? 1 : tuning->vector;
    const kiln_device_info *device = request->device;
    const double element =
        state->kernel == KILN_POOL_KERNEL_FULL ? FULL_ELEMENT(device) : ELEMENT(device);
    const double instructions = START(device) + EXCHANGE(device) * team->member_bits * outputs +
                                rows * ROW(device) +
                                loads * (LOAD(device) + element * tuning->vector);
    const double cell_bytes = tuning->vector * (double)kiln_dtype_size(request->problem->types[0]);
    const double lines = team->is_adjacent ? 128 / (cell_bytes * team->column_lanes.value) : 1;
    const kiln_pool_demand demand = {
        .threads = fmax((double)state->args.items, 1) * (team->shares << team->member_bits),
        .instructions = instructions * (state->is_narrow ? 1 : WIDE_FACTOR(device)),
        .cache_bytes = loads * cell_bytes * fmax(lines, 1),
        .trips = trips,
    };
    return kiln_pool_microseconds(request, &schedule->instance->kernels[state->kernel], demand) +
           (team->shares > 1 ? KILN_LAUNCH_MICROSECONDS : 0);
}

static bool schedule_teams(const kiln_request *request, kiln_schedule *schedule, bool is_general) {
    const kiln_pool_tuning *tuning = schedule->instance->tuning;
    if (!kiln_pool_has_mode(request, schedule)) {
        return false;
    }
    kiln_pool_state *state = kiln_pool_begin(request, schedule);
    kiln_pool_args *args = &state->args;
    state->is_narrow = !is_general;
    kiln_pool_merge_whole_axes(args->axes);
    const bool applies =
        tuning->walk == KILN_POOL_WALK_ROWS
            ? takes_rows(request, schedule, &args->axes[KILN_POOL_LAST])
            : kiln_pool_takes_channel_vectors(request, schedule, args->axes, tuning->vector);
    if (!applies || (!is_general && !kiln_pool_fits_tuned(request, args->axes))) {
        return false;
    }
    describe_windows(request, args, tuning);
    if (!is_general && args->items > INT32_MAX) {
        return kiln_refuse(request, "%" PRId64 " windows are too many to number in 32 bits",
                           args->items);
    }
    size_teams(request, schedule);
    schedule->microseconds = estimate(request, schedule);
    return true;
}

static bool schedule_team(const kiln_request *request, kiln_schedule *schedule) {
    return schedule_teams(request, schedule, false);
}

static bool schedule_general(const kiln_request *request, kiln_schedule *schedule) {
    return schedule_teams(request, schedule, true);
}

static kiln_status launch_teams(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_pool_state *state = KILN_STATE(const kiln_pool_state, schedule);
    const int32_t shares = state->args.team.shares;
    KILN_TRY(kiln_pool_launch(schedule, call, state->kernel, shares));
    return shares > 1 ? kiln_pool_launch(schedule, call, KILN_POOL_KERNEL_MERGE, 1) : KILN_OK;
}

const kiln_algorithm kiln_pool_fwd_team = {.schedule = schedule_team, .launch = launch_teams};

const kiln_algorithm kiln_pool_fwd_general = {
    .schedule = schedule_general,
    .launch = launch_teams,
    .takes_negative_strides = true,
};
