#include "conv/weights/problem.h"

#include "core/arithmetic.h"

/* An operand's lengths, in the order of kiln_conv_strides. */
typedef struct extents {
    int64_t outer, space[KILN_CONV_AXES], channel;
} extents;

static extents extents_of(const kiln_conv_shape *shape, int operand) {
    const int64_t filters = shape->groups * shape->filters;
    extents lengths = {
        .outer = operand == KILN_CONV_DW ? filters : shape->batch,
        .channel = operand == KILN_CONV_X    ? shape->groups * shape->channels
                   : operand == KILN_CONV_DY ? filters
                                             : shape->channels,
    };
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        const kiln_conv_axis *own = &shape->axes[axis];
        lengths.space[axis] = operand == KILN_CONV_X    ? own->input
                              : operand == KILN_CONV_DY ? own->output
                                                        : own->window;
    }
    return lengths;
}

/* Also gives the axes of length 1 their strides. */
static kiln_conv_layout find_layout(kiln_conv_strides *strides, extents lengths, kiln_dtype dtype) {
    strides->channel = lengths.channel > 1 ? strides->channel : 1;
    kiln_conv_layout layout = {
        .is_channels_last = strides->channel == 1,
        .is_packed = strides->channel == 1,
        .span = 1 + (lengths.channel - 1) * kiln_abs(strides->channel),
    };
    int64_t packed_stride = lengths.channel * strides->channel;
    int64_t low_bits = lengths.channel;
    for (int axis = KILN_CONV_WIDTH; axis >= -1; axis--) {
        int64_t *stride = axis >= 0 ? &strides->space[axis] : &strides->outer;
        const int64_t length = axis >= 0 ? lengths.space[axis] : lengths.outer;
        *stride = length > 1 ? *stride : packed_stride;
        layout.is_channels_last &= *stride > 0;
        layout.is_packed &= *stride == packed_stride;
        layout.span += (length - 1) * kiln_abs(*stride);
        low_bits |= *stride;
        packed_stride = *stride * length;
    }
    const int64_t low_bytes = (low_bits & 15) * (int64_t)kiln_dtype_size(dtype) | 16;
    layout.vector_bytes = (int32_t)(low_bytes & -low_bytes);
    return layout;
}

void kiln_conv_find_facts(kiln_conv_problem *problem) {
    kiln_conv_shape *shape = &problem->shape;
    double touched = (double)shape->batch * (double)(shape->groups * shape->channels);
    shape->taps = 1;
    shape->positions = shape->batch;
    problem->is_pointwise = true;
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_conv_axis *axis = &shape->axes[index];
        const double covered = (double)axis->output * (double)axis->window;
        shape->taps *= axis->window;
        shape->positions *= axis->output;
        problem->is_pointwise &=
            axis->window == 1 && axis->stride == 1 && axis->pad == 0 && axis->output == axis->input;
        touched *= covered < (double)axis->input ? covered : (double)axis->input;
    }
    const int64_t filters = shape->groups * shape->filters;
    problem->sums = filters * shape->taps * shape->channels;
    problem->is_empty = touched == 0 || problem->sums == 0;
    problem->flops = 2 * (double)problem->sums * (double)shape->positions;
    problem->input_bytes =
        (touched + (double)shape->positions * (double)filters) * problem->element_bytes;
    problem->x = find_layout(&shape->x, extents_of(shape, KILN_CONV_X), problem->dtype);
    problem->dy = find_layout(&shape->dy, extents_of(shape, KILN_CONV_DY), problem->dtype);
    problem->dw = find_layout(&shape->dw, extents_of(shape, KILN_CONV_DW), problem->dw_dtype);
}

static kiln_conv_axis read_axis(const kiln_conv_bwd_weight_desc *desc, int index) {
    const int64_t output = desc->dy.lengths[2 + index];
    const int64_t window = desc->dw.lengths[2 + index];
    return (kiln_conv_axis){
        .input = desc->x.lengths[2 + index],
        .output = output,
        .window = window,
        .stride = output > 1 ? desc->strides[index] : 1,
        .dilation = window > 1 ? desc->dilations[index] : 1,
        .pad = desc->pads[index],
    };
}

void kiln_conv_describe(kiln_conv_problem *problem, const kiln_conv_bwd_weight_desc *desc) {
    const kiln_tensor *x = &problem->common.operands[KILN_CONV_X].tensor;
    const kiln_tensor *dy = &problem->common.operands[KILN_CONV_DY].tensor;
    const kiln_tensor *dw = &problem->common.operands[KILN_CONV_DW].tensor;
    kiln_conv_shape *shape = &problem->shape;
    *shape = (kiln_conv_shape){
        .batch = x->lengths[0],
        .groups = desc->groups,
        .channels = dw->lengths[1],
        .filters = dw->lengths[0] / desc->groups,
        .x = {.outer = x->strides[0], .channel = x->strides[1]},
        .dy = {.outer = dy->strides[0], .channel = dy->strides[1]},
        .dw = {.outer = dw->strides[0], .channel = dw->strides[1]},
    };
    /* Axes along which nothing happens are dropped, so that N,C,H,1 is as fast as N,C,H. */
    int place = KILN_CONV_WIDTH;
    for (int index = x->rank - 3; index >= 0; index--) {
        const kiln_conv_axis axis = read_axis(desc, index);
        if (axis.input != 1 || axis.output != 1 || axis.window != 1 || axis.pad != 0) {
            shape->axes[place] = axis;
            shape->x.space[place] = x->strides[2 + index];
            shape->dy.space[place] = dy->strides[2 + index];
            shape->dw.space[place--] = dw->strides[2 + index];
        }
    }
    for (; place >= 0; place--) {
        shape->axes[place] =
            (kiln_conv_axis){.input = 1, .output = 1, .window = 1, .stride = 1, .dilation = 1};
    }
    problem->dtype = x->dtype;
    problem->dw_dtype = dw->dtype;
    problem->element_bytes = (int32_t)kiln_dtype_size(x->dtype);
    problem->accumulates = desc->accumulate != 0;
    kiln_conv_find_facts(problem);
}
