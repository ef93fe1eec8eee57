/* Checks and facts about single tensors. `name` is the field that a message blames. */
#ifndef KILN_CORE_TENSOR_H
#define KILN_CORE_TENSOR_H

#include <kiln/tensor.h>
#include <stdbool.h>

/* No length, element count or distance in bytes between two elements may pass this, which leaves
 * 64-bit index arithmetic room to round up and to step past the end. */
#define KILN_MAX_EXTENT (INT64_C(1) << 56)

/* The bytes that a tensor touches, relative to its pointer: [first, end). Both are 0 if empty. */
typedef struct kiln_span {
    int64_t first;
    int64_t end;
} kiln_span;

/* A known type, a rank, no negative length, and no size past KILN_MAX_EXTENT. The functions below
 * take only tensors that passed. */
kiln_status kiln_check_tensor(const char *name, const kiln_tensor *tensor);

kiln_status kiln_check_rank(const char *name, const kiln_tensor *tensor, int least, int most);
kiln_status kiln_check_floating(const char *name, const kiln_tensor *tensor);

/* `source` says where the expected shape comes from, as in "x's shape". */
kiln_status kiln_check_shape(const char *name, const kiln_tensor *tensor, int rank,
                             const int64_t *lengths, const char *source);

/* Each stride must step over all the smaller ones, so that no two elements share an address. */
kiln_status kiln_check_no_self_overlap(const char *name, const kiln_tensor *tensor);

int64_t kiln_element_count(const kiln_tensor *tensor);
kiln_span kiln_tensor_span(const kiln_tensor *tensor);

/* Lists the axes longer than 1 by rising absolute stride, and returns how many there are. */
int kiln_axes_by_stride(const kiln_tensor *tensor, int axes[KILN_MAX_RANK]);

static inline bool kiln_is_16_bit(kiln_dtype dtype) {
    return dtype == KILN_F16 || dtype == KILN_BF16;
}

#endif
