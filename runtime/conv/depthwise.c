#include "conv/depthwise.h"

#include "conv/correlation/problem.h"
#include "conv/weights/problem.h"

static const int64_t MOST_WEIGHTS = 1 << 28;

static bool check_groups(const kiln_request *request, int64_t channels, int64_t filters,
                         bool is_empty) {
    if (channels != 1 || filters != 1) {
        return kiln_refuse(request, "a group is not one channel and one filter");
    }
    return !is_empty || kiln_refuse(request, "an operand is empty");
}

bool kiln_depthwise_of_correlation(const kiln_request *request, kiln_depthwise_layer *layer) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    if (!check_groups(request, shape->channels, shape->filters, problem->is_empty)) {
        return false;
    }
    if (problem->target_dtype != problem->dtype) {
        return kiln_refuse(request, "the result has another type than the inputs");
    }
    *layer = (kiln_depthwise_layer){
        .batch = shape->batch,
        .channels = shape->groups,
        .axes = problem->layer_axes,
        .source = {KILN_CORRELATION_SOURCE, &shape->source, &problem->source},
        .target = {KILN_CORRELATION_TARGET, &shape->target, &problem->target},
        .element_bytes = problem->element_bytes,
        .bytes = problem->source_bytes + problem->target_bytes,
        .is_transposed = problem->is_transposed,
    };
    return problem->weights.span <= MOST_WEIGHTS ||
           kiln_refuse(request, "w spans more than 2^28 elements");
}

bool kiln_depthwise_of_weight_gradient(const kiln_request *request, kiln_depthwise_layer *layer) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    *layer = (kiln_depthwise_layer){
        .batch = shape->batch,
        .channels = shape->groups,
        .axes = shape->axes,
        .source = {KILN_CONV_X, &shape->x, &problem->x},
        .target = {KILN_CONV_DY, &shape->dy, &problem->dy},
        .element_bytes = problem->element_bytes,
        .bytes = problem->input_bytes,
        .sums_taps = true,
    };
    return check_groups(request, shape->channels, shape->filters, problem->is_empty);
}

bool kiln_depthwise_check_flat(const kiln_request *request, const kiln_depthwise_layer *layer) {
    const kiln_conv_axis *depth = &layer->axes[KILN_CONV_DEPTH];
    return (depth->input == 1 && depth->output == 1 && depth->window == 1 && depth->pad == 0) ||
           kiln_refuse(request, "the images have three axes");
}

kiln_depthwise_weights kiln_depthwise_weights_of(const kiln_request *request) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const int64_t row = problem->shape.weights.space[KILN_CONV_HEIGHT];
    const int64_t column = problem->shape.weights.space[KILN_CONV_WIDTH];
    const int64_t last_tap = (problem->layer_axes[KILN_CONV_HEIGHT].window - 1) * row +
                             (problem->layer_axes[KILN_CONV_WIDTH].window - 1) * column;
    const bool flips = problem->is_transposed;
    return (kiln_depthwise_weights){
        .first_tap = (int32_t)(flips ? last_tap : 0),
        .channel_stride = (int32_t)problem->shape.weights_group_stride,
        .row_stride = (int32_t)(flips ? -row : row),
        .column_stride = (int32_t)(flips ? -column : column),
    };
}
