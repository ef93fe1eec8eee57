/* A norm through packed copies: for operands whose layouts disagree, for positions with gaps, and
 * for a layer norm over axes that are not the fastest. */
#include "core/arithmetic.h"
#include "elementwise/child.h"
#include "norm/problem.h"

static bool has_channels_last(const kiln_tensor *x) {
    int axes[KILN_MAX_RANK];
    return kiln_axes_by_stride(x, axes) > 0 && axes[0] == 1;
}

/* Row-major, but that the axes of `fast` come last. */
static kiln_tensor packed_with(kiln_tensor tensor, uint32_t fast) {
    int64_t stride = 1;
    for (int turn = 0; turn < 2 * tensor.rank; turn++) {
        const int axis = tensor.rank - 1 - turn % tensor.rank;
        if ((fast >> axis & 1) == (turn < tensor.rank)) {
            tensor.strides[axis] = tensor.lengths[axis] > 1 ? stride : 0;
            stride *= tensor.lengths[axis];
        }
    }
    return tensor;
}

static kiln_tensor wanted_layout(const kiln_norm_problem *problem, int operand) {
    const kiln_operand *operands = problem->common.operands;
    const uint32_t fast = problem->settings.is_layer_norm ? problem->settings.reduce_axes
                          : has_channels_last(&operands[KILN_NORM_X].tensor) ? 1U << 1
                                                                             : 0;
    return packed_with(operands[operand].tensor, operand < KILN_NORM_DATA ? fast : 0);
}

static bool has_same_strides(const kiln_tensor *a, const kiln_tensor *b) {
    bool are_same = true;
    for (int axis = 0; axis < a->rank; axis++) {
        are_same &= a->strides[axis] == b->strides[axis];
    }
    return are_same;
}

static bool add_copies(const kiln_request *request, kiln_schedule *schedule, const kiln_view *inner,
                       bool of_outputs) {
    bool added = true;
    for (int operand = 0; operand < KILN_NORM_OPERANDS && added; operand++) {
        if (inner[operand].place.operand == KILN_IN_WORKSPACE &&
            request->problem->operands[operand].is_output == of_outputs) {
            const kiln_view given = kiln_operand_view(request->problem, operand);
            added = of_outputs ? kiln_add_copy(request, schedule, &inner[operand], &given)
                               : kiln_add_copy(request, schedule, &given, &inner[operand]);
        }
    }
    return added;
}

bool kiln_norm_through_copies(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_norm_problem *problem = kiln_norm_problem_of(request);
    kiln_view views[KILN_NORM_OPERANDS];
    kiln_tensor tensors[KILN_NORM_OPERANDS];
    kiln_place places[KILN_NORM_OPERANDS];
    bool has_copies = false;
    if (problem->axes.groups * problem->axes.values == 0) {
        return false;
    }
    for (int operand = 0; operand < KILN_NORM_OPERANDS; operand++) {
        tensors[operand] = wanted_layout(problem, operand);
        views[operand] = kiln_operand_view(request->problem, operand);
        if (!has_same_strides(&tensors[operand], &views[operand].tensor)) {
            views[operand] = kiln_hold_view(schedule, &tensors[operand]);
            has_copies = true;
        }
        places[operand] = views[operand].place;
    }
    kiln_norm_problem inner;
    return has_copies && kiln_norm_describe(&inner, problem->settings, tensors) == KILN_OK &&
           add_copies(request, schedule, views, false) &&
           kiln_add_main(request, schedule, &inner.common, places) &&
           add_copies(request, schedule, views, true);
}
