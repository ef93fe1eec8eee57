#include "conv/weights/problem.h"

static void find_facts(kiln_conv_problem *problem) {
    const kiln_conv_shape *shape = &problem->shape;
    problem->is_pointwise = true;
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_conv_axis *axis = &shape->axes[index];
        problem->is_pointwise &=
            axis->window == 1 && axis->stride == 1 && axis->pad == 0 && axis->output == axis->input;
    }
    const int64_t filters = shape->groups * shape->filters;
    const double touched = kiln_conv_touched_inputs(shape);
    problem->sums = filters * shape->taps * shape->channels;
    problem->is_empty = touched == 0 || problem->sums == 0;
    problem->flops = 2 * (double)problem->sums * (double)shape->positions;
    problem->input_bytes =
        (touched + (double)shape->positions * (double)filters) * problem->element_bytes;
}

kiln_status kiln_conv_describe(kiln_conv_problem *problem, const kiln_conv_layer *layer) {
    problem->layer = *layer;
    KILN_TRY(kiln_conv_check_layer(&problem->layer, &problem->common));
    kiln_conv_layout layouts[KILN_LAYER_OPERANDS];
    kiln_conv_shape_layer(&problem->layer, &problem->shape, layouts);
    problem->x = layouts[KILN_LAYER_X];
    problem->dy = layouts[KILN_LAYER_Y];
    problem->dw = layouts[KILN_LAYER_W];
    problem->dtype = problem->common.types[0];
    problem->dw_dtype = layer->tensors[KILN_LAYER_W].dtype;
    problem->element_bytes = (int32_t)kiln_dtype_size(problem->dtype);
    problem->accumulates = layer->accumulate != 0;
    problem->allows_tf32 = problem->layer.math == KILN_MATH_TF32;
    find_facts(problem);
    return KILN_OK;
}

bool kiln_conv_check_channels_last(const kiln_request *request) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    if (problem->is_empty) {
        return kiln_refuse(request, "a tensor is empty");
    }
    return (problem->x.is_channels_last && problem->dy.is_channels_last) ||
           kiln_refuse(request, "x or dy is not channels-last");
}
