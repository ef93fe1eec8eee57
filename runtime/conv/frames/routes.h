/* What copies.c decides before it adds any child: which operands go through a copy, and how much of
 * them at a time. */
#ifndef KILN_CONV_FRAMES_ROUTES_H
#define KILN_CONV_FRAMES_ROUTES_H

#include "conv/frames/copies.h"

enum { KILN_COPY_VECTOR_BYTES = 16 };

typedef struct kiln_channel_counts {
    int64_t groups, channels, filters; /* the last two in one group */
} kiln_channel_counts;

/* One of the layer's tensors: the caller's, and what the inner problem gets in its place. */
typedef struct kiln_route {
    kiln_view given, inner;
    bool is_result, is_copied, is_padded;
    int64_t self_padded_length; /* of a group's channels, if the copy writes their zeros; or 0 */
} kiln_route;

typedef struct kiln_routes {
    const kiln_request *request;
    const kiln_conv_copying *how;
    const kiln_conv_layer *layer;
    kiln_channel_counts counts, padded;
    kiln_route of[KILN_LAYER_OPERANDS]; /* each part */
    bool accumulates;                   /* the inner problem */
    int64_t piece;                      /* samples at a time */
    int64_t section_rows;               /* 0 where samples are copied whole */
} kiln_routes;

/* Is false where no operand would change, nothing fits, or the copies' traffic alone would lose. */
bool kiln_find_routes(const kiln_request *request, const kiln_conv_copying *how, kiln_routes *own);

void kiln_set_channels(kiln_tensor *tensor, kiln_layer_part part, kiln_channel_counts counts);

/* A view of one of the route's tensors, with the axis that has the groups split in two, of which
 * the groups' comes last. It has `counts` channels, and so may leave out the padding. */
kiln_view kiln_view_by_group(kiln_view view, kiln_layer_part part, int64_t groups_here,
                             kiln_channel_counts counts);

/* Makes `fast` the fastest axis, 0 or 1, and the other the slowest. */
void kiln_pack(kiln_tensor *tensor, int fast);

/* Whether a child of its own writes the padding. */
static inline bool kiln_needs_zeros(const kiln_route *way) {
    return way->is_padded && !way->is_result && way->self_padded_length == 0;
}

static inline int64_t kiln_element_bytes(const kiln_tensor *tensor) {
    return (int64_t)kiln_dtype_size(tensor->dtype);
}

#endif
