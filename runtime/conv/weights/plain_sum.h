/* One weight's sum as the definition has it, a product at a time and in 64-bit arithmetic. It is
 * the general kernel's whole work, and how the others redo a NaN (device/nan.h). */
#ifndef KILN_CONV_WEIGHTS_PLAIN_SUM_H
#define KILN_CONV_WEIGHTS_PLAIN_SUM_H

#include "conv/args.h"
#include "device/nan.h"

/* Products that are added up before they join the total, which limits rounding errors. */
enum { KILN_CONV_LONGEST_RUN = 128 };

/* One element of dw. */
typedef struct kiln_conv_weight {
    int64_t filter, taps[KILN_CONV_AXES], channel;
} kiln_conv_weight;

/* Weights are numbered as in a partial: by filter, then tap, then channel. */
KILN_DEVICE kiln_conv_weight kiln_conv_find_weight(const kiln_conv_shape *shape, int64_t index) {
    kiln_conv_weight found;
    found.channel = index % shape->channels;
    index /= shape->channels;
    KILN_UNROLL
    for (int axis = KILN_CONV_WIDTH; axis >= 0; axis--) {
        found.taps[axis] = index % shape->axes[axis].window;
        index /= shape->axes[axis].window;
    }
    found.filter = index;
    return found;
}

/* The products of `count` positions from `position` on, which lie in one row of dy. */
KILN_DEVICE float kiln_conv_sum_run(const kiln_conv_inputs *inputs, kiln_dtype dtype,
                                    kiln_conv_weight own, int64_t position, int count) {
    const kiln_conv_shape *shape = &inputs->shape;
    const int64_t channel = own.filter / shape->filters * shape->channels + own.channel;
    int64_t x_row = channel * shape->x.channel;
    int64_t dy_offset = own.filter * shape->dy.channel;
    int64_t first_column = 0;
    bool is_row_inside = true;
    KILN_UNROLL
    for (int index = KILN_CONV_WIDTH; index >= 0; index--) {
        const kiln_conv_axis axis = shape->axes[index];
        const int64_t output = position % axis.output;
        const int64_t input = output * axis.stride - axis.pad + own.taps[index] * axis.dilation;
        position /= axis.output;
        dy_offset += output * shape->dy.space[index];
        if (index == KILN_CONV_WIDTH) {
            first_column = input;
        } else if (input >= 0 && input < axis.input) {
            x_row += input * shape->x.space[index];
        } else {
            is_row_inside = false;
        }
    }
    x_row += position * shape->x.outer;
    dy_offset += position * shape->dy.outer;

    const kiln_conv_axis width = shape->axes[KILN_CONV_WIDTH];
    float sum = 0;
    KILN_UNROLL_BY(4)
    for (int step = 0; step < count; step++) {
        const int64_t column = first_column + step * width.stride;
        const bool is_inside = is_row_inside && column >= 0 && column < width.input;
        const int64_t in_x = is_inside ? x_row + column * shape->x.space[KILN_CONV_WIDTH] : 0;
        const int64_t in_dy = dy_offset + step * shape->dy.space[KILN_CONV_WIDTH];
        const uint32_t x = is_inside ? kiln_read_bits(inputs->x, dtype, in_x) : 0;
        const uint32_t dy = kiln_read_bits(inputs->dy, dtype, in_dy);
        sum += kiln_bits_value(x, dtype) * kiln_bits_value(dy, dtype);
    }
    return sum;
}

/* The products of one of `shares` even shares of the positions. */
KILN_DEVICE float kiln_conv_sum_share(const kiln_conv_inputs *inputs, kiln_dtype dtype,
                                      kiln_conv_weight own, int64_t share, int64_t shares) {
    const int64_t positions = inputs->shape.positions;
    const int64_t row_length = inputs->shape.axes[KILN_CONV_WIDTH].output;
    const int64_t length = (positions + shares - 1) / shares;
    int64_t position = share * length;
    const int64_t end = position + length < positions ? position + length : positions;
    double sum = 0;
    while (position < end && !kiln_is_nan((float)sum)) {
        int64_t count = row_length - position % row_length;
        count = count < end - position ? count : end - position;
        count = count < KILN_CONV_LONGEST_RUN ? count : (int64_t)KILN_CONV_LONGEST_RUN;
        sum += kiln_conv_sum_run(inputs, dtype, own, position, (int)count);
        position += count;
    }
    return (float)sum;
}

#endif
