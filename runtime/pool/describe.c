/* From a descriptor of either direction to a checked problem. */
#include "core/arithmetic.h"
#include "core/fields.h"
#include "pool/problem.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_PREFETCH_BYTES = 8 << 20 };

static kiln_status check_choice(const char *field, int value, int last) {
    if (value < 0 || value > last) {
        return kiln_invalid("%s is %d, which is no kiln_pool_%s", field, value, field);
    }
    return KILN_OK;
}

static kiln_status check_settings(const kiln_pool_fwd_desc *desc) {
    KILN_TRY(check_choice("mode", (int)desc->mode, KILN_POOL_NORM2));
    KILN_TRY(check_choice("index_kind", (int)desc->index_kind, KILN_POOL_INDEX_PLANE));
    KILN_TRY(check_choice("nan", (int)desc->nan, KILN_POOL_NAN_IGNORE));
    KILN_TRY(check_choice("divisor", (int)desc->divisor, KILN_POOL_EXCLUDE_PAD));
    const char *mode = kiln_pool_mode_name(desc->mode);
    if (!kiln_pool_selects(desc->mode) && desc->indices.dtype != KILN_NO_DTYPE) {
        return kiln_invalid("indices.dtype is %s, but mode %s has no indices",
                            kiln_dtype_name(desc->indices.dtype), mode);
    }
    if (!kiln_pool_selects(desc->mode) && desc->nan == KILN_POOL_NAN_IGNORE) {
        return kiln_invalid("nan is KILN_POOL_NAN_IGNORE, but mode %s cannot ignore NaN", mode);
    }
    if (desc->mode != KILN_POOL_AVG && desc->divisor == KILN_POOL_EXCLUDE_PAD) {
        return kiln_invalid("divisor is KILN_POOL_EXCLUDE_PAD, but mode %s has no divisor", mode);
    }
    return KILN_OK;
}

static kiln_status check_index_type(const kiln_pool_fwd_desc *desc) {
    const kiln_dtype dtype = desc->indices.dtype;
    const bool is_plane = desc->index_kind == KILN_POOL_INDEX_PLANE;
    if (dtype != KILN_I32 && dtype != KILN_I64 && (dtype != KILN_U8 || is_plane)) {
        return kiln_invalid("indices.dtype is %s; it must be i32, i64 or, for window indices, u8",
                            kiln_dtype_name(dtype));
    }
    double cells = 1;
    for (int axis = 2; axis < desc->x.rank; axis++) {
        cells *= (double)(is_plane ? desc->x.lengths[axis] : desc->window.lengths[axis - 2]);
    }
    if (cells > (dtype == KILN_U8 ? 0x1p8 : dtype == KILN_I32 ? 0x1p31 : 0x1p62)) {
        return kiln_invalid("indices.dtype is %s, which cannot number the %.0f cells of a %s",
                            kiln_dtype_name(dtype), cells, is_plane ? "plane" : "window");
    }
    return KILN_OK;
}

static const char *name_of(const kiln_pool_problem *problem, int operand) {
    return kiln_find_field(problem->common.operation, operand)->about.name;
}

/* An operand with an element for each window. */
static kiln_status add_pooled(kiln_pool_problem *problem, int index, const kiln_tensor *tensor) {
    const int rank = problem->common.rank;
    int64_t lengths[KILN_POOL_AXES];
    for (int axis = 0; axis < rank; axis++) {
        lengths[axis] = problem->args.axes[kiln_pool_axis_of(rank, axis)].outputs;
    }
    KILN_TRY(kiln_add_field(&problem->common, index, tensor));
    problem->outputs = (double)kiln_element_count(tensor);
    problem->pooled_bytes += problem->outputs * (double)kiln_dtype_size(tensor->dtype);
    return kiln_check_shape(name_of(problem, index), tensor, rank, lengths,
                            problem->is_backward ? "dx under this window" : "x under this window");
}

static kiln_status add_operands(kiln_pool_problem *problem, const kiln_pool_fwd_desc *desc) {
    const char *x = name_of(problem, KILN_POOL_X);
    const char *y = name_of(problem, KILN_POOL_Y);
    const kiln_dtype x_type = desc->x.dtype;
    KILN_TRY(kiln_add_field(&problem->common, KILN_POOL_X, &desc->x));
    KILN_TRY(kiln_check_floating(x, &desc->x));
    KILN_TRY(add_pooled(problem, KILN_POOL_Y, &desc->y));
    problem->args.common.is_y_wide = kiln_is_16_bit(x_type) && desc->y.dtype == KILN_F32;
    if (desc->y.dtype != x_type && !problem->args.common.is_y_wide) {
        return kiln_invalid("%s.dtype is %s; it must be %s's, which is %s%s", y,
                            kiln_dtype_name(desc->y.dtype), x, kiln_dtype_name(x_type),
                            kiln_is_16_bit(x_type) ? ", or f32" : "");
    }
    if (desc->indices.dtype == KILN_NO_DTYPE) {
        return KILN_OK;
    }
    problem->args.common.index_bytes = (uint8_t)kiln_dtype_size(desc->indices.dtype);
    KILN_TRY(add_pooled(problem, KILN_POOL_INDICES, &desc->indices));
    return check_index_type(desc);
}

static void weigh_indices(kiln_pool_args *args, kiln_pool_index_kind kind) {
    uint64_t weight = 1;
    for (int place = KILN_POOL_LAST; place >= KILN_POOL_FIRST; place--) {
        kiln_pool_axis *axis = &args->axes[place];
        if (kind == KILN_POOL_INDEX_PLANE) {
            axis->tap_weight = weight * (uint64_t)axis->dilation.value;
            axis->output_weight = weight * (uint64_t)axis->stride;
            args->index_origin -= weight * (uint64_t)axis->pad;
            weight *= (uint64_t)axis->length;
        } else {
            axis->tap_weight = weight;
            weight *= (uint64_t)axis->window;
        }
    }
}

static void complete_axes(kiln_pool_problem *problem, const kiln_pool_fwd_desc *desc) {
    problem->x_bytes = (double)kiln_dtype_size(desc->x.dtype);
    for (int place = 0; place < desc->x.rank; place++) {
        kiln_pool_axis *axis = &problem->args.axes[kiln_pool_axis_of(desc->x.rank, place)];
        for (int operand = 0; operand < KILN_POOL_OPERANDS; operand++) {
            axis->strides[operand] = problem->common.operands[operand].tensor.strides[place];
        }
        if (desc->divisor == KILN_POOL_EXCLUDE_PAD) {
            axis->counted_first = 0;
            axis->counted_end = axis->length;
        }
        const double covered = (double)axis->outputs * (double)axis->window;
        problem->x_bytes *= fmin((double)axis->length, problem->is_backward ? INFINITY : covered);
    }
    if (problem->args.common.index_bytes != 0) {
        weigh_indices(&problem->args, desc->index_kind);
    }
}

static void add_settings(kiln_problem *problem, const kiln_pool_fwd_desc *desc) {
    const kiln_pool_window *window = &desc->window;
    for (int axis = 0; axis < desc->x.rank - 2; axis++) {
        kiln_add_setting(problem, "window", window->lengths[axis]);
        kiln_add_setting(problem, "stride", window->strides[axis] > 1 ? window->strides[axis] : 0);
        kiln_add_setting(problem, "dilation",
                         window->dilations[axis] > 1 ? window->dilations[axis] : 0);
        kiln_add_setting(problem, "pad", window->pads_begin[axis]);
    }
    kiln_add_setting(problem, "mode", desc->mode);
    kiln_add_setting(problem, "nan", desc->nan);
}

/* Of small operands, but not of slices, which would bring their neighbours along. */
static void plan_prefetches(kiln_pool_problem *problem) {
    for (int index = 0; index < KILN_POOL_OPERANDS; index++) {
        const kiln_operand *operand = &problem->common.operands[index];
        const int64_t bytes = operand->span.end;
        if (operand->name != NULL && bytes <= MOST_PREFETCH_BYTES &&
            bytes / (int64_t)kiln_dtype_size(operand->tensor.dtype) ==
                kiln_element_count(&operand->tensor)) {
            problem->args.common.prefetch_bytes[index] = (uint32_t)bytes;
        }
    }
}

kiln_status kiln_pool_describe(kiln_pool_problem *problem, const kiln_pool_fwd_desc *desc) {
    const char *x = name_of(problem, KILN_POOL_X);
    KILN_TRY(check_settings(desc));
    KILN_TRY(kiln_pool_place_windows(x, &desc->x, &desc->window, problem->args.axes));
    problem->common.types[0] = desc->x.dtype;
    problem->common.rank = desc->x.rank;
    KILN_TRY(add_operands(problem, desc));
    complete_axes(problem, desc);
    add_settings(&problem->common, desc);
    problem->mode = desc->mode;
    plan_prefetches(problem);
    problem->args.common.ignores_nan = desc->nan == KILN_POOL_NAN_IGNORE ? UINT32_MAX : 0;
    return KILN_OK;
}
