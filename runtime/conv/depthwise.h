/* A depthwise layer in one form for all three directions. The weight gradient's source is x, and
 * its target dy. */
#ifndef KILN_CONV_DEPTHWISE_H
#define KILN_CONV_DEPTHWISE_H

#include "conv/depthwise_weights.h"
#include "conv/layer.h"
#include "core/algorithm.h"

typedef struct kiln_depthwise_image {
    int operand;
    const kiln_conv_strides *strides;
    const kiln_conv_layout *layout;
} kiln_depthwise_image;

typedef struct kiln_depthwise_layer {
    int64_t batch, channels;
    const kiln_conv_axis *axes; /* of the forward pass */
    kiln_depthwise_image source, target;
    int32_t element_bytes;
    double bytes;       /* of both images */
    bool is_transposed; /* a data gradient */
    bool sums_taps;     /* a weight gradient */
} kiln_depthwise_layer;

/* Each refuses other groups and an empty layer. The first also refuses a result of another type
 * than the inputs. */
bool kiln_depthwise_of_correlation(const kiln_request *request, kiln_depthwise_layer *layer);
bool kiln_depthwise_of_weight_gradient(const kiln_request *request, kiln_depthwise_layer *layer);

/* Refuses images with a depth. */
bool kiln_depthwise_check_flat(const kiln_request *request, const kiln_depthwise_layer *layer);

/* Of a forward pass or a data gradient, less the pointer. */
kiln_depthwise_weights kiln_depthwise_weights_of(const kiln_request *request);

#endif
