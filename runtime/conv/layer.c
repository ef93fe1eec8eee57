#include "conv/layer.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/fields.h"

#include <inttypes.h>

static const char *name_of(const kiln_conv_layer *layer, kiln_layer_part part) {
    const kiln_conv_direction *direction = layer->direction;
    const int operand = direction->parts[0] == part ? 0 : direction->parts[1] == part ? 1 : 2;
    return direction->operation->fields[operand].about.name;
}

static void fill_defaults(kiln_conv_layer *layer) {
    layer->groups += layer->groups == 0;
    for (int axis = 0; axis < KILN_CONV_MAX_AXES; axis++) {
        layer->strides[axis] += layer->strides[axis] == 0;
        layer->dilations[axis] += layer->dilations[axis] == 0;
    }
}

static kiln_status add_operands(const kiln_conv_layer *layer, kiln_problem *problem) {
    const kiln_operand *first = &problem->operands[0];
    for (int index = 0; index < KILN_LAYER_OPERANDS; index++) {
        const kiln_layer_part part = layer->direction->parts[index];
        const kiln_tensor *tensor = &layer->tensors[part];
        const char *name = name_of(layer, part);
        KILN_TRY(kiln_add_field(problem, index, tensor));
        if (tensor->rank != first->tensor.rank) {
            return kiln_invalid("%s.rank is %d, but %s has rank %d", name, tensor->rank,
                                first->name, first->tensor.rank);
        }
        KILN_TRY(kiln_check_rank(name, tensor, 3, 2 + KILN_CONV_MAX_AXES));
    }
    return KILN_OK;
}

static kiln_status check_types(const kiln_problem *problem) {
    const kiln_operand *first = &problem->operands[0];
    const kiln_operand *second = &problem->operands[1];
    const kiln_operand *result = &problem->operands[KILN_LAYER_RESULT];
    const kiln_dtype dtype = first->tensor.dtype;
    const char *type = kiln_dtype_name(dtype);
    if (!kiln_is_16_bit(dtype) && dtype != KILN_F32) {
        return kiln_invalid("%s.dtype is %s; it must be f16, bf16 or f32", first->name, type);
    }
    if (second->tensor.dtype != dtype) {
        return kiln_invalid("%s.dtype is %s; it must be %s's, which is %s", second->name,
                            kiln_dtype_name(second->tensor.dtype), first->name, type);
    }
    if (result->tensor.dtype != dtype && result->tensor.dtype != KILN_F32) {
        return kiln_invalid("%s.dtype is %s; with %s %s it must be %s%s", result->name,
                            kiln_dtype_name(result->tensor.dtype), type, first->name, type,
                            dtype != KILN_F32 ? " or f32" : "");
    }
    return KILN_OK;
}

static kiln_status check_channels(const kiln_conv_layer *layer) {
    const char *x = name_of(layer, KILN_LAYER_X);
    const char *w = name_of(layer, KILN_LAYER_W);
    const int64_t channels = layer->tensors[KILN_LAYER_X].lengths[1];
    const int64_t *w_lengths = layer->tensors[KILN_LAYER_W].lengths;
    if (layer->groups < 0) {
        return kiln_invalid("groups is %" PRId64 "; it cannot be negative", layer->groups);
    }
    if (channels % layer->groups != 0 || w_lengths[0] % layer->groups != 0) {
        return kiln_invalid("groups is %" PRId64 ", but must divide %s's %" PRId64
                            " channels and %s's %" PRId64 " filters",
                            layer->groups, x, channels, w, w_lengths[0]);
    }
    if (w_lengths[1] != channels / layer->groups) {
        return kiln_invalid("%s.lengths[1] is %" PRId64 ", but %s has %" PRId64
                            " channels in each group",
                            w, w_lengths[1], x, channels / layer->groups);
    }
    return KILN_OK;
}

static kiln_status check_setting(const char *name, const int64_t *values, int axis, int least) {
    if (values[axis] < least || values[axis] > INT32_MAX) {
        return kiln_invalid("%s[%d] is %" PRId64 "; it must be %d to %d", name, axis, values[axis],
                            least, INT32_MAX);
    }
    return KILN_OK;
}

static kiln_status count_outputs(const kiln_conv_layer *layer, int axis, int64_t *outputs) {
    KILN_TRY(check_setting("strides", layer->strides, axis, 1));
    KILN_TRY(check_setting("dilations", layer->dilations, axis, 1));
    KILN_TRY(check_setting("pads", layer->pads, axis, 0));
    KILN_TRY(check_setting("pads_end", layer->pads_end, axis, 0));
    const char *w = name_of(layer, KILN_LAYER_W);
    const int64_t window = layer->tensors[KILN_LAYER_W].lengths[2 + axis];
    const int64_t dilation = layer->dilations[axis];
    const int64_t padded =
        layer->tensors[KILN_LAYER_X].lengths[2 + axis] + layer->pads[axis] + layer->pads_end[axis];
    if (window == 0) {
        return kiln_invalid("%s.lengths[%d] is 0, but a window needs a tap", w, 2 + axis);
    }
    if (padded == 0 || window - 1 > (padded - 1) / dilation) {
        return kiln_invalid("%s.lengths[%d] is %" PRId64 ": with dilation %" PRId64
                            " that window does not fit in %s's padded length of %" PRId64,
                            w, 2 + axis, window, dilation, name_of(layer, KILN_LAYER_X), padded);
    }
    *outputs = (padded - 1 - (window - 1) * dilation) / layer->strides[axis] + 1;
    return KILN_OK;
}

static kiln_status check_outputs(const kiln_conv_layer *layer) {
    const kiln_tensor *x = &layer->tensors[KILN_LAYER_X];
    int64_t lengths[KILN_MAX_RANK] = {x->lengths[0], layer->tensors[KILN_LAYER_W].lengths[0]};
    for (int axis = 0; axis < x->rank - 2; axis++) {
        KILN_TRY(count_outputs(layer, axis, &lengths[2 + axis]));
    }
    return kiln_check_shape(name_of(layer, KILN_LAYER_Y), &layer->tensors[KILN_LAYER_Y], x->rank,
                            lengths, "the convolution's output");
}

static kiln_status check_modes(const kiln_conv_layer *layer) {
    if (layer->accumulate != 0 && layer->accumulate != 1) {
        return kiln_invalid("accumulate is %" PRId64 "; it must be 0 or 1", layer->accumulate);
    }
    if (layer->math != KILN_MATH_EXACT && layer->math != KILN_MATH_TF32) {
        return kiln_invalid("math is %" PRId64 "; it must be KILN_MATH_EXACT or KILN_MATH_TF32",
                            layer->math);
    }
    return KILN_OK;
}

static void add_settings(const kiln_conv_layer *layer, kiln_problem *problem) {
    for (int axis = 0; axis < problem->rank - 2; axis++) {
        kiln_add_setting(problem, "stride", layer->strides[axis]);
        kiln_add_setting(problem, "dilation", layer->dilations[axis]);
        kiln_add_setting(problem, "pad", layer->pads[axis]);
    }
    kiln_add_setting(problem, "accumulate", layer->accumulate);
    kiln_add_setting(problem, "math", layer->math);
}

kiln_status kiln_conv_check_layer(kiln_conv_layer *layer, kiln_problem *problem) {
    problem->operation = layer->direction->operation;
    fill_defaults(layer);
    KILN_TRY(add_operands(layer, problem));
    KILN_TRY(check_types(problem));
    KILN_TRY(check_channels(layer));
    KILN_TRY(check_modes(layer));
    KILN_TRY(check_outputs(layer));
    problem->types[0] = problem->operands[0].tensor.dtype;
    problem->rank = problem->operands[0].tensor.rank;
    if (problem->types[0] != KILN_F32) {
        layer->math = KILN_MATH_EXACT;
    }
    add_settings(layer, problem);
    return KILN_OK;
}

static kiln_conv_axis read_axis(const kiln_conv_layer *layer, int index) {
    const int64_t output = layer->tensors[KILN_LAYER_Y].lengths[2 + index];
    const int64_t window = layer->tensors[KILN_LAYER_W].lengths[2 + index];
    return (kiln_conv_axis){
        .input = layer->tensors[KILN_LAYER_X].lengths[2 + index],
        .output = output,
        .window = window,
        .stride = output > 1 ? layer->strides[index] : 1,
        .dilation = window > 1 ? layer->dilations[index] : 1,
        .pad = layer->pads[index],
    };
}

/* `sources` has the tensor's axis for each of the shape's, or 0 for one that it lacks. */
static kiln_conv_layout find_layout(const kiln_tensor *tensor, const int sources[KILN_CONV_AXES],
                                    kiln_conv_strides *strides) {
    const int64_t channels = tensor->lengths[1];
    strides->channel = channels > 1 ? tensor->strides[1] : 1;
    kiln_conv_layout layout = {
        .is_channels_last = strides->channel == 1,
        .is_matrix = true,
        .span = 1 + (channels - 1) * kiln_abs(strides->channel),
    };
    int64_t packed_stride = channels * strides->channel;
    int64_t low_bits = channels;
    for (int axis = KILN_CONV_WIDTH; axis >= -1; axis--) {
        const int source = axis >= 0 ? sources[axis] : 0;
        const int64_t length = axis >= 0 && source == 0 ? 1 : tensor->lengths[source];
        const int64_t stride = length > 1 ? tensor->strides[source] : packed_stride;
        *(axis >= 0 ? &strides->space[axis] : &strides->outer) = stride;
        layout.is_channels_last &= stride > 0;
        layout.is_matrix &= stride == packed_stride || axis == KILN_CONV_WIDTH;
        layout.span += (length - 1) * kiln_abs(stride);
        low_bits |= stride;
        packed_stride = stride * length;
    }
    layout.is_packed =
        strides->channel == 1 && layout.is_matrix && strides->space[KILN_CONV_WIDTH] == channels;
    const int64_t low_bytes = (low_bits & 15) * (int64_t)kiln_dtype_size(tensor->dtype) | 16;
    layout.vector_bytes = (int32_t)(low_bytes & -low_bytes);
    return layout;
}

void kiln_conv_shape_layer(const kiln_conv_layer *layer, kiln_conv_shape *shape,
                           kiln_conv_layout layouts[KILN_LAYER_OPERANDS]) {
    const kiln_tensor *x = &layer->tensors[KILN_LAYER_X];
    const kiln_tensor *w = &layer->tensors[KILN_LAYER_W];
    *shape = (kiln_conv_shape){
        .batch = x->lengths[0],
        .groups = layer->groups,
        .channels = w->lengths[1],
        .filters = w->lengths[0] / layer->groups,
        .taps = 1,
        .positions = x->lengths[0],
    };
    int sources[KILN_CONV_AXES] = {0};
    int place = KILN_CONV_WIDTH;
    for (int index = x->rank - 3; index >= 0; index--) {
        const kiln_conv_axis axis = read_axis(layer, index);
        if (axis.input != 1 || axis.output != 1 || axis.window != 1 || axis.pad != 0) {
            shape->taps *= axis.window;
            shape->positions *= axis.output;
            shape->axes[place] = axis;
            sources[place--] = 2 + index;
        }
    }
    for (; place >= 0; place--) {
        shape->axes[place] =
            (kiln_conv_axis){.input = 1, .output = 1, .window = 1, .stride = 1, .dilation = 1};
    }
    layouts[KILN_LAYER_X] = find_layout(x, sources, &shape->x);
    layouts[KILN_LAYER_Y] = find_layout(&layer->tensors[KILN_LAYER_Y], sources, &shape->dy);
    layouts[KILN_LAYER_W] = find_layout(w, sources, &shape->dw);
}

double kiln_conv_touched_inputs(const kiln_conv_shape *shape) {
    double touched = (double)shape->batch * (double)(shape->groups * shape->channels);
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_conv_axis *axis = &shape->axes[index];
        const double covered = (double)axis->output * (double)axis->window;
        touched *= covered < (double)axis->input ? covered : (double)axis->input;
    }
    return touched;
}
