/* Host logic of the scatter template, which adds each gradient to the element that it names. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "pool/box.h"

enum { DOWN = KILN_POOL_DOWN, ACROSS = KILN_POOL_ACROSS, DEEP = KILN_POOL_DEEP };

enum { RUN = KILN_POOL_SCATTER_RUN, SUM_BYTES = 8 };

/* Of whole runs. */
static double volume(const int64_t sides[KILN_POOL_SIDES]) {
    return (double)kiln_round_up(sides[DOWN], RUN) * (double)sides[ACROSS] * (double)sides[DEEP];
}

static double count_windows(const kiln_pool_boxes *boxes) {
    return volume(boxes->sources) * (double)boxes->axes[KILN_POOL_FIRST].window;
}

static double load_of(const kiln_request *request, const kiln_schedule *schedule,
                      const kiln_pool_boxes *boxes) {
    const kiln_pool_box_tuning *tuning = schedule->instance->tuning;
    const kiln_kernel *kernel = &schedule->instance->kernels[0];
    (void)request;
    return fmax(count_windows(boxes) / (kernel->threads * tuning->depth),
                volume(boxes->results) * SUM_BYTES / kernel->shared_bytes);
}

/* How many rows or columns the indices tell apart. */
static int64_t count_named(const kiln_pool_axis *axis) {
    return axis->output_weight != 0 ? axis->length : axis->window;
}

static void make_args(const kiln_pool_boxes *boxes, kiln_pool_scatter_args *args) {
    const kiln_pool_axis *down = kiln_pool_side(boxes, DOWN);
    const kiln_pool_axis *across = kiln_pool_side(boxes, ACROSS);
    const int64_t *results = boxes->results;
    const int64_t sums[] = {kiln_round_up(results[DOWN], RUN), results[ACROSS], results[DEEP]};
    args->windows = kiln_pool_number_runs(boxes, boxes->sources, DOWN, RUN);
    args->elements = kiln_pool_number_runs(boxes, results, DOWN, RUN);
    kiln_pool_pack_places(boxes, sums, SUM_BYTES, args->sum_steps);
    args->index_count = (uint32_t)(count_named(down) * count_named(across));
    args->index_row = kiln_make_divisor(count_named(across));
    const kiln_pool_axis *first = &boxes->axes[KILN_POOL_FIRST];
    args->slice_runs = kiln_make_divisor(args->windows.count);
    args->slice_dilation = (uint32_t)first->dilation.value;
    args->slice_weight = (uint32_t)(first->output_weight / (uint64_t)first->stride);
    const int64_t overlap = first->window * kiln_min(down->window, boxes->sources[DOWN]) *
                            kiln_min(across->window, boxes->sources[ACROSS]);
    args->spare_bits = 64 - __builtin_clzll((uint64_t)overlap);
}

/* A thread's instructions. */
KILN_COEFFICIENT(START, 210);
KILN_COEFFICIENT(WINDOW, 98);
KILN_COEFFICIENT(RESULT, 39.2);

static bool schedule_scatter(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    if (!kiln_pool_selects(problem->mode)) {
        return kiln_refuse(request, "it is not for mode %s", kiln_pool_mode_name(problem->mode));
    }
    kiln_pool_boxes boxes;
    if (!kiln_pool_begin_boxes(request, &boxes) ||
        !kiln_pool_fit_boxes(request, schedule, &boxes, RUN, load_of)) {
        return false;
    }
    kiln_pool_box_state *state = KILN_STATE(kiln_pool_box_state, schedule);
    const int index_bytes = problem->args.common.index_bytes;
    state->kernel = &schedule->instance->kernels[index_bytes / 4];
    make_args(&boxes, &state->args.scatter);
    const kiln_device_info *device = request->device;
    const double work =
        WINDOW(device) * count_windows(&boxes) + RESULT(device) * volume(boxes.results);
    const kiln_pool_demand demand = {
        .instructions = START(device) + work / state->kernel->threads,
        .trips = 2,
    };
    kiln_pool_estimate_boxes(request, schedule, &boxes, demand);
    return true;
}

const kiln_algorithm kiln_pool_bwd_scatter = {
    .admits = kiln_pool_admits_boxes,
    .schedule = schedule_scatter,
    .launch = kiln_pool_launch_boxes,
};
