/* Where a kernel finds a depthwise layer's weights. Strides are in elements, and a data gradient's
 * taps are counted from the last. */
#ifndef KILN_CONV_DEPTHWISE_WEIGHTS_H
#define KILN_CONV_DEPTHWISE_WEIGHTS_H

#include <stdint.h>

typedef struct kiln_depthwise_weights {
    const void *data;
    int32_t first_tap, channel_stride, row_stride, column_stride;
} kiln_depthwise_weights;

#endif
