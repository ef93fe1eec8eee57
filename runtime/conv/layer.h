/* A convolutional layer: what the descriptors of all three directions say, in one form. */
#ifndef KILN_CONV_LAYER_H
#define KILN_CONV_LAYER_H

#include "conv/args.h"
#include "core/problem.h"

#include <kiln/conv.h>

/* The layer's tensors, each of which also stands for its gradient. */
typedef enum kiln_layer_part { KILN_LAYER_X, KILN_LAYER_Y, KILN_LAYER_W } kiln_layer_part;

/* Every direction has two inputs and then its result. */
enum { KILN_LAYER_RESULT = 2, KILN_LAYER_OPERANDS = 3 };

typedef struct kiln_conv_direction {
    const kiln_operation *operation;
    kiln_layer_part parts[KILN_LAYER_OPERANDS]; /* of each operand */
} kiln_conv_direction;

typedef struct kiln_conv_layer {
    const kiln_conv_direction *direction;
    kiln_tensor tensors[KILN_LAYER_OPERANDS]; /* of each part */
    int64_t strides[KILN_CONV_MAX_AXES];
    int64_t dilations[KILN_CONV_MAX_AXES];
    int64_t pads[KILN_CONV_MAX_AXES];
    int64_t pads_end[KILN_CONV_MAX_AXES];
    int64_t groups, accumulate, math;
} kiln_conv_layer;

#define KILN_LAYER_AXES(values) {(values)[0], (values)[1], (values)[2]}

/* The layer of any direction's descriptor, whose tensors have the fields `x`, `y` and `w`. */
#define KILN_CONV_LAYER(of_direction, desc, x, y, w)                                               \
    ((kiln_conv_layer){.direction = (of_direction),                                                \
                       .tensors = {(desc).x, (desc).y, (desc).w},                                  \
                       .strides = KILN_LAYER_AXES((desc).strides),                                 \
                       .dilations = KILN_LAYER_AXES((desc).dilations),                             \
                       .pads = KILN_LAYER_AXES((desc).pads),                                       \
                       .pads_end = KILN_LAYER_AXES((desc).pads_end),                               \
                       .groups = (desc).groups,                                                    \
                       .accumulate = (desc).accumulate,                                            \
                       .math = (desc).math})

/* Fills in the layer's defaults and checks it. Gives a zeroed problem its operation, its first
 * three operands and its key. */
kiln_status kiln_conv_check_layer(kiln_conv_layer *layer, kiln_problem *problem);

typedef struct kiln_conv_layout {
    bool is_channels_last; /* the channel stride is 1, and the others are positive */
    bool is_packed;        /* channels-last, with no gap anywhere */
    bool is_matrix;        /* the pixels of all images are evenly spaced */
    /* The largest power of two up to 16 that divides a pixel's bytes, all groups counted, and the
     * distance in bytes between any two pixels. */
    int32_t vector_bytes;
    int64_t span; /* elements from the first to the last, both counted */
} kiln_conv_layout;

/* A checked layer with three spatial axes. Those along which nothing happens are dropped, so that
 * N,C,H,1 is as fast as N,C,H. The shape's `dy` and `dw` are the strides of parts Y and W. */
void kiln_conv_shape_layer(const kiln_conv_layer *layer, kiln_conv_shape *shape,
                           kiln_conv_layout layouts[KILN_LAYER_OPERANDS]);

/* The elements of x that the windows touch, or about as many. */
double kiln_conv_touched_inputs(const kiln_conv_shape *shape);

#endif
