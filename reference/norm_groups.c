#include "norm_groups.h"

#include <float.h>
#include <stdlib.h>

static void order_axes(norm_shape *shape) {
    for (int axis = 0; axis < shape->x.rank; axis++) {
        int place = axis;
        for (; place > 0 &&
               llabs(shape->x.strides[shape->order[place - 1]]) > llabs(shape->x.strides[axis]);
             place--) {
            shape->order[place] = shape->order[place - 1];
        }
        shape->order[place] = axis;
    }
}

norm_shape kiln_reference_norm_shape(const kiln_tensor *x, int64_t groups, uint32_t reduce_axes) {
    const uint32_t layer_axes = reduce_axes != 0 ? reduce_axes : 1U << (x->rank - 1);
    const uint32_t whole_axes = groups != 0 ? ~3U : layer_axes;
    norm_shape shape = {
        .x = *x,
        .group_count = groups,
        .parameter_axes = groups != 0 ? 2 : layer_axes,
        .groups = 1,
        .values = 1,
        .parameters = 1,
    };
    for (int axis = 0; axis < x->rank; axis++) {
        const bool is_whole = (whole_axes >> axis & 1) != 0;
        const bool is_cut = groups != 0 && axis == 1;
        shape.box[axis] = is_whole ? x->lengths[axis] : is_cut ? x->lengths[axis] / groups : 1;
        shape.groups *= is_whole ? 1 : is_cut ? groups : x->lengths[axis];
        shape.values *= shape.box[axis];
        shape.parameters *= (shape.parameter_axes >> axis & 1) != 0 ? x->lengths[axis] : 1;
    }
    order_axes(&shape);
    return shape;
}

norm_view kiln_reference_norm_data(const kiln_tensor *tensor, const void *data) {
    norm_view view = {.dtype = tensor->dtype, .data = (void *)data};
    memcpy(view.strides, tensor->strides, sizeof view.strides);
    return view;
}

norm_view kiln_reference_norm_parameter(const norm_shape *shape, const kiln_tensor *tensor,
                                        const void *data) {
    norm_view view = {.dtype = tensor->dtype, .data = (void *)data};
    int own_axis = 0;
    for (int axis = 0; axis < shape->x.rank; axis++) {
        if ((shape->parameter_axes >> axis & 1) != 0) {
            view.strides[axis] = tensor->strides[own_axis++];
        }
    }
    return view;
}

norm_place kiln_reference_norm_first(const norm_shape *shape, int64_t group) {
    norm_place place = {{0}, {0}};
    if (shape->group_count != 0) {
        place.first[0] = group / shape->group_count;
        place.first[1] = group % shape->group_count * shape->box[1];
    }
    for (int axis = shape->x.rank - 1; axis >= 0 && shape->group_count == 0; axis--) {
        if ((shape->parameter_axes >> axis & 1) == 0) {
            place.first[axis] = group % shape->x.lengths[axis];
            group /= shape->x.lengths[axis];
        }
    }
    memcpy(place.index, place.first, sizeof place.index);
    return place;
}

int64_t kiln_reference_norm_offset(const kiln_tensor *tensor, int64_t number) {
    int64_t offset = 0;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        offset += number % tensor->lengths[axis] * tensor->strides[axis];
        number /= tensor->lengths[axis];
    }
    return offset;
}

void kiln_reference_norm_put(const kiln_tensor *tensor, void *data, int64_t number,
                             kiln_reference_value value) {
    if (tensor->dtype != KILN_NO_DTYPE) {
        ((kiln_reference_value *)data)[kiln_reference_norm_offset(tensor, number)] = value;
    }
}

kiln_reference_value kiln_reference_norm_z(const norm_shape *shape, const norm_affine *affine,
                                           const norm_place *place, kiln_reference_value xhat) {
    const double roundoff = kiln_reference_roundoff(shape->x.dtype);
    const double scale = norm_read(shape, &affine->scale, place, 1);
    const double bias = norm_read(shape, &affine->bias, place, 0);
    const double residual = norm_read(shape, &affine->residual, place, 0);
    kiln_reference_value z = {xhat.value * scale + bias + residual, xhat.bound * fabs(scale)};
    if (z.bound > 0 || residual != 0) {
        z.bound +=
            3 * roundoff * (fabs(xhat.value * scale) + fabs(bias)) + 2 * roundoff * fabs(residual);
    }
    return z;
}

double kiln_reference_norm_underflow(const norm_shape *shape) {
    return shape->x.dtype == KILN_F64 ? DBL_TRUE_MIN : FLT_TRUE_MIN;
}
