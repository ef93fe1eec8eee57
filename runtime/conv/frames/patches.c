#include "conv/frames/patches.h"

/* Hopper's copy engine gathers with no longer stride. */
enum { LONGEST_STRIDE = 8 };

/* A data gradient must also write what lies after the last window, so there may be nothing. */
static bool lie_side_by_side(const kiln_conv_layer *layer, int axis) {
    const int64_t window = layer->tensors[KILN_LAYER_W].lengths[2 + axis];
    const int64_t covered = window * layer->tensors[KILN_LAYER_Y].lengths[2 + axis];
    const int64_t length = layer->tensors[KILN_LAYER_X].lengths[2 + axis];
    const bool writes_x = layer->direction->parts[KILN_LAYER_RESULT] == KILN_LAYER_X;
    return window > 1 && layer->strides[axis] == window && layer->dilations[axis] == 1 &&
           layer->pads[axis] == 0 && (writes_x ? length == covered : length >= covered);
}

static bool has_dense_rows(const kiln_tensor *tensor) {
    return (tensor->strides[1] == 1 || tensor->lengths[1] == 1) &&
           tensor->strides[tensor->rank - 1] == tensor->lengths[1];
}

static void merge_row(kiln_tensor *tensor, int64_t window, int64_t rows) {
    tensor->lengths[1] *= window;
    tensor->strides[1] = 1;
    tensor->lengths[tensor->rank - 1] = rows;
    tensor->strides[tensor->rank - 1] *= window;
}

/* Of an image of rank 4. */
static void split_height(kiln_tensor *tensor, int64_t outer, int64_t inner) {
    *tensor = (kiln_tensor){
        .dtype = tensor->dtype,
        .rank = 5,
        .lengths = {tensor->lengths[0], tensor->lengths[1], outer, inner, tensor->lengths[3]},
        .strides = {tensor->strides[0], tensor->strides[1], inner * tensor->strides[2],
                    tensor->strides[2], tensor->strides[3]},
    };
}

/* The rows of windows become an axis of their own, along which the stride is 1. A data gradient has
 * no need of this, since its phases have a stride of 1. */
static void unstride_height(kiln_conv_layer *layer) {
    const int64_t window = layer->strides[0];
    const int64_t rows = layer->tensors[KILN_LAYER_Y].lengths[2];
    split_height(&layer->tensors[KILN_LAYER_X], rows, window);
    split_height(&layer->tensors[KILN_LAYER_Y], rows, 1);
    split_height(&layer->tensors[KILN_LAYER_W], 1, window);
    for (int axis = 0; axis < KILN_CONV_MAX_AXES; axis++) {
        layer->strides[axis] = layer->dilations[axis] = 1;
        layer->pads[axis] = layer->pads_end[axis] = 0;
    }
}

int64_t kiln_conv_wide_patch(const kiln_conv_layer *layer) {
    const int width = layer->tensors[KILN_LAYER_X].rank - 3;
    const bool is_wide = layer->groups == 1 && layer->strides[width] > LONGEST_STRIDE;
    return is_wide && lie_side_by_side(layer, width) ? layer->strides[width] : 0;
}

bool kiln_conv_merge_taps(kiln_conv_layer *layer) {
    kiln_tensor *x = &layer->tensors[KILN_LAYER_X];
    kiln_tensor *w = &layer->tensors[KILN_LAYER_W];
    const int width = x->rank - 3;
    if (layer->groups > 1 || !lie_side_by_side(layer, width) || !has_dense_rows(x) ||
        !has_dense_rows(w)) {
        return false;
    }
    merge_row(x, layer->strides[width], layer->tensors[KILN_LAYER_Y].lengths[2 + width]);
    merge_row(w, layer->strides[width], 1);
    layer->strides[width] = 1;
    layer->pads_end[width] = 0;
    if (x->rank == 4 && layer->strides[0] > LONGEST_STRIDE && lie_side_by_side(layer, 0) &&
        layer->direction->parts[KILN_LAYER_RESULT] != KILN_LAYER_X) {
        unstride_height(layer);
    }
    return true;
}
