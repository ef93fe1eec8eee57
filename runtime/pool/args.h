/* What pooling's host logic and its kernels share. */
#ifndef KILN_POOL_ARGS_H
#define KILN_POOL_ARGS_H

#include "core/divisor.h"

#include <kiln/pool.h>
#include <stdbool.h>

/* Backward, the first two are dx and dy. */
enum { KILN_POOL_X, KILN_POOL_Y, KILN_POOL_INDICES, KILN_POOL_OPERANDS };

/* Every problem has five axes: those that x lacks have length 1. Only the last three have windows,
 * whose cells are in row-major order over them. */
enum {
    KILN_POOL_BATCH,
    KILN_POOL_CHANNEL,
    KILN_POOL_FIRST,
    KILN_POOL_MIDDLE,
    KILN_POOL_LAST,
    KILN_POOL_AXES
};

/* What the elements of a thread's vector are. */
typedef enum kiln_pool_walk {
    KILN_POOL_WALK_CHANNELS, /* neighbouring channels */
    KILN_POOL_WALK_ROWS,     /* neighbours on the last axis */
    KILN_POOL_WALK_TAPS      /* one output, whose taps on the last axis are loaded together */
} kiln_pool_walk;

typedef struct kiln_pool_tuning {
    kiln_pool_mode mode;
    kiln_pool_walk walk;
    int32_t vector; /* elements */
    int32_t depth;  /* slices or cells whose loads are in flight together */
    /* Only in the global template: */
    int32_t columns;
    int32_t window; /* in the direct and slide templates */
    /* Only in the slide template: */
    int32_t stride;
    bool is_fixed; /* whether the window and stride hold on the first axis */
} kiln_pool_tuning;

/* A number to divide by. `fast` holds if the value is under 2^31. */
typedef struct kiln_pool_count {
    int64_t value;
    kiln_divisor fast;
} kiln_pool_count;

/* An item of the slide template is a strip of outputs on the first axis. */
typedef struct kiln_pool_slide {
    int32_t strip;
    /* A 16-bit tag has its tap on the first axis above `tap_shift` bits for the other two. */
    int32_t tap_shift;
} kiln_pool_slide;

/* An item of the team template is one window. Its threads, in all shares, are numbered as lanes:
 * `column_lanes` of them take a row together, and `row_lanes` such groups take the rows in turn. */
typedef struct kiln_pool_team {
    int32_t member_bits; /* a team has 2^member_bits threads */
    int32_t shares;      /* teams, in different blocks, for each item */
    int32_t row_lanes;
    kiln_divisor column_lanes;
    bool is_adjacent; /* whether members are neighbours; if not, whole teams are interleaved */
    bool is_global;   /* whether each plane is one window, of one row */
    int64_t x_end;    /* the offset past x's last element */
} kiln_pool_team;

/* What most kernels take besides the geometry. */
typedef struct kiln_pool_common {
    void *buffers[KILN_POOL_OPERANDS];
    uint32_t prefetch_bytes[KILN_POOL_OPERANDS]; /* see pool/prefetch.h */
    uint32_t ignores_nan;                        /* all ones or zero */
    uint8_t index_bytes;                         /* 0 without indices */
    bool is_y_wide;                              /* f32, from 16-bit x */
} kiln_pool_common;

/* Host logic and the general kernels have the geometry in 64 bits. Tuned kernels get it in 32,
 * because a short kernel waits for each cache line of its arguments.
 *
 * On an axis, tap t of output o lies at o * stride - pad + t * dilation, and is real if that is
 * within `length`. It adds o * output_weight + t * tap_weight to its index, which wraps around on
 * the way. An average counts the taps from `counted_first` to before `counted_end`.
 *
 * Work comes in numbered items, each with a place on every axis: item / below % places. */
#define KILN_POOL_DEFINE_ARGS(prefix, number, index, count)                                        \
    typedef struct prefix##_axis {                                                                 \
        number length, outputs;                                                                    \
        number window, stride, pad;                                                                \
        count dilation;                                                                            \
        number counted_first, counted_end;                                                         \
        number strides[KILN_POOL_OPERANDS];                                                        \
        index output_weight, tap_weight;                                                           \
    } prefix##_axis;                                                                               \
                                                                                                   \
    typedef struct prefix##_args {                                                                 \
        kiln_pool_common common;                                                                   \
        void *partials; /* [share][item][channel of the vector] */                                 \
        kiln_pool_slide slide;                                                                     \
        kiln_pool_team team;                                                                       \
        number items;                                                                              \
        index index_origin;                                                                        \
        count below[KILN_POOL_AXES], places[KILN_POOL_AXES];                                       \
        prefix##_axis axes[KILN_POOL_AXES];                                                        \
    } prefix##_args

KILN_POOL_DEFINE_ARGS(kiln_pool, int64_t, uint64_t, kiln_pool_count);
KILN_POOL_DEFINE_ARGS(kiln_pool_narrow, int32_t, uint32_t, kiln_divisor);

/* The global template's x is [sample][cell][channel]. */
typedef struct kiln_pool_global_args {
    const void *x;
    void *y;
    int64_t x_sample_stride, y_sample_stride;
    int32_t cells, cell_stride, channels;
    uint32_t prefetch_bytes;
    bool is_y_wide;
} kiln_pool_global_args;

/* An axis with a window, for the kernels with few arguments. Taps are not dilated, and all
 * arithmetic within a plane is in 32 bits. */
typedef struct kiln_pool_lean_axis {
    kiln_divisor places, stride;
    int32_t length, outputs, window, pad;
    int32_t counted_first, counted_end;
    uint32_t x_stride, y_stride; /* the indices have y's */
    uint32_t output_weight, tap_weight;
} kiln_pool_lean_axis;

/* A thread takes one item. From the fastest, its number counts inner channels, the places on the
 * last, middle and first axes, outer channels, and samples. One kind of channel has one place. */
typedef struct kiln_pool_lean_args {
    kiln_pool_common common;
    uint32_t items, index_origin;
    kiln_divisor inner_channels, outer_channels;
    uint32_t x_strides[KILN_POOL_FIRST], y_strides[KILN_POOL_FIRST];
    kiln_divisor pieces; /* threads that share a window's row in the spread template */
    bool has_rows;       /* whether the runs template must look at the middle axis */
    bool has_one_divisor;
    double scale; /* the reciprocal of that divisor, which is 1 for a sum */
    kiln_pool_lean_axis axes[KILN_POOL_AXES - KILN_POOL_FIRST];
    int32_t channels;
} kiln_pool_lean_args;

/* A forward instance's kernels. The plain one has no indices, lets NaN win and writes x's type; the
 * full one does the rest, and is left out where there is none. The last merges the shares of teams.
 */
enum { KILN_POOL_KERNEL_PLAIN, KILN_POOL_KERNEL_FULL, KILN_POOL_KERNEL_MERGE };

#endif
