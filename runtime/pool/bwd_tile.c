/* Host logic of the tile template, whose threads each gather a few rows and columns of dx. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "pool/bwd_args.h"
#include "pool/lean.h"

#include <string.h>

static bool takes_windows(const kiln_request *request, const kiln_pool_axis *axes,
                          const kiln_pool_bwd_tuning *tuning) {
    for (int place = KILN_POOL_MIDDLE; tuning->window != 0 && place <= KILN_POOL_LAST; place++) {
        if (axes[place].window != tuning->window || axes[place].stride != tuning->stride) {
            return kiln_refuse(request, "it needs window %d and stride %d on the last two axes",
                               tuning->window, tuning->stride);
        }
    }
    return true;
}

/* With one load for a tile's windows: the first of those in a row's first tile, and in its last.
 * templates/pool_bwd/tile_rows.j2 finds the same. */
static int64_t lowest_window(const kiln_pool_axis *axis, const kiln_pool_bwd_tuning *tuning) {
    return (axis->pad - tuning->phase + tuning->stride) / tuning->stride - 1;
}

static int64_t highest_window(const kiln_pool_axis *axis, const kiln_pool_bwd_tuning *tuning) {
    return (axis->length - tuning->vector + axis->pad - tuning->phase + tuning->stride - 1) /
           tuning->stride;
}

static bool takes_loose_rows(const kiln_request *request, kiln_schedule *schedule,
                             const kiln_pool_axis *axes) {
    const kiln_pool_bwd_tuning *tuning = schedule->instance->tuning;
    for (int operand = 0; operand < KILN_POOL_OPERANDS; operand++) {
        if (!kiln_pool_covers(request, schedule, axes, operand, KILN_POOL_LAST,
                              operand == KILN_POOL_X ? tuning->vector : tuning->read)) {
            return false;
        }
    }
    const kiln_pool_axis *last = &axes[KILN_POOL_LAST];
    return highest_window(last, tuning) + tuning->read <= last->outputs + 1 ||
           kiln_refuse(request, "a row goes on too far past its last window");
}

static bool takes_rows(const kiln_request *request, kiln_schedule *schedule,
                       const kiln_pool_axis *axes) {
    const kiln_pool_bwd_tuning *tuning = schedule->instance->tuning;
    if (tuning->read > 1 && kiln_platform_is_loose(request->device)) {
        return takes_loose_rows(request, schedule, axes);
    }
    if (tuning->window != 0 && axes[KILN_POOL_LAST].pad % tuning->stride != tuning->phase) {
        return kiln_refuse(request, "the last axis needs a leading pad of %d, modulo the stride",
                           tuning->phase);
    }
    const kiln_pool_axis *last = &axes[KILN_POOL_LAST];
    if (tuning->read > 1 &&
        (last->pad != tuning->phase || last->outputs * tuning->stride < last->length)) {
        return kiln_refuse(
            request,
            "the last axis needs a leading pad of %d, and a window for each stride of its length",
            tuning->phase);
    }
    for (int operand = 0; operand < KILN_POOL_OPERANDS; operand++) {
        if (!kiln_pool_takes_vectors(request, schedule, axes, operand, KILN_POOL_LAST,
                                     operand == KILN_POOL_X ? tuning->vector : tuning->read)) {
            return false;
        }
    }
    return true;
}

/* With a fixed stride, the first tile may start in the padding. */
static int64_t count_tiles(const kiln_pool_axis *axis, const kiln_pool_bwd_tuning *tuning,
                           int phase, int tile) {
    const int64_t lead = tuning->window != 0 ? axis->pad % tuning->stride - phase : 0;
    return kiln_ceil_div(lead + axis->length, tile);
}

static int64_t count_row_tiles(const kiln_pool_axis *axis, const kiln_pool_bwd_tuning *tuning) {
    if (tuning->read == 1) {
        return count_tiles(axis, tuning, tuning->phase, tuning->tile_columns);
    }
    return kiln_ceil_div(highest_window(axis, tuning) - lowest_window(axis, tuning), tuning->read) +
           1;
}

/* The passes that a wave makes along an axis, with `batch` windows in each. */
static double count_passes(const kiln_pool_axis *axis, const kiln_pool_bwd_tuning *tuning, int tile,
                           int batch) {
    const int64_t windows = kiln_ceil_div(axis->window + tile - 1, axis->stride);
    return tuning->window != 0 ? 1 : (double)kiln_ceil_div(kiln_min(windows, axis->outputs), batch);
}

/* A thread's instructions. */
KILN_COEFFICIENT(START, 90);
KILN_COEFFICIENT(PASS, 30);
KILN_COEFFICIENT(LOAD, 5);
KILN_COEFFICIENT(ROUTED_LOAD, 8);
KILN_COEFFICIENT(HALO_LOAD, 14); /* more, for a single element of a fixed window at stride 1 */
KILN_COEFFICIENT(ROUTED_TERM, 3);
KILN_COEFFICIENT(STORE, 8);
KILN_COEFFICIENT(RESULT, 2);

KILN_COEFFICIENT(SPREAD_STORE_SHARE, 0.3); /* of dx, for each element between two lanes */

static kiln_pool_demand count_demand(const kiln_request *request, const kiln_pool_axis *axes,
                                     const kiln_pool_bwd_tuning *tuning, int channels) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const kiln_device_info *device = request->device;
    const double slices = kiln_pool_overlap(&axes[KILN_POOL_FIRST]);
    const double passes =
        slices * count_passes(&axes[KILN_POOL_MIDDLE], tuning, tuning->rows, tuning->row_windows) *
        count_passes(&axes[KILN_POOL_LAST], tuning, tuning->tile_columns, tuning->column_windows);
    const double elements = tuning->rows * tuning->tile_columns;
    const double windows = tuning->row_windows * tuning->column_windows;
    const double overlap = tuning->window != 0 ? (double)tuning->window / tuning->stride : 0;
    const double pairs = elements * (tuning->window != 0 ? overlap * overlap : windows);
    const double loads = windows - tuning->row_windows * (tuning->read - 1);
    const bool routes = kiln_pool_selects(problem->mode);
    const bool is_halo = tuning->vector == 1 && tuning->window > 1 && tuning->stride == 1;
    const double load =
        (routes ? ROUTED_LOAD(device) : LOAD(device)) + (is_halo ? HALO_LOAD(device) : 0);
    const double pair = routes ? 1 + ROUTED_TERM(device) * channels : channels;
    const double pass = PASS(device) + loads * load + windows * channels + pairs * pair;
    const double stores = elements * channels / tuning->vector;

    /* Where the lanes of a wave lie along a row, they are a tile apart. */
    const bool is_dense = kiln_pool_is_channels_last(axes);
    const double load_spread =
        is_dense ? 1 : fmax((double)tuning->tile_columns / (double)axes[KILN_POOL_LAST].stride, 1);
    const double store_spread =
        is_dense || tuning->walk == KILN_POOL_WALK_ROWS ? 1 : tuning->tile_columns;
    return (kiln_pool_demand){
        .instructions = START(device) + passes * pass + stores * STORE(device) +
                        elements * channels * RESULT(device),
        .cache_bytes =
            4 * passes * loads * channels * load_spread * problem->pooled_bytes / problem->outputs,
        .trips = passes,
        .extra_bytes = SPREAD_STORE_SHARE(device) * problem->x_bytes * (store_spread - 1),
    };
}

static bool schedule_tile(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const kiln_pool_bwd_tuning *tuning = schedule->instance->tuning;
    const bool is_rows = tuning->walk == KILN_POOL_WALK_ROWS;
    kiln_pool_division division = {.channels = is_rows ? 1 : tuning->vector};
    if (!kiln_pool_find_bwd_kernel(request, schedule, &division.kernel) ||
        !takes_windows(request, problem->args.axes, tuning) ||
        (is_rows && !takes_rows(request, schedule, problem->args.axes))) {
        return false;
    }
    kiln_pool_axis axes[KILN_POOL_AXES];
    memcpy(axes, problem->args.axes, sizeof axes);
    if (division.channels == 1 && !kiln_pool_is_channels_last(axes)) {
        kiln_pool_fill_absent_rows(axes, KILN_POOL_CHANNEL);
    }
    division.places[KILN_POOL_FIRST] = axes[KILN_POOL_FIRST].length;
    division.places[KILN_POOL_MIDDLE] =
        count_tiles(&axes[KILN_POOL_MIDDLE], tuning, 0, tuning->rows);
    division.places[KILN_POOL_LAST] = count_row_tiles(&axes[KILN_POOL_LAST], tuning);
    if (!kiln_pool_schedule_lean(request, schedule, axes, division)) {
        return false;
    }
    kiln_pool_estimate_lean(request, schedule,
                            count_demand(request, axes, tuning, division.channels));
    return true;
}

const kiln_algorithm kiln_pool_bwd_tile = {
    .schedule = schedule_tile,
    .launch = kiln_pool_launch_lean,
};
