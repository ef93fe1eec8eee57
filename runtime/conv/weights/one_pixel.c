/* Host logic of `one_pixel`. */
#include "conv/weights/one_pixel_args.h"
#include "conv/weights/split/split.h"
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

enum { MOST_BATCH = 64, MOST_SPAN = 1 << 28 };

KILN_COEFFICIENT(START_MICROSECONDS, 0.58);
KILN_COEFFICIENT(ROUND_MICROSECONDS, 0.45); /* of the samples that are loaded at once */

/* What one unit finishes in a cycle. */
KILN_COEFFICIENT(SUMS_PER_CYCLE, 1.25);
KILN_COEFFICIENT(PRODUCTS_PER_CYCLE, 1.68);

typedef struct one_pixel_state {
    kiln_conv_state common;
    kiln_conv_one_pixel_args args;
} one_pixel_state;

static bool admits_one_pixel(const kiln_request *request) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    if (!problem->is_pointwise || problem->is_empty || shape->positions != shape->batch ||
        shape->groups != 1) {
        return kiln_refuse(request, "it takes only images of one pixel, with no pad or groups");
    }
    if (shape->batch > MOST_BATCH || kiln_max(problem->x.span, problem->dy.span) > MOST_SPAN) {
        return kiln_refuse(request, "the batch is over %d, or an input spans over 2^28 elements",
                           MOST_BATCH);
    }
    return request->split <= 1 || kiln_refuse(request, "it does not split a sum");
}

static kiln_conv_one_pixel_matrix describe_matrix(const kiln_conv_strides *strides,
                                                  int64_t element_bytes) {
    return (kiln_conv_one_pixel_matrix){
        .sample_stride = (uint32_t)(strides->outer * element_bytes),
        .channel_stride = (uint32_t)(strides->channel * element_bytes),
    };
}

static bool schedule_one_pixel(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    const kiln_device_info *device = request->device;
    const double rounds = (double)kiln_ceil_div(shape->batch, KILN_CONV_ONE_PIXEL_SAMPLES);
    const double cycles =
        (double)problem->sums / device->compute_units *
        (1 / SUMS_PER_CYCLE(device) + (double)shape->batch / PRODUCTS_PER_CYCLE(device));
    schedule->microseconds = START_MICROSECONDS(device) + rounds * ROUND_MICROSECONDS(device) +
                             cycles / device->clock_megahertz;
    if (!kiln_conv_set_split(request, schedule, 1, KILN_CONV_FILTER_TAP_CHANNEL,
                             KILN_CONV_STRIDED_DW)) {
        return false;
    }
    KILN_STATE(one_pixel_state, schedule)->args = (kiln_conv_one_pixel_args){
        .x = describe_matrix(&shape->x, problem->element_bytes),
        .dy = describe_matrix(&shape->dy, problem->element_bytes),
        .channels = kiln_make_divisor(shape->channels),
        .filters = (int32_t)shape->filters,
        .batch = (int32_t)shape->batch,
    };
    return true;
}

static kiln_status launch_one_pixel(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_kernel *kernel = &schedule->instance->kernels[0];
    kiln_conv_one_pixel_args args = KILN_STATE(const one_pixel_state, schedule)->args;
    args.x.data = call->buffers[KILN_CONV_X];
    args.dy.data = call->buffers[KILN_CONV_DY];
    args.output = kiln_conv_bind_output(schedule, call);
    const int64_t threads =
        kiln_ceil_div(args.filters, KILN_CONV_ONE_PIXEL_FILTERS) * args.channels.value;
    const kiln_grid grid = {.x = kiln_ceil_div(threads, kernel->threads)};
    return kiln_platform_launch_early(kernel, grid, KILN_NO_CLUSTER, &args, call->stream);
}

const kiln_algorithm kiln_conv_bwd_weight_one_pixel = {
    .admits = admits_one_pixel,
    .schedule = schedule_one_pixel,
    .launch = launch_one_pixel,
};
