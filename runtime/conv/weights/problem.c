#include "conv/weights/problem.h"

#include "conv/copies.h"
#include "conv/patches.h"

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

static bool add_layer(const kiln_request *request, kiln_schedule *schedule,
                      const kiln_conv_layer *layer, const kiln_place *places,
                      kiln_frame *const *frames) {
    kiln_conv_problem inner = {.common.frames = frames};
    return kiln_conv_describe(&inner, layer) == KILN_OK &&
           kiln_add_main(request, schedule, &inner.common, places);
}

static bool with_merged_taps(const kiln_request *request, kiln_schedule *schedule) {
    static const kiln_place places[] = {{.operand = 0}, {.operand = 1}, {.operand = 2}};
    kiln_conv_layer merged = kiln_conv_problem_of(request)->layer;
    return kiln_conv_merge_taps(&merged) && add_layer(request, schedule, &merged, places, NULL);
}

static bool add_main(const kiln_request *request, kiln_schedule *schedule,
                     const kiln_conv_layer *layer, const kiln_place *places) {
    static kiln_frame *const frames[] = {with_merged_taps, NULL};
    return add_layer(request, schedule, layer, places, frames);
}

static bool copy(const kiln_request *request, kiln_schedule *schedule, bool pads) {
    const kiln_conv_copying how = {
        .layer = &kiln_conv_problem_of(request)->layer, .add_main = add_main, .pads = pads};
    return kiln_conv_schedule_copies(request, schedule, &how);
}

static bool through_copies(const kiln_request *request, kiln_schedule *schedule) {
    return copy(request, schedule, false);
}

static bool through_padded_copies(const kiln_request *request, kiln_schedule *schedule) {
    return copy(request, schedule, true);
}

kiln_frame *const kiln_conv_weights_frames[] = {with_merged_taps, through_copies,
                                                through_padded_copies, NULL};
