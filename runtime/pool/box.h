/* The steps common to the templates that take kiln_pool_box_args. */
#ifndef KILN_POOL_BOX_H
#define KILN_POOL_BOX_H

#include "pool/box_args.h"
#include "pool/lean.h"

/* How a problem is cut into boxes. */
typedef struct kiln_pool_boxes {
    kiln_pool_axis axes[KILN_POOL_AXES]; /* the problem's, perhaps swapped or merged */
    bool is_backward, is_channels_last;
    int64_t results[KILN_POOL_SIDES], sources[KILN_POOL_SIDES]; /* the most in one box */
} kiln_pool_boxes;

typedef struct kiln_pool_box_state {
    const kiln_kernel *kernel;
    int64_t blocks;
    union {
        kiln_pool_box_args box;
        kiln_pool_separable_args separable;
        kiln_pool_scatter_args scatter;
    } args;
} kiln_pool_box_state;

/* The share of a block's room that such a box takes. */
typedef double kiln_pool_box_load(const kiln_request *request, const kiln_schedule *schedule,
                                  const kiln_pool_boxes *boxes);

static inline const kiln_pool_axis *kiln_pool_side(const kiln_pool_boxes *boxes, int side) {
    return &boxes->axes[side == KILN_POOL_DEEP ? KILN_POOL_CHANNEL : KILN_POOL_MIDDLE + side];
}

/* Rank 0 is the side along which x is fastest. */
static inline int kiln_pool_side_by_speed(const kiln_pool_boxes *boxes, int rank) {
    static const int sides[] = {KILN_POOL_DEEP, KILN_POOL_ACROSS, KILN_POOL_DOWN, KILN_POOL_DEEP};
    return sides[rank + !boxes->is_channels_last];
}

/* Whether memory alone leaves boxes a chance to win. */
bool kiln_pool_admits_boxes(const kiln_request *request);

/* Fills in the axes, or refuses a problem that boxes cannot address. */
bool kiln_pool_begin_boxes(const kiln_request *request, kiln_pool_boxes *boxes);

/* Chooses the box, whose sides are multiples of `unit` where an axis is cut, and fills in the state
 * but for its kernel and the template's own arguments. It refuses if no box fits. */
bool kiln_pool_fit_boxes(const kiln_request *request, kiln_schedule *schedule,
                         kiln_pool_boxes *boxes, int64_t unit, kiln_pool_box_load *load);

/* Numbers the runs along one side of a box of these lengths, in the order of memory. */
kiln_pool_numbering kiln_pool_number_runs(const kiln_pool_boxes *boxes,
                                          const int64_t lengths[KILN_POOL_SIDES], int side,
                                          int run);

/* The steps of a packed array of these places in that order. Returns its size. */
int64_t kiln_pool_pack_places(const kiln_pool_boxes *boxes, const int64_t places[KILN_POOL_SIDES],
                              int64_t element_bytes, int32_t steps[KILN_POOL_SIDES]);

/* Estimates the schedule's time, from what one of its threads does. */
void kiln_pool_estimate_boxes(const kiln_request *request, kiln_schedule *schedule,
                              const kiln_pool_boxes *boxes, kiln_pool_demand demand);

kiln_status kiln_pool_launch_boxes(const kiln_schedule *schedule, const kiln_call *call);

#endif
