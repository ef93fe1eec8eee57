#include "conv/correlation/grouped/layer.h"

#include "core/arithmetic.h"
#include "platform/platform.h"

/* Leaves room for a run that overhangs its axis. */
static const int64_t MOST_REACH = 1 << 28;
static const int64_t MOST_SPACING = 1 << 10;

enum { SECTOR_BYTES = 32, LINE_BYTES = 128 };

static bool check_size(const kiln_request *request) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    if (problem->is_empty) {
        return kiln_refuse(request, "an operand is empty");
    }
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_conv_axis *axis = &problem->layer_axes[index];
        if (axis->stride > MOST_SPACING || axis->dilation > MOST_SPACING) {
            return kiln_refuse(request, "a stride or a dilation is over 1024");
        }
        if (axis->input > MOST_REACH || axis->pad > MOST_REACH ||
            axis->output > MOST_REACH / axis->stride ||
            axis->window > MOST_REACH / axis->dilation) {
            return kiln_refuse(request, "an axis is longer than 2^28");
        }
    }
    return problem->weights.span <= MOST_REACH ||
           kiln_refuse(request, "w spans more than 2^28 elements");
}

bool kiln_grouped_check_layout(const kiln_request *request, kiln_schedule *schedule,
                               int source_vector, int target_vector) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    if (!problem->source.is_channels_last || !problem->target.is_channels_last) {
        return kiln_refuse(request, "the images are not both channels-last");
    }
    const int source_bytes = source_vector * problem->element_bytes;
    const int target_bytes = target_vector * (int)kiln_dtype_size(problem->target_dtype);
    if (problem->source.vector_bytes < source_bytes ||
        problem->target.vector_bytes < target_bytes) {
        return kiln_refuse(request, "a pixel is not whole, aligned vectors of %d channels",
                           target_vector);
    }
    if (kiln_operand_alignment(request, KILN_CORRELATION_SOURCE) < source_bytes ||
        kiln_operand_alignment(request, KILN_CORRELATION_TARGET) < target_bytes) {
        return kiln_refuse(request, "an image is not aligned to %d channels", target_vector);
    }
    schedule->alignments[KILN_CORRELATION_SOURCE] = source_bytes;
    schedule->alignments[KILN_CORRELATION_TARGET] = target_bytes;
    return check_size(request);
}

static kiln_grouped_axis describe_axis(const kiln_correlation_problem *problem, int index) {
    const kiln_correlation_shape *shape = &problem->shape;
    const kiln_conv_axis *axis = &problem->layer_axes[index];
    const bool flips = problem->is_transposed;
    return (kiln_grouped_axis){
        .source = (int32_t)shape->axes[index].source,
        .target = (int32_t)shape->axes[index].target,
        .window = (int32_t)axis->window,
        .down = (int32_t)(flips ? 1 : axis->stride),
        .dilation = (int32_t)axis->dilation,
        .pad = (int32_t)(flips ? (axis->window - 1) * axis->dilation - axis->pad : axis->pad),
        .up = kiln_make_divisor(flips ? axis->stride : 1),
        .tap_stride = (int32_t)(flips ? -shape->weights.space[index] : shape->weights.space[index]),
        .source_stride = shape->source.space[index] * problem->element_bytes,
        .target_stride =
            shape->target.space[index] * (int64_t)kiln_dtype_size(problem->target_dtype),
    };
}

void kiln_grouped_describe(const kiln_correlation_problem *problem, kiln_grouped_layer *layer) {
    const kiln_correlation_shape *shape = &problem->shape;
    *layer = (kiln_grouped_layer){
        .source_sample_stride = shape->source.outer * problem->element_bytes,
        .target_sample_stride =
            shape->target.outer * (int64_t)kiln_dtype_size(problem->target_dtype),
        .channels = kiln_make_divisor(shape->channels),
        .filters = kiln_make_divisor(shape->filters),
        .all_filters = (int32_t)(shape->groups * shape->filters),
        .channel_stride = (int32_t)shape->weights.channel,
        .filter_stride = (int32_t)shape->weights.outer,
        .group_stride = (int32_t)shape->weights_group_stride,
        .accumulates = problem->accumulates,
    };
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_grouped_axis axis = describe_axis(problem, index);
        layer->axes[index] = axis;
        layer->first_tap -= problem->is_transposed ? (axis.window - 1) * axis.tap_stride : 0;
    }
}

/* A tile is whole sectors, so that no two blocks write one, and at least a line if it may be. Of
 * such tiles it takes the narrowest that leaves the fewest lanes idle. */
int64_t kiln_grouped_choose_lanes(int64_t vectors, int vector_bytes, int64_t most) {
    const int32_t sector = SECTOR_BYTES / vector_bytes;
    const int32_t narrowest = (int32_t)kiln_clamp(LINE_BYTES / vector_bytes, 1, 32);
    const int32_t widest = (int32_t)most / sector * sector;
    int64_t best = vectors <= most || widest == 0 ? kiln_clamp(vectors, 1, most) : widest;
    int64_t least_idle = (best - vectors % best) % best;
    for (int32_t lanes = (int32_t)best / sector * sector; lanes >= narrowest; lanes -= sector) {
        const int32_t idle = (lanes - (int32_t)vectors % lanes) % lanes;
        if (idle <= least_idle) {
            best = lanes;
            least_idle = idle;
        }
    }
    return best;
}

bool kiln_grouped_set_steps(const kiln_request *request, kiln_grouped_layer *layer,
                            int64_t source_spacing, int64_t target_spacing) {
    const kiln_grouped_axis *width = &layer->axes[KILN_CONV_WIDTH];
    if (width->source_stride > UINT32_MAX / source_spacing ||
        width->target_stride > UINT32_MAX / target_spacing) {
        return kiln_refuse(request, "a row's pixels are too far apart");
    }
    layer->source_step = (uint32_t)(width->source_stride * source_spacing);
    layer->target_step = (uint32_t)(width->target_stride * target_spacing);
    return true;
}

kiln_status kiln_grouped_launch(const kiln_schedule *schedule, const kiln_call *call,
                                const kiln_epilogue *epilogue, int64_t blocks,
                                kiln_grouped_layer *layer) {
    layer->source = call->buffers[KILN_CORRELATION_SOURCE];
    layer->weights = call->buffers[KILN_CORRELATION_WEIGHTS];
    layer->target = call->buffers[KILN_CORRELATION_TARGET];
    layer->epilogue = kiln_bind_epilogue(epilogue, call);
    KILN_TRY(kiln_platform_launch_early(&schedule->instance->kernels[0], (kiln_grid){.x = blocks},
                                        KILN_NO_CLUSTER, layer, call->stream));
    return kiln_finish_epilogue(epilogue, call);
}
