#include "conv/direct/patches.h"

#include "core/arithmetic.h"
#include "core/costs.h"

KILN_COEFFICIENT(START_MICROSECONDS, 1.18);
KILN_COEFFICIENT(TRAFFIC, 1.02);       /* over that of a plain copy */
KILN_COEFFICIENT(NEAR_TRAFFIC, 0.984); /* in a channels-last weight gradient */
/* There a block reads a run of each pixel, and with it parts of its neighbours'. */
KILN_COEFFICIENT(RUN_WASTE_BYTES, 19.8);
KILN_COEFFICIENT(ALONE, 1.93); /* a block's own time over its time at the issue rate */
/* Lanes that a unit issues in a cycle. The other chips' are scaled, not measured. */
KILN_COEFFICIENT(ISSUE_RATE, 123, {"gfx9", 45}, {"sm_80", 54});
/* In instructions. */
KILN_COEFFICIENT(ACCESS, 4.98);
KILN_COEFFICIENT(NEAR_ACCESS, 3.73); /* in a channels-last weight gradient */
KILN_COEFFICIENT(PRODUCT, 0.977);
KILN_COEFFICIENT(JOB, 112);
/* Cycles of a unit for each cache line that a wave's access touches. */
KILN_COEFFICIENT(LOADED_LINE_CYCLES, 0.282);
KILN_COEFFICIENT(STORED_LINE_CYCLES, 2.24);

enum { LINE_BYTES = 128 };

/* So that coordinates and the threads' numbers fit in 32 bits. */
static const int64_t MOST_REACH = 1 << 24;
static const int64_t MOST_STEP = 1 << 28;
static const double MOST_JOBS = 0x1p30;

static bool is_short(int64_t stride, int64_t dilation) {
    return stride >= 0 && stride <= MOST_STEP && stride * dilation <= MOST_STEP;
}

static bool check_axis(const kiln_request *request, const kiln_depthwise_layer *layer, int index,
                       int window) {
    const kiln_conv_axis *axis = &layer->axes[index];
    if (axis->window != window) {
        return kiln_refuse(request, "the window is not %dx%d", window, window);
    }
    if (axis->stride > 2 || axis->stride != layer->axes[KILN_CONV_WIDTH].stride ||
        (axis->stride > 1 && axis->dilation > 1)) {
        return kiln_refuse(request, "the strides are neither both 1, nor both 2 with no dilation");
    }
    if (axis->input > MOST_REACH || axis->output > MOST_REACH || axis->pad > MOST_REACH ||
        axis->dilation > MOST_REACH) {
        return kiln_refuse(request, "an axis is longer than 2^24");
    }
    return (is_short(layer->source.strides->space[index], axis->dilation) &&
            is_short(layer->target.strides->space[index], axis->dilation)) ||
           kiln_refuse(request, "an image has a negative or vast stride within a plane");
}

/* Gives the patches of one class. A strided data gradient starts at the target that keeps the same
 * taps meeting sources in every patch. */
static int64_t cut_axis(const kiln_depthwise_layer *layer, int index, int64_t patch,
                        kiln_direct_extent *source, kiln_direct_extent *target) {
    const kiln_conv_axis *axis = &layer->axes[index];
    const bool flips = layer->is_transposed;
    const int64_t up = flips ? axis->stride : 1;
    const int64_t pad = flips ? (axis->window - 1) * axis->dilation - axis->pad : axis->pad;
    const int64_t lead = axis->window / 2 % up - pad;
    const int64_t first_target = -(lead & (up - 1));
    *source = (kiln_direct_extent){
        .length = (int32_t)(flips ? axis->output : axis->input),
        .first = (int32_t)((first_target + lead) / up),
        .stride = (int32_t)(layer->source.strides->space[index] * layer->element_bytes),
    };
    *target = (kiln_direct_extent){
        .length = (int32_t)(flips ? axis->input : axis->output),
        .first = (int32_t)first_target,
        .stride = (int32_t)(layer->target.strides->space[index] * layer->element_bytes),
    };
    source->step = (uint32_t)(source->stride * axis->dilation);
    target->step = (uint32_t)(target->stride * axis->dilation);
    return kiln_ceil_div(target->length - first_target, patch * axis->dilation);
}

static kiln_direct_image describe_image(const kiln_conv_strides *strides, int64_t element_bytes) {
    return (kiln_direct_image){.sample_stride = strides->outer * element_bytes,
                               .channel_stride = strides->channel * element_bytes};
}

static int count_rows(const kiln_instance *instance, const kiln_depthwise_layer *layer) {
    const kiln_direct_tuning *tuning = instance->tuning;
    return layer->axes[KILN_CONV_HEIGHT].stride == 1 ? tuning->rows : tuning->strided_rows;
}

static int count_run_bytes(const kiln_direct_image *image, int element_bytes, int most) {
    if ((int)image->columns.step != element_bytes) {
        return element_bytes;
    }
    const int64_t all = image->sample_stride | image->channel_stride | image->rows.stride |
                        (int64_t)image->columns.length * element_bytes | most;
    return (int)(all & -all);
}

int kiln_direct_store_bytes(const kiln_instance *instance, const kiln_direct_image *target,
                            int element_bytes) {
    const kiln_direct_tuning *tuning = instance->tuning;
    return target->columns.first != 0
               ? element_bytes
               : count_run_bytes(target, element_bytes, tuning->columns * element_bytes);
}

static bool has_pairs(const kiln_request *request, kiln_schedule *schedule,
                      const kiln_direct_image *image, int operand, int element_bytes) {
    const int bytes = 2 * element_bytes;
    schedule->alignments[operand] = bytes;
    return count_run_bytes(image, element_bytes, bytes) == bytes &&
           kiln_operand_alignment(request, operand) >= bytes;
}

/* The kernel knows where in a pair the usual padding starts a patch's sources. */
static bool check_pairs(const kiln_request *request, kiln_schedule *schedule,
                        const kiln_depthwise_layer *layer, const kiln_direct_layer *cut) {
    const int bytes = layer->element_bytes;
    const int up = layer->is_transposed ? cut->stride : 1;
    const int64_t lead = layer->axes[KILN_CONV_WIDTH].window / 2 / up;
    if (!has_pairs(request, schedule, &cut->source, layer->source.operand, bytes) ||
        (int)cut->target.columns.step != bytes ||
        (layer->sums_taps &&
         !has_pairs(request, schedule, &cut->target, layer->target.operand, bytes))) {
        return kiln_refuse(request, "the rows are not packed and undilated, in aligned pairs");
    }
    return (cut->source.columns.first + lead) % 2 == 0 ||
           kiln_refuse(request, "the padding starts a window elsewhere in a pair");
}

bool kiln_direct_cut(const kiln_request *request, kiln_schedule *schedule,
                     const kiln_depthwise_layer *layer, kiln_direct_layer *cut) {
    const kiln_instance *instance = schedule->instance;
    const kiln_direct_tuning *tuning = instance->tuning;
    if (!check_axis(request, layer, KILN_CONV_HEIGHT, tuning->window) ||
        !check_axis(request, layer, KILN_CONV_WIDTH, tuning->window) ||
        !kiln_depthwise_check_flat(request, layer)) {
        return false;
    }
    const kiln_conv_axis *height = &layer->axes[KILN_CONV_HEIGHT];
    const kiln_conv_axis *width = &layer->axes[KILN_CONV_WIDTH];
    cut->source = describe_image(layer->source.strides, layer->element_bytes);
    cut->target = describe_image(layer->target.strides, layer->element_bytes);
    const int64_t down = cut_axis(layer, KILN_CONV_HEIGHT, count_rows(instance, layer),
                                  &cut->source.rows, &cut->target.rows);
    const int64_t across = cut_axis(layer, KILN_CONV_WIDTH, tuning->columns, &cut->source.columns,
                                    &cut->target.columns);
    const int64_t plane_jobs = down * height->dilation * across * width->dilation;
    if ((double)plane_jobs * (double)layer->batch * (double)layer->channels > MOST_JOBS) {
        return kiln_refuse(request, "there are too many pixels");
    }
    cut->channels = (int32_t)layer->channels;
    cut->stride = (int32_t)width->stride;
    cut->column_classes = kiln_make_divisor(width->dilation);
    cut->patches_across = kiln_make_divisor(across);
    cut->row_classes = kiln_make_divisor(height->dilation);
    cut->plane_jobs = kiln_make_divisor(plane_jobs);
    return tuning->vector == 1 || check_pairs(request, schedule, layer, cut);
}

bool kiln_direct_has_near_channels(const kiln_direct_layer *cut) {
    return cut->source.channel_stride < cut->source.columns.stride;
}

/* What one thread does for a patch. */
typedef struct job {
    double loads, stores, products;
} job;

static job describe_job(const kiln_instance *instance, const kiln_depthwise_layer *layer,
                        const kiln_direct_layer *cut) {
    const kiln_direct_tuning *tuning = instance->tuning;
    const int rows = count_rows(instance, layer);
    const int window = tuning->window;
    const int up = layer->is_transposed ? cut->stride : 1;
    const int down = cut->stride / up;
    const int sources = (((rows - 1) * down + window - 1) / up + 1) *
                        (((tuning->columns - 1) * down + window - 1) / up + 1);
    const double targets = rows * tuning->columns;
    const double products = targets * window * window / (up * up);
    if (layer->sums_taps) {
        return (job){(sources + targets) / tuning->vector, 0, products};
    }
    const int store_bytes = kiln_direct_store_bytes(instance, &cut->target, layer->element_bytes);
    return (job){(double)sources / tuning->vector + window * window,
                 targets * layer->element_bytes / store_bytes, products};
}

/* Where rows are short, a wave's patches lie in many of them. */
static double count_lines(const kiln_device_info *device, const kiln_direct_layer *cut,
                          const kiln_direct_image *image) {
    if (kiln_direct_has_near_channels(cut)) {
        return 1;
    }
    const double planes = (double)device->wave_size / cut->plane_jobs.value;
    return 1 + fmin((double)device->wave_size / cut->patches_across.value,
                    planes * image->rows.length * image->rows.stride / LINE_BYTES);
}

static double near_traffic(const kiln_device_info *device, const kiln_depthwise_layer *layer,
                           int64_t block_channels) {
    const double run_bytes = (double)(block_channels * layer->element_bytes);
    return NEAR_TRAFFIC(device) +
           (block_channels < layer->channels ? RUN_WASTE_BYTES(device) / run_bytes : 0);
}

double kiln_direct_microseconds(const kiln_request *request, const kiln_instance *instance,
                                const kiln_depthwise_layer *layer, const kiln_direct_layer *cut,
                                kiln_direct_spread spread) {
    const kiln_device_info *device = request->device;
    const kiln_kernel *kernel = &instance->kernels[0];
    const job own = describe_job(instance, layer, cut);
    const bool is_near = layer->sums_taps && kiln_direct_has_near_channels(cut);
    const double instructions =
        JOB(device) + own.products * PRODUCT(device) +
        (own.loads + own.stores) * (is_near ? NEAR_ACCESS(device) : ACCESS(device));
    const double line_cycles =
        own.loads * count_lines(device, cut, &cut->source) * LOADED_LINE_CYCLES(device) +
        own.stores * count_lines(device, cut, &cut->target) * STORED_LINE_CYCLES(device);
    const double block_issue = kernel->threads *
                               ((double)spread.rounds * instructions + spread.more_instructions) /
                               (ISSUE_RATE(device) * device->clock_megahertz);
    const double block_lines = kernel->threads * (double)spread.rounds * line_cycles /
                               (device->wave_size * device->clock_megahertz);
    const double unit_blocks = (double)kiln_ceil_div(spread.blocks, device->compute_units);
    const double waits =
        (double)kiln_ceil_div(spread.blocks, kiln_resident_blocks(device, kernel)) * ALONE(device) *
        block_issue;
    const double memory =
        (is_near ? near_traffic(device, layer, spread.block_channels) : TRAFFIC(device)) *
        kiln_memory_microseconds(device, layer->bytes);
    return START_MICROSECONDS(device) +
           KILN_OVERLAP(2, unit_blocks * block_issue, unit_blocks * block_lines, waits, memory);
}
