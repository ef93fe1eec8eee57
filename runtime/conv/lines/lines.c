#include "conv/lines/lines.h"

#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

#include <stdlib.h>

KILN_COEFFICIENT(START_MICROSECONDS, 3.2);
KILN_COEFFICIENT(BLOCK_MICROSECONDS, 0.8);
KILN_COEFFICIENT(LINE_MICROSECONDS, 1.17); /* to place the movers */
KILN_COEFFICIENT(TRAFFIC, 1.12);           /* over that of a plain copy */

enum { ELEMENT_BYTES = 2, VECTOR_BYTES = 16, MOST_STACKED_SAMPLES = 8 };

/* So that coordinates fit in 32 bits. */
static const int64_t MOST_REACH = 1 << 26;
static const int64_t MOST_DILATION = 1 << 10;
static const int64_t MOST_STRIDE = 1 << 30;
static const double MOST_PLACES = 0x1p30;

/* One image along the height or the width. */
typedef struct extent {
    int64_t length; /* with the gaps */
    int64_t spacing, stride;
} extent;

/* A target meets the source at target + tap * dilation - pad. */
typedef struct line_axis {
    extent source, target;
    int64_t dilation, pad;
    int64_t panes, pane_taps;
} line_axis;

static bool check_axis(const kiln_request *request, const kiln_conv_axis *axis) {
    if (axis->stride != 1 && axis->stride != 2) {
        return kiln_refuse(request, "a stride is over 2");
    }
    if (axis->dilation > MOST_DILATION) {
        return kiln_refuse(request, "a dilation is over 1024");
    }
    return (axis->input <= MOST_REACH && axis->output <= MOST_REACH && axis->pad <= MOST_REACH &&
            axis->window <= MOST_REACH && axis->window * axis->dilation <= MOST_REACH) ||
           kiln_refuse(request, "an axis is longer than 2^26");
}

static bool has_vectors(const kiln_request *request, const kiln_depthwise_image *image) {
    return image->layout->is_channels_last && image->layout->vector_bytes >= VECTOR_BYTES &&
           kiln_operand_alignment(request, image->operand) >= VECTOR_BYTES;
}

static bool has_short_strides(const kiln_depthwise_image *image) {
    bool are_short = true;
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        are_short &= llabs(image->strides->space[axis]) < MOST_STRIDE;
    }
    return are_short;
}

static bool check_layer(const kiln_request *request, const kiln_lines_tuning *tuning,
                        const kiln_depthwise_layer *layer) {
    const kiln_conv_axis *depth = &layer->axes[KILN_CONV_DEPTH];
    const kiln_conv_axis *height = &layer->axes[KILN_CONV_HEIGHT];
    const kiln_conv_axis *width = &layer->axes[KILN_CONV_WIDTH];
    if (!layer->sums_taps && (height->window > tuning->rows || width->window > tuning->columns)) {
        return kiln_refuse(request, "the window is over %dx%d", tuning->rows, tuning->columns);
    }
    if (!has_vectors(request, &layer->source) || !has_vectors(request, &layer->target)) {
        return kiln_refuse(request, "an image is not channels-last in aligned vectors of 8");
    }
    if (!has_short_strides(&layer->source) || !has_short_strides(&layer->target)) {
        return kiln_refuse(request, "a stride within a sample reaches 2^30");
    }
    if (depth->window != 1 || depth->stride != 1 || depth->pad != 0 ||
        depth->input != depth->output) {
        return kiln_refuse(request, "the depth has a window, a stride or padding");
    }
    if (layer->batch > MOST_REACH || layer->channels > MOST_REACH || depth->input > MOST_REACH) {
        return kiln_refuse(request, "there are over 2^26 samples, channels or planes");
    }
    return check_axis(request, height) && check_axis(request, width);
}

static line_axis describe_axis(const kiln_depthwise_layer *layer, int index, int64_t most_taps) {
    const kiln_conv_axis *axis = &layer->axes[index];
    const extent input = {.length = axis->input, .spacing = 1};
    const extent output = {.length = (axis->output - 1) * axis->stride + 1,
                           .spacing = axis->stride};
    const bool flips = layer->is_transposed;
    line_axis made = {
        .source = flips ? output : input,
        .target = flips ? input : output,
        .dilation = axis->dilation,
        .pad = flips ? (axis->window - 1) * axis->dilation - axis->pad : axis->pad,
        .panes = kiln_ceil_div(axis->window, most_taps),
    };
    made.pane_taps = kiln_ceil_div(axis->window, made.panes);
    made.source.stride = layer->source.strides->space[index] * ELEMENT_BYTES / made.source.spacing;
    made.target.stride = layer->target.strides->space[index] * ELEMENT_BYTES / made.target.spacing;
    return made;
}

/* Samples of one row become the rows of a strip, so that the movers are placed less often. Gives
 * how many do. */
static int64_t stack_samples(const kiln_depthwise_layer *layer, line_axis *height) {
    if (height->source.length != 1 || height->target.length != 1 ||
        layer->axes[KILN_CONV_HEIGHT].window != 1 || height->pad != 0 ||
        llabs(layer->source.strides->outer) >= MOST_STRIDE ||
        llabs(layer->target.strides->outer) >= MOST_STRIDE) {
        return 1;
    }
    int64_t count = MOST_STACKED_SAMPLES;
    while (layer->batch % count != 0) {
        count--;
    }
    height->source = (extent){count, 1, layer->source.strides->outer * ELEMENT_BYTES};
    height->target = (extent){count, 1, layer->target.strides->outer * ELEMENT_BYTES};
    return count;
}

static int64_t count_class_targets(const line_axis *axis) {
    return kiln_ceil_div(axis->target.length, axis->dilation);
}

/* The least distance between strips at which a window reaches no further than the next one's
 * padding. */
static int64_t space_strips(const line_axis *axis) {
    const int64_t targets = count_class_targets(axis);
    const int64_t reach = targets + axis->pane_taps - 1;
    if (axis->panes > 1) {
        return reach;
    }
    const int64_t leading_zeros = kiln_max(axis->pad, 0) / axis->dilation;
    const int64_t sources_end =
        kiln_ceil_div(kiln_max(axis->source.length + axis->pad, 0), axis->dilation);
    return kiln_clamp(kiln_max(sources_end, reach - leading_zeros), targets, reach);
}

static kiln_line_image describe_image(const kiln_conv_strides *strides, int64_t stacked,
                                      const extent *rows, const extent *columns,
                                      int64_t row_classes) {
    return (kiln_line_image){
        .sample_stride = strides->outer * ELEMENT_BYTES * stacked,
        .plane_stride = (int32_t)(strides->space[KILN_CONV_DEPTH] * ELEMENT_BYTES),
        .row_stride = (int32_t)rows->stride,
        .column_stride = (int32_t)columns->stride,
        .step_stride = rows->stride * row_classes,
        .rows = (int32_t)rows->length,
        .columns = (int32_t)columns->length,
        .row_gaps = (int32_t)rows->spacing - 1,
        .column_gaps = (int32_t)columns->spacing - 1,
        .positions = KILN_LINE_POSITIONS,
    };
}

static bool count_rows(const kiln_request *request, const line_axis *height, const line_axis *width,
                       kiln_lines *lines) {
    const double places = (double)lines->batch * lines->planes.value * lines->pitch.value *
                          (double)(height->dilation * width->dilation);
    if (places > MOST_PLACES ||
        (places / lines->target.positions + 1) * lines->period.value > MOST_PLACES ||
        (double)lines->tiles.value * (double)(height->panes * width->panes) > MOST_PLACES) {
        return kiln_refuse(request, "there are too many pixels or weights");
    }
    const int64_t last_gap = lines->pitch.value - count_class_targets(width);
    const int64_t count = kiln_ceil_div((int64_t)places - last_gap, lines->target.positions);
    lines->rows = (int32_t)((count - 1) * lines->period.value + count_class_targets(height));
    return true;
}

bool kiln_lay_lines(const kiln_request *request, kiln_schedule *schedule,
                    const kiln_depthwise_layer *layer, kiln_lines *lines) {
    const kiln_lines_tuning *tuning = schedule->instance->tuning;
    if (!check_layer(request, tuning, layer)) {
        return false;
    }
    schedule->alignments[layer->source.operand] = VECTOR_BYTES;
    schedule->alignments[layer->target.operand] = VECTOR_BYTES;
    line_axis height = describe_axis(layer, KILN_CONV_HEIGHT, tuning->rows);
    const line_axis width = describe_axis(layer, KILN_CONV_WIDTH, tuning->columns);
    const int64_t stacked = stack_samples(layer, &height);
    *lines = (kiln_lines){
        .source = describe_image(layer->source.strides, stacked, &height.source, &width.source,
                                 height.dilation),
        .target = describe_image(layer->target.strides, stacked, &height.target, &width.target,
                                 height.dilation),
        .batch = (int32_t)(layer->batch / stacked),
        .channels = (int32_t)layer->channels,
        .pane_rows = (int32_t)height.pane_taps,
        .pane_columns = (int32_t)width.pane_taps,
        .pitch = kiln_make_divisor(space_strips(&width)),
        .column_classes = kiln_make_divisor(width.dilation),
        .row_classes = kiln_make_divisor(height.dilation),
        .planes = kiln_make_divisor(layer->axes[KILN_CONV_DEPTH].output),
        .tiles = kiln_make_divisor(kiln_ceil_div(layer->channels, tuning->channels)),
        .panes_across = kiln_make_divisor(width.panes),
        .panes_down = kiln_make_divisor(height.panes),
        .period = kiln_make_divisor(space_strips(&height)),
    };
    lines->source.first_row = (int32_t)-height.pad;
    lines->source.first_column = (int32_t)-width.pad;
    lines->source.pane_rows = (int32_t)(height.pane_taps * height.dilation);
    lines->source.pane_columns = (int32_t)(width.pane_taps * width.dilation);
    lines->target.positions -= lines->pane_columns - 1;
    return count_rows(request, &height, &width, lines);
}

int64_t kiln_count_part_blocks(const kiln_lines *lines) {
    return (int64_t)lines->tiles.value * lines->panes_across.value * lines->panes_down.value;
}

int64_t kiln_count_line_parts(const kiln_request *request, const kiln_schedule *schedule,
                              const kiln_lines *lines) {
    const int64_t resident = kiln_resident_blocks(request->device, &schedule->instance->kernels[0]);
    const int64_t blocks = kiln_count_part_blocks(lines);
    int64_t best = 1;
    int64_t least_steps = INT64_MAX;
    for (int64_t fills = 1; fills <= 4; fills++) {
        const int64_t rows = kiln_ceil_div(lines->rows, kiln_max(fills * resident / blocks, 1));
        const int64_t parts = kiln_ceil_div(lines->rows, rows);
        /* A block's start takes about as long as eight steps. */
        const int64_t steps =
            kiln_ceil_div(parts * blocks, resident) * (rows + lines->pane_rows + 8);
        if (steps < least_steps) {
            best = parts;
            least_steps = steps;
        }
    }
    return best;
}

bool kiln_cut_lines(const kiln_request *request, kiln_schedule *schedule, kiln_lines *lines,
                    int64_t parts, double step_microseconds, double bytes) {
    const kiln_device_info *device = request->device;
    const int64_t blocks = parts * kiln_count_part_blocks(lines);
    if (parts > lines->rows || blocks > KILN_MAX_GRID_X) {
        return kiln_refuse(request, "its rows cannot be cut into %d parts", (int)parts);
    }
    lines->part_rows = (int32_t)kiln_ceil_div(lines->rows, parts);
    const int64_t rounds =
        kiln_ceil_div(blocks, kiln_resident_blocks(device, &schedule->instance->kernels[0]));
    const double steps = lines->part_rows + lines->pane_rows - 1;
    const double step = step_microseconds + LINE_MICROSECONDS(device) / lines->period.value;
    const double walks = (double)rounds * (BLOCK_MICROSECONDS(device) + steps * step);
    /* A last tile that is not full leaves its unit's share of the bandwidth unused. */
    const kiln_lines_tuning *tuning = schedule->instance->tuning;
    const double slack = (double)lines->tiles.value * tuning->channels / lines->channels;
    const double memory = TRAFFIC(device) * kiln_memory_microseconds(device, slack * bytes);
    schedule->split = (int32_t)parts;
    schedule->microseconds = START_MICROSECONDS(device) + KILN_OVERLAP(3, walks, memory);
    return true;
}
