/* Host logic of the template `wide_groups`. The schedule's split is the number of parts. */
#include "conv/correlation/grouped/layer.h"
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

KILN_COEFFICIENT(START_MICROSECONDS, 2.09);
KILN_COEFFICIENT(TRAFFIC, 2.88); /* over that of a plain copy */
/* For one slab at one tap: to copy its weights, for a job to wait, and of a compute unit's time. */
KILN_COEFFICIENT(WEIGHTS_MICROSECONDS, 0.202);
KILN_COEFFICIENT(WAIT_MICROSECONDS, 0.277);
KILN_COEFFICIENT(SLAB_MICROSECONDS, 0.0351);
KILN_COEFFICIENT(JOB_SLABS, 4.47); /* that a job's start and end are worth */

enum { VECTOR = 8, ELEMENT_BYTES = 2 };

typedef struct wide_state {
    kiln_wide_groups_args args;
    kiln_epilogue epilogue;
} wide_state;

static bool check_layer(const kiln_request *request, const kiln_kernel *kernel) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    const kiln_conv_axis *depth = &problem->layer_axes[KILN_CONV_DEPTH];
    if (shape->groups == 1 || shape->channels % VECTOR != 0 || shape->filters % VECTOR != 0) {
        return kiln_refuse(request, "there are not several groups of whole vectors of %d", VECTOR);
    }
    if (depth->input != 1 || depth->output != 1 || depth->window != 1 || depth->pad != 0) {
        return kiln_refuse(request, "the images have three axes");
    }
    if (problem->accumulates || problem->target_dtype != problem->dtype) {
        return kiln_refuse(request,
                           "the result is accumulated or has another type than the inputs");
    }
    const double slabs =
        (double)shape->taps * (double)kiln_ceil_div(shape->channels, KILN_WIDE_SLAB);
    return slabs * KILN_WIDE_SLAB * KILN_WIDE_SLAB * ELEMENT_BYTES <= kernel->shared_bytes ||
           kiln_refuse(request, "the weights of %d filters do not fit in its shared memory",
                       KILN_WIDE_SLAB);
}

static bool cut_jobs(const kiln_request *request, kiln_wide_groups_args *args) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    kiln_grouped_layer *layer = &args->layer;
    kiln_grouped_describe(problem, layer);
    const kiln_grouped_axis *height = &layer->axes[KILN_CONV_HEIGHT];
    const kiln_grouped_axis *width = &layer->axes[KILN_CONV_WIDTH];
    layer->bands = kiln_make_divisor(kiln_ceil_div(height->target, height->up.value));
    layer->runs = kiln_make_divisor(kiln_ceil_div(width->target, width->up.value));
    const int64_t phases = (int64_t)height->up.value * width->up.value;
    const double pixels = (double)shape->batch * layer->bands.value * layer->runs.value;
    if (pixels * (double)phases > 0x1p30) {
        return kiln_refuse(request, "there are too many pixels");
    }
    const int64_t job_pixels = (int64_t)KILN_WIDE_LANE_PIXELS * request->device->wave_size / 4;
    layer->jobs = (int32_t)(kiln_ceil_div((int64_t)pixels, job_pixels) * phases);
    args->batch = (int32_t)shape->batch;
    args->slabs = kiln_make_divisor(kiln_ceil_div(shape->channels, KILN_WIDE_SLAB));
    args->slab_taps = (int32_t)(shape->taps * args->slabs.value);
    args->window_columns = kiln_make_divisor(width->window);
    args->group_tiles = kiln_make_divisor(kiln_ceil_div(shape->filters, KILN_WIDE_SLAB));
    layer->tiles = kiln_make_divisor(shape->groups * args->group_tiles.value);
    return true;
}

static double estimate(const kiln_request *request, const kiln_kernel *kernel,
                       const kiln_wide_groups_args *args, int64_t parts) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_device_info *device = request->device;
    const int64_t blocks = parts * args->layer.tiles.value;
    const int64_t jobs = kiln_ceil_div(args->layer.jobs, parts);
    const double slabs = args->slab_taps / (double)problem->phases + JOB_SLABS(device);
    const double rounds = (double)kiln_ceil_div(blocks, kiln_resident_blocks(device, kernel));
    const double turns = (double)kiln_ceil_div(jobs, kernel->threads / device->wave_size);
    const double waits = rounds * turns * slabs * WAIT_MICROSECONDS(device);
    const double work = (double)(kiln_ceil_div(blocks, device->compute_units) * jobs) * slabs *
                        SLAB_MICROSECONDS(device);
    const double memory =
        TRAFFIC(device) *
        kiln_memory_microseconds(device, problem->source_bytes + problem->target_bytes);
    return START_MICROSECONDS(device) + rounds * args->slab_taps * WEIGHTS_MICROSECONDS(device) +
           KILN_OVERLAP(3, waits, work, memory);
}

/* Tries those that fill the device once, twice or three times. */
static int64_t choose_parts(const kiln_request *request, const kiln_kernel *kernel,
                            const kiln_wide_groups_args *args) {
    const int64_t resident = kiln_resident_blocks(request->device, kernel);
    int64_t best = 1;
    double least = INFINITY;
    for (int64_t fills = 1; fills <= 3; fills++) {
        const int64_t parts =
            kiln_clamp(fills * resident / args->layer.tiles.value, 1, args->layer.jobs);
        const double time = estimate(request, kernel, args, parts);
        if (time < least) {
            best = parts;
            least = time;
        }
    }
    return best;
}

static bool schedule_wide(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_kernel *kernel = &schedule->instance->kernels[0];
    wide_state *state = KILN_STATE(wide_state, schedule);
    kiln_wide_groups_args *args = &state->args;
    if (!check_layer(request, kernel) ||
        !kiln_grouped_check_layout(request, schedule, VECTOR, VECTOR) || !cut_jobs(request, args)) {
        return false;
    }
    const int64_t parts = request->split > 0 ? request->split : choose_parts(request, kernel, args);
    if (parts > args->layer.jobs || parts * args->layer.tiles.value > KILN_MAX_GRID_X) {
        return kiln_refuse(request, "its pixels cannot be cut into %d parts", (int)parts);
    }
    args->part_jobs = (int32_t)kiln_ceil_div(args->layer.jobs, parts);
    schedule->split = (int32_t)parts;
    schedule->microseconds = estimate(request, kernel, args, parts);
    return kiln_schedule_epilogue(request, schedule, (kiln_epilogue_kind){0}, &state->epilogue);
}

static kiln_status launch_wide(const kiln_schedule *schedule, const kiln_call *call) {
    const wide_state *state = KILN_STATE(const wide_state, schedule);
    kiln_wide_groups_args args = state->args;
    const int64_t blocks = (int64_t)schedule->split * args.layer.tiles.value;
    return kiln_grouped_launch(schedule, call, &state->epilogue, blocks, &args.layer);
}

const kiln_algorithm kiln_correlation_wide_groups = {.schedule = schedule_wide,
                                                     .launch = launch_wide};
