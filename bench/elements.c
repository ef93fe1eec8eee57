#include "bench/elements.h"

#include <stdlib.h>

int64_t bench_element_count(const kiln_tensor *tensor) {
    int64_t count = tensor->dtype != KILN_NO_DTYPE ? 1 : 0;
    for (int axis = 0; axis < tensor->rank; axis++) {
        count *= tensor->lengths[axis];
    }
    return count;
}

int64_t bench_stored_count(const kiln_tensor *tensor) {
    int64_t count = bench_element_count(tensor);
    for (int axis = 0; axis < tensor->rank && count > 0; axis++) {
        count /= tensor->strides[axis] == 0 ? tensor->lengths[axis] : 1;
    }
    return count;
}

kiln_tensor bench_dense(const kiln_tensor *tensor) {
    kiln_tensor dense = *tensor;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const bool moves = tensor->lengths[axis] > 1 && tensor->strides[axis] != 0;
        dense.strides[axis] = moves ? 1 : 0;
        for (int other = 0; other < tensor->rank && moves; other++) {
            const int64_t stride = tensor->lengths[other] > 1 ? llabs(tensor->strides[other]) : 0;
            const int64_t own = llabs(tensor->strides[axis]);
            if (stride != 0 && (stride < own || (stride == own && other > axis))) {
                dense.strides[axis] *= tensor->lengths[other];
            }
        }
    }
    return dense;
}

bench_cursor bench_first(const kiln_tensor *tensor) {
    return (bench_cursor){.tensor = tensor, .remaining = bench_element_count(tensor)};
}

void bench_advance(bench_cursor *cursor) {
    const kiln_tensor *tensor = cursor->tensor;
    cursor->remaining--;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        if (cursor->index[axis] + 1 < tensor->lengths[axis]) {
            cursor->index[axis]++;
            cursor->offset += tensor->strides[axis];
            return;
        }
        cursor->offset -= cursor->index[axis] * tensor->strides[axis];
        cursor->index[axis] = 0;
    }
}

int64_t bench_offset_in(const bench_cursor *cursor, const kiln_tensor *other) {
    int64_t offset = 0;
    for (int axis = 0; axis < other->rank; axis++) {
        offset += cursor->index[axis] * other->strides[axis];
    }
    return offset;
}
