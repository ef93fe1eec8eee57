/* Host logic of the template `any_window`. */
#include "conv/correlation/grouped/layer.h"
#include "conv/spacings.h"
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

KILN_COEFFICIENT(START_MICROSECONDS, 4.83);
KILN_COEFFICIENT(CHUNK_MICROSECONDS, 0.782); /* that a chunk of taps waits for its loads */
KILN_COEFFICIENT(TRAFFIC, 1.67);             /* over that of a plain copy */
/* Lanes that a unit issues in a cycle. The other chips' are scaled, not measured. */
KILN_COEFFICIENT(ISSUE_RATE, 60.1, {"gfx9", 30}, {"sm_80", 36});
/* In instructions. */
KILN_COEFFICIENT(ACCESS, 2.27, {"gfx", 6}); /* AMD's is counted in its machine code */
KILN_COEFFICIENT(CHUNK, 18.2);
KILN_COEFFICIENT(JOB, 361);
KILN_COEFFICIENT(WEIGHT, 111); /* that a block copies */

enum { MOST_LANES = 64 };

typedef struct any_window_state {
    kiln_any_window_args args;
    int64_t blocks;
    kiln_epilogue epilogue;
} any_window_state;

static bool check_groups(const kiln_request *request, const kiln_any_window_tuning *tuning) {
    const kiln_correlation_shape *shape = &kiln_correlation_of(request)->shape;
    if (!tuning->shares_source) {
        return (shape->channels == 1 && shape->filters == 1) ||
               kiln_refuse(request, "a group is not one channel and one filter");
    }
    return shape->filters % tuning->vector == 0 ||
           kiln_refuse(request, "a group's filters are no multiple of %d", tuning->vector);
}

static double estimate(const kiln_request *request, const kiln_instance *instance,
                       const any_window_state *state) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_device_info *device = request->device;
    const kiln_any_window_tuning *tuning = instance->tuning;
    const kiln_kernel *kernel = &instance->kernels[0];
    const kiln_any_window_args *args = &state->args;
    const int64_t columns = args->window_columns.value;
    const int64_t tap_classes = kiln_min(args->tap_spacing.value, columns);
    const int64_t row_chunks =
        tap_classes * kiln_ceil_div(kiln_ceil_div(columns, tap_classes), tuning->taps);
    const double terms = (double)args->terms.value / (double)problem->phases;
    const double chunks = terms / (double)columns * (double)row_chunks;
    const double job =
        JOB(device) + tuning->run * ACCESS(device) +
        chunks * (CHUNK(device) + (tuning->run + tuning->taps - 1) * ACCESS(device)) +
        terms * (tuning->vector * (tuning->run + 1) + 2);
    const double weights = (double)args->terms.value * args->layer.lanes.value * tuning->vector;
    const double block_issue = (kernel->threads * job * args->rounds + weights * WEIGHT(device)) /
                               (ISSUE_RATE(device) * device->clock_megahertz);
    const double issue = (double)kiln_ceil_div(state->blocks, device->compute_units) * block_issue;
    const double waits =
        (double)kiln_ceil_div(state->blocks, kiln_resident_blocks(device, kernel)) *
        (args->rounds * (chunks + 1) * CHUNK_MICROSECONDS(device) + block_issue);
    const double bytes =
        problem->source_bytes + (problem->accumulates ? 2 : 1) * problem->target_bytes;
    const double memory = TRAFFIC(device) * kiln_memory_microseconds(device, bytes);
    return START_MICROSECONDS(device) + KILN_OVERLAP(4, issue, waits, memory);
}

/* Cuts the targets into jobs, and those into one block for each place on the device. */
static bool cut_jobs(const kiln_request *request, const kiln_instance *instance,
                     any_window_state *state) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_any_window_tuning *tuning = instance->tuning;
    const kiln_kernel *kernel = &instance->kernels[0];
    kiln_any_window_args *args = &state->args;
    kiln_grouped_layer *layer = &args->layer;
    const kiln_grouped_axis *width = &layer->axes[KILN_CONV_WIDTH];
    const kiln_spacings spacings =
        kiln_find_spacings(&problem->layer_axes[KILN_CONV_WIDTH], problem->is_transposed);
    const int64_t classes = spacings.targets;
    const int64_t runs = kiln_ceil_div(width->target, classes * tuning->run);
    const int64_t rows = problem->shape.pixels / width->target;
    if ((double)rows * (double)(runs * classes) > 0x1p30) {
        return kiln_refuse(request, "there are too many pixels");
    }
    args->tap_spacing = kiln_make_divisor(spacings.taps);
    args->source_spacing = kiln_make_divisor(spacings.sources);
    layer->column_classes = kiln_make_divisor(classes);
    layer->runs = kiln_make_divisor(runs);
    layer->row_classes = kiln_make_divisor(1);
    layer->bands = kiln_make_divisor(layer->axes[KILN_CONV_HEIGHT].target);
    layer->planes = kiln_make_divisor(layer->axes[KILN_CONV_DEPTH].target);
    layer->jobs = (int32_t)(rows * runs * classes);

    args->slots = kernel->threads / (int32_t)layer->lanes.value;
    const int64_t rounds = kiln_ceil_div(layer->jobs, args->slots);
    const int64_t places = kiln_resident_blocks(request->device, kernel) / layer->tiles.value;
    args->rounds = (int32_t)kiln_ceil_div(rounds, kiln_max(places, 1));
    state->blocks = layer->tiles.value * kiln_ceil_div(rounds, args->rounds);
    return (state->blocks <= KILN_MAX_GRID_X || kiln_refuse(request, "it has too many filters")) &&
           kiln_grouped_set_steps(request, layer, spacings.sources, classes);
}

static bool schedule_any_window(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_instance *instance = schedule->instance;
    const kiln_any_window_tuning *tuning = instance->tuning;
    const int source_vector = tuning->shares_source ? 1 : tuning->vector;
    if (!check_groups(request, tuning) ||
        !kiln_grouped_check_layout(request, schedule, source_vector, tuning->vector)) {
        return false;
    }
    if (tuning->vector * kiln_dtype_size(problem->target_dtype) > 16) {
        return kiln_refuse(request, "a vector of the result would be over 16 bytes");
    }
    /* In shared memory each term has an odd number of vectors. */
    const int vector_bytes = tuning->vector * problem->element_bytes;
    const int64_t terms = problem->shape.channels * problem->shape.taps;
    const int64_t room = instance->kernels[0].shared_bytes / (terms * vector_bytes);
    if (room < 1) {
        return kiln_refuse(request, "a filter's weights do not fit in its shared memory");
    }
    if (problem->flops / 2 / (128.0 * request->device->compute_units) >
        request->time_to_beat * request->device->clock_megahertz) {
        return kiln_concede(schedule);
    }
    any_window_state *state = KILN_STATE(any_window_state, schedule);
    kiln_any_window_args *args = &state->args;
    kiln_grouped_describe(problem, &args->layer);
    const int64_t vectors = args->layer.all_filters / tuning->vector;
    const int64_t lanes =
        kiln_grouped_choose_lanes(vectors, vector_bytes, kiln_clamp(room - 1, 1, MOST_LANES));
    args->layer.lanes = kiln_make_divisor(lanes);
    args->layer.tiles = kiln_make_divisor(kiln_ceil_div(vectors, lanes));
    args->window_rows = kiln_make_divisor(args->layer.axes[KILN_CONV_HEIGHT].window);
    args->window_columns = kiln_make_divisor(args->layer.axes[KILN_CONV_WIDTH].window);
    args->terms = kiln_make_divisor(terms);
    args->widens = problem->target_dtype != problem->dtype;
    if (!cut_jobs(request, instance, state)) {
        return false;
    }
    schedule->microseconds = estimate(request, instance, state);
    const kiln_epilogue_kind kind = {.parts =
                                         state->blocks / args->layer.tiles.value * args->slots};
    return kiln_schedule_epilogue(request, schedule, kind, &state->epilogue);
}

static kiln_status launch_any_window(const kiln_schedule *schedule, const kiln_call *call) {
    const any_window_state *state = KILN_STATE(const any_window_state, schedule);
    kiln_any_window_args args = state->args;
    return kiln_grouped_launch(schedule, call, &state->epilogue, state->blocks, &args.layer);
}

const kiln_algorithm kiln_correlation_any_window = {
    .schedule = schedule_any_window,
    .launch = launch_any_window,
};
