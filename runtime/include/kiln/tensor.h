/* Tensor descriptions: a type, lengths and strides. They hold no pointer. */
#ifndef KILN_TENSOR_H
#define KILN_TENSOR_H

#include <kiln/status.h>
#include <stddef.h>
#include <stdint.h>

#define KILN_MAX_RANK 8

typedef enum kiln_dtype {
    KILN_NO_DTYPE = 0, /* marks an optional tensor as absent */
    KILN_F16 = 1,
    KILN_BF16 = 2,
    KILN_F32 = 3,
    KILN_F64 = 4,
    KILN_U8 = 5,
    KILN_I32 = 6,
    KILN_I64 = 7
} kiln_dtype;

/* Axes are in logical order (N, C, then space) whatever the order in memory. Strides count elements
 * and may be negative, or zero in an input. The stride of an axis of length 1 is ignored. A tensor
 * of rank 0 has one element. A buffer's pointer addresses the element whose indices are all 0. */
typedef struct kiln_tensor {
    kiln_dtype dtype;
    int32_t rank;
    int64_t lengths[KILN_MAX_RANK];
    int64_t strides[KILN_MAX_RANK];
} kiln_tensor;

typedef enum kiln_layout {
    KILN_CHANNELS_FIRST = 0, /* row-major: NC, NCW, NCHW, NCDHW */
    KILN_CHANNELS_LAST = 1   /* axis 1 fastest: NWC, NHWC, NDHWC */
} kiln_layout;

/* Describes a tensor without gaps. */
KILN_API kiln_status kiln_tensor_packed(kiln_tensor *tensor, kiln_dtype dtype, int32_t rank,
                                        const int64_t *lengths, kiln_layout layout);

/* Bytes in one element, or 0 for a value that is no type. */
KILN_API size_t kiln_dtype_size(kiln_dtype dtype);

/* "f16", "i32" and so on, or "none". */
KILN_API const char *kiln_dtype_name(kiln_dtype dtype);

#endif
