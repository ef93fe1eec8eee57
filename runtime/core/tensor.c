#include "core/tensor.h"

#include "core/arithmetic.h"
#include "core/error.h"

#include <inttypes.h>

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [KILN_NO_DTYPE] = {"none", 0}, [KILN_F16] = {"f16", 2}, [KILN_BF16] = {"bf16", 2},
    [KILN_F32] = {"f32", 4},       [KILN_F64] = {"f64", 8}, [KILN_U8] = {"u8", 1},
    [KILN_I32] = {"i32", 4},       [KILN_I64] = {"i64", 8},
};

static size_t dtype_row(kiln_dtype dtype) {
    return (size_t)dtype < sizeof dtypes / sizeof *dtypes ? (size_t)dtype : KILN_NO_DTYPE;
}

size_t kiln_dtype_size(kiln_dtype dtype) {
    return dtypes[dtype_row(dtype)].size;
}

const char *kiln_dtype_name(kiln_dtype dtype) {
    return dtypes[dtype_row(dtype)].name;
}

kiln_status kiln_tensor_packed(kiln_tensor *tensor, kiln_dtype dtype, int32_t rank,
                               const int64_t *lengths, kiln_layout layout) {
    if (tensor == NULL || (lengths == NULL && rank > 0)) {
        return kiln_invalid("%s is NULL", tensor == NULL ? "tensor" : "lengths");
    }
    if (layout != KILN_CHANNELS_FIRST && layout != KILN_CHANNELS_LAST) {
        return kiln_invalid("layout is %d, which is no kiln_layout", (int)layout);
    }
    kiln_tensor packed = {.dtype = dtype, .rank = rank};
    for (int axis = 0; axis < rank && axis < KILN_MAX_RANK; axis++) {
        packed.lengths[axis] = lengths[axis];
    }
    KILN_TRY(kiln_check_tensor("tensor", &packed));

    const int fastest = layout == KILN_CHANNELS_LAST && rank > 2 ? 1 : rank - 1;
    int64_t stride = 1;
    if (rank > 0) {
        packed.strides[fastest] = 1;
        stride = kiln_max(lengths[fastest], 1);
    }
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (axis != fastest) {
            packed.strides[axis] = stride;
            stride *= kiln_max(lengths[axis], 1);
        }
    }
    *tensor = packed;
    return KILN_OK;
}

static kiln_status check_axis_extents(const char *name, const kiln_tensor *tensor) {
    const int64_t most_reach = KILN_MAX_EXTENT / (int64_t)kiln_dtype_size(tensor->dtype);
    int64_t count = 1;
    int64_t reach = 0;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t length = tensor->lengths[axis];
        const int64_t stride = tensor->strides[axis];
        if (length < 0) {
            return kiln_invalid("%s.lengths[%d] is %" PRId64 "; a length cannot be negative", name,
                                axis, length);
        }
        if (length <= 1) {
            continue;
        }
        if (__builtin_mul_overflow(count, length, &count) || count > KILN_MAX_EXTENT) {
            return kiln_invalid("%s.lengths[%d] is %" PRId64
                                ", which overflows the limit of 2^56 elements",
                                name, axis, length);
        }
        int64_t further = 0;
        if (__builtin_mul_overflow(stride, length - 1, &further) || further > most_reach - reach ||
            further < reach - most_reach) {
            return kiln_invalid("%s.strides[%d] is %" PRId64
                                ", which overflows the limit of 2^56 bytes",
                                name, axis, stride);
        }
        reach += kiln_abs(further);
    }
    return KILN_OK;
}

kiln_status kiln_check_tensor(const char *name, const kiln_tensor *tensor) {
    if (kiln_dtype_size(tensor->dtype) == 0) {
        return kiln_invalid("%s.dtype is %d, which is no kiln_dtype", name, (int)tensor->dtype);
    }
    KILN_TRY(kiln_check_rank(name, tensor, 0, KILN_MAX_RANK));
    return check_axis_extents(name, tensor);
}

kiln_status kiln_check_rank(const char *name, const kiln_tensor *tensor, int least, int most) {
    if (tensor->rank < least || tensor->rank > most) {
        return kiln_invalid("%s.rank is %d; it must be %d to %d", name, tensor->rank, least, most);
    }
    return KILN_OK;
}

kiln_status kiln_check_floating(const char *name, const kiln_tensor *tensor) {
    if (tensor->dtype < KILN_F16 || tensor->dtype > KILN_F64) {
        return kiln_invalid("%s.dtype is %s; it must be f16, bf16, f32 or f64", name,
                            kiln_dtype_name(tensor->dtype));
    }
    return KILN_OK;
}

kiln_status kiln_check_shape(const char *name, const kiln_tensor *tensor, int rank,
                             const int64_t *lengths, const char *source) {
    if (tensor->rank != rank) {
        return kiln_invalid("%s.rank is %d, but %s has rank %d", name, tensor->rank, source, rank);
    }
    for (int axis = 0; axis < rank; axis++) {
        if (tensor->lengths[axis] != lengths[axis]) {
            return kiln_invalid("%s.lengths[%d] is %" PRId64 ", but %s has %" PRId64 " there", name,
                                axis, tensor->lengths[axis], source, lengths[axis]);
        }
    }
    return KILN_OK;
}

int kiln_axes_by_stride(const kiln_tensor *tensor, int axes[KILN_MAX_RANK]) {
    int count = 0;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        if (tensor->lengths[axis] <= 1) {
            continue;
        }
        const int64_t stride = kiln_abs(tensor->strides[axis]);
        int place = count++;
        for (; place > 0 && kiln_abs(tensor->strides[axes[place - 1]]) > stride; place--) {
            axes[place] = axes[place - 1];
        }
        axes[place] = axis;
    }
    return count;
}

kiln_status kiln_check_no_self_overlap(const char *name, const kiln_tensor *tensor) {
    int axes[KILN_MAX_RANK];
    const int count = kiln_element_count(tensor) > 0 ? kiln_axes_by_stride(tensor, axes) : 0;
    int64_t covered = 1;
    for (int place = 0; place < count; place++) {
        const int axis = axes[place];
        const int64_t stride = kiln_abs(tensor->strides[axis]);
        if (stride < covered) {
            return kiln_invalid("%s overlaps itself: strides[%d] is %" PRId64
                                ", but must be at least %" PRId64 " to step over the faster axes",
                                name, axis, tensor->strides[axis], covered);
        }
        covered += stride * (tensor->lengths[axis] - 1);
    }
    return KILN_OK;
}

int64_t kiln_element_count(const kiln_tensor *tensor) {
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        count *= tensor->lengths[axis];
    }
    return count;
}

kiln_span kiln_tensor_span(const kiln_tensor *tensor) {
    if (kiln_element_count(tensor) == 0) {
        return (kiln_span){0, 0};
    }
    const int64_t element_bytes = (int64_t)kiln_dtype_size(tensor->dtype);
    kiln_span span = {0, element_bytes};
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t reach = (tensor->lengths[axis] - 1) * tensor->strides[axis] * element_bytes;
        span.first += kiln_min(reach, 0);
        span.end += kiln_max(reach, 0);
    }
    return span;
}
