#include "conv/planes/tiles.h"

#include "conv/spacings.h"
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

KILN_COEFFICIENT(START_MICROSECONDS, 1.49);
KILN_COEFFICIENT(TILE_MICROSECONDS, 1.53); /* that a block waits for a tile */
KILN_COEFFICIENT(TRAFFIC, 1.15);           /* over that of a plain copy */
KILN_COEFFICIENT(ALONE, 0.456);            /* a block's own time over its time at the issue rate */
/* Lanes that a unit issues in a cycle. AMD's is published, not measured. */
KILN_COEFFICIENT(ISSUE_RATE, 90.1, {"gfx9", 50}, {"sm_80", 60});
/* In instructions. */
KILN_COEFFICIENT(ACCESS, 8.1);
KILN_COEFFICIENT(STRIDED_ACCESS, 18.2); /* whose lanes meet in the banks */
KILN_COEFFICIENT(TAP, 2.69);
KILN_COEFFICIENT(SUMMED_TAP, 6.5);
KILN_COEFFICIENT(CHUNK, 154);
KILN_COEFFICIENT(JOB, 57.9);
KILN_COEFFICIENT(TILE, 822);
KILN_COEFFICIENT(WEIGHT, 100); /* to fetch one, or to add up its sums */

/* Offsets in a plane must stay clear of the mark that kernels give to padding. */
static const int64_t MOST_IN_A_PLANE = 1 << 26;
static const int64_t MOST_SPACING = 1 << 10;

/* A range keeps its place within 16 bytes, and the source's is followed by a zero. */
enum { SLACK_BYTES = 32 };

typedef struct cut {
    int64_t planes, patches; /* the second along the axis that bands cut */
    int64_t bands, jobs;
    int64_t source_bytes, target_bytes;
    double microseconds;
} cut;

typedef struct search {
    const kiln_device_info *device;
    const kiln_kernel *kernel;
    const kiln_depthwise_layer *layer;
    const kiln_planes_tiles *tiles;
    const kiln_planes_axis *axis; /* that bands cut */
    int64_t patch_length;         /* along it, of all classes together */
    int64_t patch_jobs;           /* of a plane, in that length */
    int64_t resident;
    double job_instructions;
    cut best;
} search;

static bool has_packed_planes(const kiln_depthwise_layer *layer, const kiln_conv_strides *strides,
                              int64_t rows, int64_t columns) {
    return (columns == 1 || strides->space[KILN_CONV_WIDTH] == 1) &&
           (rows == 1 || strides->space[KILN_CONV_HEIGHT] == columns) &&
           (layer->channels == 1 || strides->channel == rows * columns);
}

static bool check_layer(const kiln_request *request, const kiln_depthwise_layer *layer) {
    if (!kiln_depthwise_check_flat(request, layer)) {
        return false;
    }
    int64_t elements = 1;
    for (int index = KILN_CONV_HEIGHT; index <= KILN_CONV_WIDTH; index++) {
        const kiln_conv_axis *axis = &layer->axes[index];
        if (axis->stride > MOST_SPACING || axis->dilation > MOST_SPACING) {
            return kiln_refuse(request, "a stride or a dilation is over 1024");
        }
        const int64_t reach =
            (axis->output - 1) * axis->stride + (axis->window - 1) * axis->dilation;
        elements *= kiln_min(kiln_max(axis->input + axis->pad, reach + 1), MOST_IN_A_PLANE + 1);
    }
    return (elements <= MOST_IN_A_PLANE && layer->channels <= MOST_IN_A_PLANE) ||
           kiln_refuse(request,
                       "a padded plane has over 2^26 elements, or a sample as many planes");
}

static kiln_planes_axis describe_axis(const kiln_conv_axis *axis, bool flips, int64_t patch) {
    const kiln_spacings spacings = kiln_find_spacings(axis, flips);
    const int64_t up = flips ? axis->stride : 1;
    const int64_t down = flips ? 1 : axis->stride;
    const int64_t target = flips ? axis->input : axis->output;
    return (kiln_planes_axis){
        .source = (int32_t)(flips ? axis->output : axis->input),
        .target = (int32_t)target,
        .window = (int32_t)axis->window,
        .down = (int32_t)down,
        .dilation = (int32_t)axis->dilation,
        .pad = (int32_t)(flips ? (axis->window - 1) * axis->dilation - axis->pad : axis->pad),
        .up = kiln_make_divisor(up),
        .classes = kiln_make_divisor(spacings.targets),
        .tap_spacing = kiln_make_divisor(spacings.taps),
        .source_spacing = (int32_t)spacings.sources,
        .patches = kiln_make_divisor(kiln_ceil_div(target, spacings.targets * patch)),
    };
}

/* The classes of taps that a patch goes through, and the taps in each. */
static int64_t count_tap_classes(const kiln_planes_axis *axis) {
    return axis->up.value > 1 ? 1 : kiln_min(axis->tap_spacing.value, axis->window);
}

static double count_class_taps(const kiln_planes_axis *axis) {
    return axis->up.value > 1 ? (double)kiln_ceil_div(axis->window, axis->tap_spacing.value)
                              : (double)axis->window / (double)count_tap_classes(axis);
}

static double count_job(const search *own, const kiln_planes_tuning *tuning, int rows) {
    const kiln_device_info *device = own->device;
    const double tap_rows = count_class_taps(&own->tiles->height);
    const double tap_columns = count_class_taps(&own->tiles->width);
    const double chunks = ceil(tap_columns / tuning->taps);
    const double loads = (tap_rows + rows - 1) * (chunks * (tuning->run - 1) + tap_columns);
    const double tap =
        rows * tuning->run + (own->layer->sums_taps ? SUMMED_TAP(device) : TAP(device));
    const int64_t classes =
        count_tap_classes(&own->tiles->height) * count_tap_classes(&own->tiles->width);
    const double access =
        own->layer->axes[KILN_CONV_WIDTH].stride > 1 ? STRIDED_ACCESS(device) : ACCESS(device);
    return JOB(device) + rows * tuning->run * access +
           (double)classes *
               (chunks * CHUNK(device) + loads * access + tap_rows * tap_columns * tap);
}

static double estimate(const search *own, const cut *option) {
    const kiln_device_info *device = own->device;
    const kiln_depthwise_layer *layer = own->layer;
    const int64_t threads = own->kernel->threads;
    const int64_t tiles =
        layer->batch * option->bands * kiln_ceil_div(layer->channels, option->planes);
    const double rounds = (double)kiln_ceil_div(option->jobs, threads / option->planes);
    const double weights = (double)(option->planes * own->tiles->taps) * WEIGHT(device);
    const double tile_issue =
        ((double)threads * (TILE(device) + rounds * own->job_instructions) + weights) /
        (ISSUE_RATE(device) * device->clock_megahertz);
    const double issue = (double)kiln_ceil_div(tiles, device->compute_units) * tile_issue;
    const double waits = (double)kiln_ceil_div(tiles, own->resident) *
                         (TILE_MICROSECONDS(device) + ALONE(device) * tile_issue);
    const double bytes = (double)tiles * (double)(option->source_bytes + option->target_bytes);
    const double memory = TRAFFIC(device) * kiln_memory_microseconds(device, bytes);
    return START_MICROSECONDS(device) + KILN_OVERLAP(4, issue, waits, memory);
}

/* Is false if such a tile does not fit. */
static bool consider(search *own, int64_t most_planes, int64_t most_patches) {
    const kiln_depthwise_layer *layer = own->layer;
    const kiln_planes_tiles *tiles = own->tiles;
    const kiln_planes_axis *axis = own->axis;
    cut option = {.bands = kiln_ceil_div(axis->patches.value, most_patches)};
    option.planes = kiln_ceil_div(layer->channels, kiln_ceil_div(layer->channels, most_planes));
    option.patches = kiln_ceil_div(axis->patches.value, option.bands);
    option.jobs = option.patches * own->patch_jobs;
    const int64_t targets = kiln_min(option.patches * own->patch_length, axis->target);
    const int64_t reach = (targets - 1) * axis->down + (int64_t)(axis->window - 1) * axis->dilation;
    const int64_t sources =
        option.bands > 1 ? kiln_min(reach / axis->up.value + 2, axis->source) : axis->source;
    const int64_t bytes = option.planes * layer->element_bytes;
    option.source_bytes = bytes * sources * (tiles->is_flat ? 1 : tiles->width.source);
    option.target_bytes = bytes * targets * (tiles->is_flat ? 1 : tiles->width.target);
    const int64_t floats = layer->sums_taps ? (int64_t)tiles->taps * (own->kernel->threads + 1)
                                            : option.planes * (tiles->taps | 1);
    if (option.source_bytes + option.target_bytes + 2 * (SLACK_BYTES + 16) + 4 * floats >
        own->kernel->shared_bytes) {
        return false;
    }
    option.microseconds = estimate(own, &option);
    if (option.microseconds < own->best.microseconds) {
        own->best = option;
    }
    return true;
}

/* Bands that give the threads 1, 2, 4 or 8 jobs each, or else the largest that fit; then ever more
 * whole planes. */
static void try_cuts(search *own) {
    const int64_t threads = own->kernel->threads;
    const int64_t all = own->axis->patches.value;
    for (int64_t rounds = 1; rounds <= 8; rounds *= 2) {
        int64_t patches = kiln_max(rounds * threads / own->patch_jobs, 1);
        if (patches >= all) {
            break;
        }
        while (!consider(own, 1, patches) && patches > 1) {
            patches = patches * 3 / 4;
        }
    }
    int64_t planes = 1;
    while (planes <= kiln_min(threads, 2 * own->layer->channels) && consider(own, planes, all)) {
        planes += (planes & (planes - 1)) == 0 ? kiln_max(planes / 2, 1) : planes / 3;
    }
    for (int64_t patches = all / 2; patches >= 1 && own->best.planes == 0; patches /= 2) {
        (void)consider(own, 1, patches);
    }
}

bool kiln_planes_cut(const kiln_request *request, kiln_schedule *schedule,
                     const kiln_depthwise_layer *layer, kiln_planes_tiles *tiles) {
    if (!check_layer(request, layer)) {
        return false;
    }
    const kiln_planes_tuning *tuning = schedule->instance->tuning;
    const kiln_conv_axis *height = &layer->axes[KILN_CONV_HEIGHT];
    const kiln_conv_axis *width = &layer->axes[KILN_CONV_WIDTH];
    const bool is_flat = height->input == 1 && height->output == 1;
    const int rows = is_flat ? 1 : tuning->rows;
    *tiles = (kiln_planes_tiles){
        .source_sample_stride = layer->source.strides->outer,
        .target_sample_stride = layer->target.strides->outer,
        .height = describe_axis(height, layer->is_transposed, rows),
        .width = describe_axis(width, layer->is_transposed, tuning->run),
        .is_flat = is_flat,
        .channels = (int32_t)layer->channels,
        .taps = (int32_t)(height->window * width->window),
    };
    if (!has_packed_planes(layer, layer->source.strides, tiles->height.source,
                           tiles->width.source) ||
        !has_packed_planes(layer, layer->target.strides, tiles->height.target,
                           tiles->width.target)) {
        return kiln_refuse(request, "a sample is not packed and channels-first");
    }
    kiln_planes_axis *axis = is_flat ? &tiles->width : &tiles->height;
    search own = {
        .device = request->device,
        .kernel = &schedule->instance->kernels[0],
        .layer = layer,
        .tiles = tiles,
        .axis = axis,
        .patch_length = (int64_t)axis->classes.value * (is_flat ? tuning->run : rows),
        .patch_jobs = (int64_t)tiles->height.classes.value * tiles->width.classes.value *
                      (is_flat ? 1 : tiles->width.patches.value),
        .resident = kiln_resident_blocks(request->device, &schedule->instance->kernels[0]),
        .best = {.microseconds = INFINITY},
    };
    if (own.patch_jobs > MOST_SPACING * 64) {
        return kiln_refuse(request, "its strides and dilations make too many classes of targets");
    }
    own.job_instructions = count_job(&own, tuning, rows);
    try_cuts(&own);
    const cut *best = &own.best;
    if (best->planes == 0) {
        return kiln_refuse(request, "the rows of one window do not fit in its shared memory");
    }
    const int64_t stacks = kiln_ceil_div(layer->channels, best->planes);
    if ((double)layer->batch * (double)(stacks * best->bands) > KILN_MAX_GRID_X) {
        return kiln_refuse(request, "it would need too many tiles");
    }
    axis->patches = kiln_make_divisor(best->patches);
    tiles->planes = (int32_t)best->planes;
    tiles->stacks = kiln_make_divisor(stacks);
    tiles->bands = kiln_make_divisor(best->bands);
    tiles->band = (int32_t)(best->patches * own.patch_length);
    tiles->slots = kiln_make_divisor(own.kernel->threads / best->planes);
    tiles->jobs = (int32_t)best->jobs;
    tiles->target_place = (int32_t)kiln_round_up(best->source_bytes + SLACK_BYTES, 16);
    tiles->taps_place =
        tiles->target_place + (int32_t)kiln_round_up(best->target_bytes + SLACK_BYTES, 16);
    schedule->microseconds = best->microseconds;
    return true;
}
