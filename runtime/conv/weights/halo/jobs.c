/* Which problems a halo kernel takes, and how it shares out their channels. */
#include "conv/weights/halo/task.h"
#include "core/arithmetic.h"

#include <inttypes.h>

enum {
    MOST_LENGTH = 1 << 29, /* so that a kernel's coordinates fit in 32 bits */
    MOST_REACH = 1 << 12,  /* of a stride, a dilation or a window */
    MOST_BUNDLE_CHANNELS = 64,
    SECTOR_BYTES = 32
};

static bool is_point(const kiln_conv_axis *axis) {
    return axis->input <= 1 && axis->output <= 1 && axis->window <= 1 && axis->pad <= 0;
}

static bool has_phases(const kiln_conv_axis *axis, const kiln_halo_tuning *tuning) {
    return axis->stride == 1 && axis->output >= axis->dilation && tuning->form != KILN_HALO_STEM;
}

/* Spatial axes of a single point go last, so that strips run along an axis with some length. */
static void order_axes(kiln_halo_task *task) {
    const kiln_conv_shape *shape = &task->problem->shape;
    const int64_t bytes = task->problem->element_bytes;
    const kiln_halo_axis point = {1, 1, 1, 1, 1, 0, 0, 0, 1};
    int count = 0;
    task->phases = 1;
    for (int index = KILN_CONV_WIDTH; index >= 0; index--) {
        const kiln_conv_axis *axis = &shape->axes[index];
        if (!is_point(axis)) {
            const bool is_dealt = has_phases(axis, task->tuning);
            task->phases *= is_dealt ? axis->dilation : 1;
            task->axes[count++] = (kiln_halo_axis){
                .input = axis->input,
                .output = axis->output,
                .window = axis->window,
                .stride = axis->stride,
                .dilation = is_dealt ? 1 : axis->dilation,
                .gap = is_dealt ? axis->dilation : 1,
                .pad = axis->pad,
                .x_stride = shape->x.space[index] * bytes,
                .dy_stride = shape->dy.space[index] * bytes,
            };
        }
    }
    while (count < KILN_HALO_AXES) {
        task->axes[count++] = point;
    }
    kiln_halo_axis *batch = &task->axes[KILN_HALO_N];
    batch->input = shape->batch;
    batch->output = shape->batch;
    batch->x_stride = shape->x.outer * bytes;
    batch->dy_stride = shape->dy.outer * bytes;
}

static bool check_sizes(const kiln_request *request, const kiln_halo_task *task) {
    if (task->problem->shape.positions > MOST_LENGTH || task->problem->sums > MOST_LENGTH / 4) {
        return kiln_refuse(request, "dy has over 2^29 positions, or dw over 2^27 elements");
    }
    for (int index = 0; index < KILN_HALO_AXES; index++) {
        const kiln_halo_axis *axis = &task->axes[index];
        if (axis->stride > MOST_REACH || axis->gap > MOST_REACH ||
            (axis->window - 1) * axis->dilation > MOST_REACH) {
            return kiln_refuse(request, "a stride, a dilation or a window is over %d", MOST_REACH);
        }
        if ((axis->input > 1 && axis->x_stride > INT32_MAX) ||
            (axis->output > 1 && axis->dy_stride > INT32_MAX)) {
            return kiln_refuse(request, "x or dy has a stride of 2^31 bytes or more");
        }
        const int64_t longest = index == KILN_HALO_W ? MOST_LENGTH / 16 : MOST_LENGTH;
        if (axis->input > longest || axis->pad > longest || axis->output * axis->stride > longest) {
            return kiln_refuse(request, "an axis of x is longer than %" PRId64, longest);
        }
    }
    return true;
}

/* `byte_counts` is the bitwise or of all that a unit must divide. */
static int32_t widest_unit(const kiln_request *request, int operand, int64_t byte_counts) {
    const int64_t all = byte_counts | kiln_clamp(kiln_operand_alignment(request, operand), 2, 16);
    const int32_t element_bytes = kiln_conv_problem_of(request)->element_bytes;
    return all % 16 == 0 ? 16 : all % 4 == 0 ? 4 : element_bytes;
}

/* Every slab has all of a stem's channels, and one job's filters. */
static bool bundle_stem(const kiln_request *request, kiln_halo_task *task) {
    const kiln_conv_shape *shape = &task->problem->shape;
    const kiln_halo_axis *axes = task->axes;
    const int64_t pixel_bytes = shape->channels * task->problem->element_bytes;
    if (axes[KILN_HALO_W].input > 1 && axes[KILN_HALO_W].x_stride != pixel_bytes) {
        return kiln_refuse(request, "the rows of x have gaps");
    }
    int64_t byte_counts = axes[KILN_HALO_W].input * pixel_bytes;
    for (int index = KILN_HALO_H; index < KILN_HALO_AXES; index++) {
        byte_counts |= axes[index].input > 1 ? axes[index].x_stride : 0;
    }
    task->x_unit_bytes = widest_unit(request, KILN_CONV_X, byte_counts);
    task->bundle_channels = shape->channels;
    task->bundle_filters = task->tuning->job_filters;
    task->bundles = kiln_ceil_div(shape->filters, task->bundle_filters);
    return true;
}

static bool bundle_groups(const kiln_request *request, kiln_halo_task *task) {
    const kiln_conv_shape *shape = &task->problem->shape;
    const kiln_halo_tuning *tuning = task->tuning;
    int64_t groups = 1;
    while (groups < shape->groups && ((groups * shape->channels & (tuning->column_channels - 1)) ||
                                      (groups * shape->filters & (tuning->piece_filters - 1)))) {
        groups *= 2;
    }
    groups = kiln_min(groups, shape->groups);
    task->bundle_channels = groups * shape->channels;
    task->bundle_filters = groups * shape->filters;
    task->bundles = kiln_ceil_div(shape->groups, groups);
    if (task->bundle_channels > MOST_BUNDLE_CHANNELS) {
        return kiln_refuse(request, "a bundle of groups has %" PRId64 " channels, over %d",
                           task->bundle_channels, MOST_BUNDLE_CHANNELS);
    }
    task->x_unit_bytes = widest_unit(request, KILN_CONV_X, task->problem->x.vector_bytes);
    return true;
}

/* Sliding reuses what one output has loaded for the next output's previous tap. */
bool kiln_halo_check_slide(const kiln_request *request, const kiln_halo_tuning *tuning) {
    const kiln_conv_axis *axis = &kiln_conv_problem_of(request)->shape.axes[KILN_CONV_WIDTH];
    for (int index = KILN_CONV_WIDTH; index > 0 && is_point(axis); index--) {
        axis--;
    }
    const int32_t slide = tuning->slide;
    if (slide > 1 && !is_point(axis) && !has_phases(axis, tuning) &&
        axis->stride != axis->dilation) {
        return kiln_refuse(request, "the stride along w differs from the dilation");
    }
    if (5 * kiln_round_up(axis->window, slide) > 6 * axis->window) {
        return kiln_refuse(request, "a window %" PRId64 " wide wastes much of its slides of %d",
                           axis->window, slide);
    }
    return true;
}

bool kiln_halo_make_task(const kiln_request *request, const kiln_instance *instance,
                         kiln_halo_task *task) {
    const kiln_halo_tuning *tuning = instance->tuning;
    task->problem = kiln_conv_problem_of(request);
    task->device = request->device;
    task->tuning = tuning;
    order_axes(task);
    const bool is_bundled =
        tuning->form == KILN_HALO_STEM ? bundle_stem(request, task) : bundle_groups(request, task);
    task->slides = kiln_ceil_div(task->axes[KILN_HALO_W].window, tuning->slide);
    if (!is_bundled || !check_sizes(request, task)) {
        return false;
    }
    task->threads = instance->kernels[0].threads;
    task->wave_size = request->device->wave_size;
    task->workers = task->threads / (tuning->form == KILN_HALO_FMA ? 1 : task->wave_size);
    task->resident = kiln_resident_blocks(request->device, &instance->kernels[0]);
    task->unit_blocks = task->resident / request->device->compute_units;
    task->channel_parts = kiln_ceil_div(task->bundle_channels, tuning->column_channels);
    task->columns = task->channel_parts * task->slides * task->axes[KILN_HALO_H].window *
                    task->axes[KILN_HALO_D].window;
    task->filter_parts = kiln_ceil_div(task->bundle_filters, tuning->job_filters);
    task->column_parts = kiln_ceil_div(task->columns, tuning->job_columns);
    task->dy_unit_bytes = widest_unit(request, KILN_CONV_DY, task->problem->dy.vector_bytes);
    return true;
}

kiln_halo_slabs kiln_halo_cut_slabs(const kiln_halo_task *task, int64_t most_bundles) {
    const int64_t x_bytes = task->bundle_channels * task->problem->element_bytes;
    const int64_t dy_bytes = task->bundle_filters * task->problem->element_bytes;
    kiln_halo_slabs slabs = {.count = kiln_ceil_div(task->bundles, most_bundles)};
    slabs.bundles = kiln_ceil_div(task->bundles, slabs.count);
    /* Slabs that end on a sector's edge fetch nothing twice. */
    const int64_t sector_bundles =
        SECTOR_BYTES >> __builtin_ctzll(SECTOR_BYTES | x_bytes | dy_bytes);
    if (slabs.count > 1 && most_bundles >= sector_bundles) {
        slabs.bundles = kiln_round_up(slabs.bundles, sector_bundles);
        slabs.bundles -= slabs.bundles > most_bundles ? sector_bundles : 0;
        slabs.count = kiln_ceil_div(task->bundles, slabs.bundles);
    }
    const int64_t jobs = slabs.bundles * task->filter_parts * task->column_parts;
    slabs.passes = kiln_ceil_div(jobs, task->workers);
    slabs.crew_jobs = kiln_ceil_div(jobs, slabs.passes);
    slabs.crews = task->workers / slabs.crew_jobs;
    slabs.x_bytes = slabs.bundles * x_bytes;
    slabs.dy_bytes = slabs.bundles * dy_bytes;
    return slabs;
}

void kiln_halo_set_jobs(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                        kiln_halo_args *args) {
    const kiln_conv_shape *shape = &task->problem->shape;
    const kiln_halo_tuning *tuning = task->tuning;
    args->slabs = kiln_make_divisor(slabs->count);
    args->passes = kiln_make_divisor(slabs->passes);
    args->slab_channels =
        tuning->form == KILN_HALO_STEM ? 0 : (int32_t)(slabs->bundles * task->bundle_channels);
    args->slab_filters = (int32_t)(slabs->bundles * task->bundle_filters);
    args->crew_jobs = kiln_make_divisor(slabs->crew_jobs);
    args->filter_parts = kiln_make_divisor(task->filter_parts);
    args->bundles = kiln_make_divisor(slabs->bundles);
    args->crews = (int32_t)slabs->crews;
    args->bundle_channels = (int32_t)task->bundle_channels;
    args->bundle_filters = (int32_t)task->bundle_filters;
    args->channel_parts = kiln_make_divisor(task->channel_parts);
    args->slides = kiln_make_divisor(task->slides);
    args->window_height = kiln_make_divisor(task->axes[KILN_HALO_H].window);
    args->columns = (int32_t)task->columns;
    args->group_filters = kiln_make_divisor(shape->filters);
    args->group_channels = kiln_make_divisor(shape->channels);
    args->filters = (int32_t)(shape->groups * shape->filters);
    args->window_width = (int32_t)task->axes[KILN_HALO_W].window;
}
