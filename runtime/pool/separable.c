/* Host logic of the separable templates, which pool a box along one axis and then the other. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "device/chunk_layout.h"
#include "pool/box.h"

enum { DOWN = KILN_POOL_DOWN, ACROSS = KILN_POOL_ACROSS, DEEP = KILN_POOL_DEEP, SIDES };

static int source_of(const kiln_pool_boxes *boxes) {
    return boxes->is_backward ? KILN_POOL_Y : KILN_POOL_X;
}

static int64_t source_bytes(const kiln_request *request, const kiln_pool_boxes *boxes) {
    return (int64_t)kiln_dtype_size(request->problem->operands[source_of(boxes)].tensor.dtype);
}

/* Sides join the line for as long as they continue it. Returns the image's size, and leaves how
 * many lines there are along each side, and their length. */
static int64_t lay_out_image(const kiln_request *request, const kiln_pool_boxes *boxes,
                             kiln_pool_image *image, int64_t lines[SIDES], int64_t *line_bytes) {
    const int64_t element_bytes = source_bytes(request, boxes);
    int64_t extent = element_bytes;
    bool is_one_line = true;
    for (int rank = 0; rank < SIDES; rank++) {
        const int side = kiln_pool_side_by_speed(boxes, rank);
        const int64_t length = boxes->sources[side];
        const int64_t stride =
            kiln_pool_side(boxes, side)->strides[source_of(boxes)] * element_bytes;
        is_one_line &= length == 1 || stride == extent;
        const int64_t step = is_one_line || length == 1 ? extent : kiln_line_pitch(extent, stride);
        image->steps[side] = (int32_t)step;
        image->line_steps[side] = is_one_line ? (int32_t)step : 0;
        lines[side] = is_one_line ? 1 : length;
        extent += (length - 1) * step;
        *line_bytes = is_one_line ? extent : *line_bytes;
    }
    return kiln_round_up(extent + KILN_CHUNK_BYTES - 1, KILN_CHUNK_BYTES);
}

/* The most rows of terms by which a run that reads them unchecked can pass either end. */
static int64_t count_overhang(const kiln_pool_boxes *boxes) {
    const kiln_pool_axis *axis = kiln_pool_side(boxes, DOWN);
    if (axis->dilation.value > 1 || axis->stride > (boxes->is_backward ? 1 : 2)) {
        return 0;
    }
    const int64_t pad_end =
        (axis->outputs - 1) * axis->stride + axis->window - axis->pad - axis->length;
    return kiln_max(boxes->is_backward ? axis->window - 1 - kiln_min(axis->pad, pad_end)
                                       : kiln_max(axis->pad, pad_end),
                    0);
}

/* Places the terms and the weights, and returns where the image can start. An odd pitch spreads
 * neighbouring columns over the banks. The last run of a column may read past its zeros. */
static int64_t lay_out_terms(const kiln_request *request, const kiln_pool_boxes *boxes, int run,
                             kiln_pool_separable_args *args) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const int64_t term_bytes = kiln_pool_selects(problem->mode) ? 2 * source_bytes(request, boxes)
                                                                : (int64_t)sizeof(float);
    const int64_t overhang = count_overhang(boxes);
    const int64_t pitch = (boxes->sources[DOWN] + overhang) | 1;
    const int64_t columns[] = {1, kiln_round_up(boxes->results[ACROSS], run), boxes->results[DEEP]};
    const int64_t first = (overhang + 1) * term_bytes;
    const int64_t size =
        kiln_pool_pack_places(boxes, columns, pitch * term_bytes, args->term_steps);
    args->terms = (int32_t)first;
    args->term_steps[DOWN] = (int32_t)term_bytes;
    int64_t end = kiln_round_up(first + size + 2 * term_bytes * run, KILN_CHUNK_BYTES);
    for (int side = 0; side < DEEP; side++) {
        args->weights[side] = (int32_t)end;
        end += boxes->is_backward ? boxes->sources[side] * (int64_t)sizeof(float) : 0;
    }
    return kiln_round_up(end, KILN_CHUNK_BYTES);
}

static double load_of(const kiln_request *request, const kiln_schedule *schedule,
                      const kiln_pool_boxes *boxes) {
    const kiln_pool_box_tuning *tuning = schedule->instance->tuning;
    kiln_pool_separable_args args;
    int64_t lines[SIDES];
    int64_t line_bytes = source_bytes(request, boxes);
    const int64_t image_bytes = lay_out_image(request, boxes, &args.image, lines, &line_bytes);
    return (double)(lay_out_terms(request, boxes, tuning->run, &args) + image_bytes) /
           schedule->instance->kernels[0].shared_bytes;
}

static void make_args(const kiln_request *request, const kiln_pool_boxes *boxes, int run,
                      kiln_pool_separable_args *args) {
    int64_t lines[SIDES];
    int64_t line_bytes = source_bytes(request, boxes);
    lay_out_image(request, boxes, &args->image, lines, &line_bytes);
    args->image.start = (int32_t)lay_out_terms(request, boxes, run, args);
    args->image.lines = kiln_pool_number_runs(boxes, lines, DOWN, 1);
    args->image.chunks =
        kiln_make_divisor(kiln_line_chunks(line_bytes, source_bytes(request, boxes)));
    args->image.operand_bytes = request->problem->operands[source_of(boxes)].span.end;

    const int64_t terms[] = {boxes->sources[DOWN], boxes->results[ACROSS], boxes->results[DEEP]};
    args->runs[ACROSS] = kiln_pool_number_runs(boxes, terms, ACROSS, run);
    args->runs[DOWN] = kiln_pool_number_runs(boxes, boxes->results, DOWN, run);
    for (int side = 0; side < DEEP; side++) {
        const kiln_pool_axis *axis = kiln_pool_side(boxes, side);
        args->image_steps[side] = kiln_make_divisor(args->image.steps[side]);
        args->index_steps[side] = (uint32_t)(axis->tap_weight / (uint64_t)axis->dilation.value);
    }
}

/* The sources that one run reads. */
static double count_reads(const kiln_pool_boxes *boxes, int side, int run) {
    const kiln_pool_axis *axis = kiln_pool_side(boxes, side);
    const bool is_long = axis->stride == 1 && axis->window >= run - 1;
    const bool is_three = axis->window == 3 && axis->stride <= (boxes->is_backward ? 1 : 2);
    if (axis->dilation.value == 1 && (is_long || is_three)) {
        return (double)((run - 1) * axis->stride + axis->window);
    }
    if (axis->dilation.value == 1 && axis->stride == 1 && axis->window >= run / 2 - 1) {
        return (double)(run - 2 + 2 * axis->window);
    }
    const double reach = (double)kiln_pool_reach(axis);
    return run *
           (boxes->is_backward ? 2 * ceil(reach / (double)axis->stride) : (double)axis->window);
}

/* The instructions to start and to copy a chunk; then those of a run along each side, and of each
 * of its reads and results. */
KILN_COEFFICIENT(START, 210);
KILN_COEFFICIENT(CHUNK, 70);
KILN_COEFFICIENT(RUN_ACROSS, 70);
KILN_COEFFICIENT(SUMMED_READ_ACROSS, 11.2);
KILN_COEFFICIENT(COMPARED_READ_ACROSS, 22.4);
KILN_COEFFICIENT(RESULT_ACROSS, 4.2);
KILN_COEFFICIENT(RUN_DOWN, 84);
KILN_COEFFICIENT(READ_DOWN, 5.6);
KILN_COEFFICIENT(SUM_DOWN, 11.2);
KILN_COEFFICIENT(CHOICE_DOWN, 42);
KILN_COEFFICIENT(QUOTIENT_DOWN, 90); /* of an average that counts its own taps */

static kiln_pool_demand count_demand(const kiln_request *request, const kiln_pool_boxes *boxes,
                                     const kiln_pool_box_state *state, int run) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const kiln_device_info *device = request->device;
    const kiln_pool_separable_args *args = &state->args.separable;
    const bool selects = kiln_pool_selects(problem->mode);
    const double chunks = args->image.lines.count * args->image.chunks.value;
    const double read = selects ? COMPARED_READ_ACROSS(device) : SUMMED_READ_ACROSS(device);
    const bool divides = !problem->is_backward && !args->box.lean.has_one_divisor;
    const double result = selects   ? CHOICE_DOWN(device)
                          : divides ? QUOTIENT_DOWN(device)
                                    : SUM_DOWN(device);
    const double across =
        RUN_ACROSS(device) + count_reads(boxes, ACROSS, run) * read + run * RESULT_ACROSS(device);
    const double down =
        RUN_DOWN(device) + count_reads(boxes, DOWN, run) * READ_DOWN(device) + run * result;
    const double work =
        CHUNK(device) * chunks + across * args->runs[ACROSS].count + down * args->runs[DOWN].count;
    return (kiln_pool_demand){
        .instructions = START(device) + work / state->kernel->threads,
        .trips = 2,
    };
}

static bool has_plain_indices(const kiln_request *request, const kiln_pool_boxes *boxes) {
    for (int side = 0; side < DEEP; side++) {
        const kiln_pool_axis *axis = kiln_pool_side(boxes, side);
        if (axis->tap_weight % (uint64_t)axis->dilation.value != 0) {
            return kiln_refuse(request, "a dilated window has window indices");
        }
    }
    return true;
}

static bool admits_separable(const kiln_request *request) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const kiln_pool_axis *first = &problem->args.axes[KILN_POOL_FIRST];
    if (first->window > 1 || first->stride > 1) {
        return kiln_refuse(request, "the window moves along three axes");
    }
    return kiln_pool_admits_boxes(request);
}

static bool schedule_separable(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_pool_problem *problem = (const kiln_pool_problem *)request->problem;
    const kiln_pool_box_tuning *tuning = schedule->instance->tuning;
    if (problem->is_backward ? kiln_pool_selects(problem->mode) : problem->mode != tuning->mode) {
        return kiln_refuse(request, "it is not for mode %s", kiln_pool_mode_name(problem->mode));
    }
    kiln_pool_boxes boxes;
    if (!kiln_pool_begin_boxes(request, &boxes) || !has_plain_indices(request, &boxes) ||
        !kiln_pool_fit_boxes(request, schedule, &boxes, tuning->run, load_of)) {
        return false;
    }
    kiln_pool_box_state *state = KILN_STATE(kiln_pool_box_state, schedule);
    const kiln_pool_lean_args *lean = &state->args.box.lean;
    const bool is_full = lean->common.index_bytes != 0 || !lean->has_one_divisor ||
                         (lean->common.is_y_wide && !problem->is_backward);
    state->kernel = &schedule->instance->kernels[is_full];
    make_args(request, &boxes, tuning->run, &state->args.separable);
    kiln_pool_estimate_boxes(request, schedule, &boxes,
                             count_demand(request, &boxes, state, tuning->run));
    return true;
}

const kiln_algorithm kiln_pool_separable = {
    .admits = admits_separable,
    .schedule = schedule_separable,
    .launch = kiln_pool_launch_boxes,
};
