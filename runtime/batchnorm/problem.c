#include "batchnorm/problem.h"

#include <string.h>

/* A parameter has only the kept axes, so its axis number is the count of kept axes before. Where a
 * data operand is absent, x stands in for it. */
static int64_t stride_along(const kiln_problem *problem, int operand, int axis,
                            uint32_t reduce_axes) {
    const kiln_tensor *tensor = &problem->operands[operand].tensor;
    if (KILN_BN_IS_DATA(operand)) {
        return (tensor->rank > 0 ? tensor : &problem->operands[KILN_BN_X].tensor)->strides[axis];
    }
    if ((reduce_axes >> axis & 1) != 0) {
        return 0;
    }
    return tensor->strides[__builtin_popcount(~reduce_axes & ((1U << axis) - 1))];
}

static bool continues(const kiln_batchnorm_axes *axes, int axis, int operands) {
    for (int operand = 0; operand < operands; operand++) {
        const int64_t *strides = axes->strides[operand];
        if (strides[axis] != strides[axis - 1] * axes->lengths[axis - 1]) {
            return false;
        }
    }
    return true;
}

static void append_axis(kiln_batchnorm_axes *axes, const kiln_problem *problem, int axis,
                        uint32_t reduce_axes) {
    const int place = axes->count;
    axes->lengths[place] = problem->operands[KILN_BN_X].tensor.lengths[axis];
    for (int operand = 0; operand < KILN_BN_OPERANDS; operand++) {
        axes->strides[operand][place] = stride_along(problem, operand, axis, reduce_axes);
    }
    if (place > 0 && continues(axes, place, KILN_BN_OPERANDS)) {
        axes->lengths[place - 1] *= axes->lengths[place];
    } else {
        axes->count++;
    }
}

static bool follows_twin(const kiln_problem *problem, int operand) {
    const kiln_tensor *own = &problem->operands[operand].tensor;
    const kiln_tensor *twin = &problem->operands[KILN_BN_TWIN(operand)].tensor;
    return memcmp(own->strides, twin->strides, (size_t)own->rank * sizeof *own->strides) == 0;
}

static void find_regular_form(kiln_batchnorm_problem *problem) {
    const kiln_batchnorm_axes *reduced = &problem->reduced;
    bool has_inner = reduced->count > 0;
    for (int operand = 0; operand < KILN_BN_WALKED_OPERANDS; operand++) {
        has_inner = has_inner && reduced->strides[operand][0] == 1;
    }
    const int outer_axis = has_inner ? 1 : 0;
    const bool has_outer = reduced->count > outer_axis;

    problem->is_regular = problem->values > 0 && reduced->count <= outer_axis + 1 &&
                          follows_twin(&problem->common, KILN_BN_RESIDUAL) &&
                          follows_twin(&problem->common, KILN_BN_DRESIDUAL);
    for (int axis = 1; axis < problem->kept.count; axis++) {
        problem->is_regular &= continues(&problem->kept, axis, KILN_BN_WALKED_OPERANDS);
    }
    problem->inner = has_inner ? reduced->lengths[0] : 1;
    problem->outer = has_outer ? reduced->lengths[outer_axis] : 1;
    for (int operand = 0; operand < KILN_BN_WALKED_OPERANDS; operand++) {
        problem->channel_strides[operand] =
            problem->kept.count > 0 ? problem->kept.strides[operand][0] : problem->inner;
        problem->outer_strides[operand] =
            has_outer ? reduced->strides[operand][outer_axis] : problem->channels * problem->inner;
    }
}

static void find_spacings(kiln_batchnorm_problem *problem) {
    const kiln_batchnorm_axes *kept = &problem->kept;
    problem->has_spacings = kept->count <= 2;
    for (int operand = KILN_BN_SCALE; operand <= KILN_BN_SUMS; operand++) {
        const uint64_t size = kiln_dtype_size(problem->common.operands[operand].tensor.dtype);
        const uint64_t fast = kept->count > 0 ? (uint64_t)kept->strides[operand][0] * size : 0;
        const uint64_t slow = kept->count > 1 ? (uint64_t)kept->strides[operand][1] * size : 0;
        problem->has_spacings &= (fast | slow) <= UINT32_MAX;
        problem->spacings[operand] = (kiln_batchnorm_spacing){(uint32_t)fast, (uint32_t)slow};
    }
}

/* Steps of the golden ratio spread the samples over the batch and over the image alike. */
static void place_samples(kiln_batchnorm_problem *problem) {
    const kiln_batchnorm_axes *axes = &problem->reduced;
    for (int sample = 0; sample < KILN_BN_SAMPLES && problem->values > 0; sample++) {
        const double fraction = (uint32_t)(0x9e3779b9U * (uint32_t)(sample + 1)) * 0x1p-32;
        int64_t index = (int64_t)(fraction * (double)problem->values);
        for (int axis = 0; axis < axes->count; axis++) {
            problem->sample_offsets[sample] +=
                index % axes->lengths[axis] * axes->strides[KILN_BN_X][axis];
            index /= axes->lengths[axis];
        }
    }
}

void kiln_batchnorm_sort_axes(kiln_batchnorm_problem *problem, uint32_t reduce_axes) {
    const kiln_tensor *x = &problem->common.operands[KILN_BN_X].tensor;
    problem->channels = 1;
    problem->values = 1;
    for (int axis = 0; axis < x->rank; axis++) {
        *((reduce_axes >> axis & 1) != 0 ? &problem->values : &problem->channels) *=
            x->lengths[axis];
    }
    int order[KILN_MAX_RANK];
    const int count = kiln_axes_by_stride(x, order);
    for (int place = 0; place < count; place++) {
        const bool is_reduced = (reduce_axes >> order[place] & 1) != 0;
        append_axis(is_reduced ? &problem->reduced : &problem->kept, &problem->common, order[place],
                    reduce_axes);
    }
    find_regular_form(problem);
    find_spacings(problem);
    place_samples(problem);
}
