/* Pooling over one to three spatial axes. docs/pooling.md has the exact semantics and limits. */
#ifndef KILN_POOL_H
#define KILN_POOL_H

#include <kiln/plan.h>
#include <kiln/tensor.h>

/* What a window is reduced to. The stock catalog builds the first two. */
typedef enum kiln_pool_mode {
    KILN_POOL_MAX = 0,
    KILN_POOL_AVG = 1,
    KILN_POOL_MIN = 2,
    KILN_POOL_ABSMAX = 3, /* the largest |x| */
    KILN_POOL_SUM = 4,
    KILN_POOL_NORM1 = 5, /* the sum of |x| */
    KILN_POOL_NORM2 = 6  /* the root of the sum of squares */
} kiln_pool_mode;

typedef enum kiln_pool_rounding {
    KILN_POOL_FLOOR = 0, /* every window lies within the padded input */
    KILN_POOL_CEIL = 1   /* the last may hang over, if it starts before the trailing pad */
} kiln_pool_rounding;

/* What an index counts, in row-major order. */
typedef enum kiln_pool_index_kind {
    KILN_POOL_INDEX_WINDOW = 0, /* cells of the window, padded ones too */
    KILN_POOL_INDEX_PLANE = 1   /* elements of x with the same n and c */
} kiln_pool_index_kind;

typedef enum kiln_pool_nan {
    KILN_POOL_NAN_PROPAGATE = 0, /* the first NaN wins */
    KILN_POOL_NAN_IGNORE = 1     /* NaN wins only a window that holds nothing else */
} kiln_pool_nan;

/* What an average divides by. */
typedef enum kiln_pool_divisor {
    KILN_POOL_INCLUDE_PAD = 0, /* the window's cells within the padded input */
    KILN_POOL_EXCLUDE_PAD = 1  /* its cells within the input */
} kiln_pool_divisor;

/* Where the windows lie. Entry 0 is for x's axis 2; entries past x's last axis are ignored. */
typedef struct kiln_pool_window {
    int64_t lengths[KILN_MAX_RANK - 2];
    int64_t strides[KILN_MAX_RANK - 2];   /* 0 stands for 1 */
    int64_t dilations[KILN_MAX_RANK - 2]; /* 0 stands for 1 */
    int64_t pads_begin[KILN_MAX_RANK - 2];
    int64_t pads_end[KILN_MAX_RANK - 2];
    kiln_pool_rounding rounding;
} kiln_pool_window;

typedef struct kiln_pool_fwd_desc {
    size_t size;
    /* Rank 3 to 5. y has the lengths that kiln_pool_output_lengths gives, and x's type or, for
     * 16-bit x, f32. */
    kiln_tensor x, y;
    /* Optional, for max, min and absmax: y's lengths in i32, i64 or, for window indices, u8. */
    kiln_tensor indices;
    kiln_pool_window window;
    kiln_pool_mode mode;
    kiln_pool_index_kind index_kind;
    kiln_pool_nan nan;         /* for max, min and absmax */
    kiln_pool_divisor divisor; /* for avg */
} kiln_pool_fwd_desc;

/* Device pointers. No output may overlap anything. */
typedef struct kiln_pool_fwd_buffers {
    size_t size;
    const void *x;
    void *y, *indices;
} kiln_pool_fwd_buffers;

/* The gradient of a forward problem with the same window, mode, index kind and divisor. */
typedef struct kiln_pool_bwd_desc {
    size_t size;
    /* dx has x's lengths and dy has y's. dy has dx's type or, for 16-bit dx, f32. */
    kiln_tensor dy, dx;
    /* What the forward pass wrote, for max and min; absent otherwise. */
    kiln_tensor indices;
    kiln_pool_window window;
    kiln_pool_mode mode; /* max, min, avg or sum: the other gradients depend on x */
    kiln_pool_index_kind index_kind;
    kiln_pool_divisor divisor; /* for avg */
} kiln_pool_bwd_desc;

/* Device pointers. Every element of dx is written, and it may not overlap anything. */
typedef struct kiln_pool_bwd_buffers {
    size_t size;
    const void *dy, *indices;
    void *dx;
} kiln_pool_bwd_buffers;

/* Checks the window against x, and writes y's x->rank lengths. It needs no device. */
KILN_API kiln_status kiln_pool_output_lengths(const kiln_tensor *x, const kiln_pool_window *window,
                                              int64_t *lengths);

KILN_API const kiln_operation *kiln_pool_fwd_operation(void);

/* `options` may be NULL. */
KILN_API kiln_status kiln_pool_fwd_plan(const kiln_pool_fwd_desc *desc,
                                        const kiln_plan_options *options, kiln_plan **plan);

/* Enqueues the work and returns. It allocates nothing and can be captured in a graph. */
KILN_API kiln_status kiln_pool_fwd_run(const kiln_plan *plan, const kiln_pool_fwd_buffers *buffers,
                                       void *workspace, size_t workspace_bytes, kiln_stream stream);

KILN_API const kiln_operation *kiln_pool_bwd_operation(void);

/* `options` may be NULL. */
KILN_API kiln_status kiln_pool_bwd_plan(const kiln_pool_bwd_desc *desc,
                                        const kiln_plan_options *options, kiln_plan **plan);

/* Enqueues the work and returns. It allocates nothing and can be captured in a graph. */
KILN_API kiln_status kiln_pool_bwd_run(const kiln_plan *plan, const kiln_pool_bwd_buffers *buffers,
                                       void *workspace, size_t workspace_bytes, kiln_stream stream);

#endif
