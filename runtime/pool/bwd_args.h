/* What pooling backward's host logic and its kernels share, besides pool/args.h. */
#ifndef KILN_POOL_BWD_ARGS_H
#define KILN_POOL_BWD_ARGS_H

#include "pool/args.h"

/* A tuned instance's kernels, of which it may lack some. The first shares each dy among its
 * window's elements, for avg and sum. The others route it to the one that its index names. */
enum {
    KILN_POOL_KERNEL_SHARE,
    KILN_POOL_KERNEL_ROUTE_U8,
    KILN_POOL_KERNEL_ROUTE_I32,
    KILN_POOL_KERNEL_ROUTE_I64
};

typedef struct kiln_pool_bwd_tuning {
    kiln_pool_walk walk;
    int32_t vector; /* elements of dx in one store */
    int32_t depth;  /* stores that a thread of the spread and runs templates should make */
    /* Only in the tile template: */
    int32_t window, stride; /* on the last two axes, or 0 for any */
    int32_t phase;          /* of the rows walk: the last axis's leading pad, modulo its stride */
    int32_t rows, tile_columns;          /* of a thread's tile */
    int32_t row_windows, column_windows; /* that it reads in one pass */
    int32_t read;                        /* windows of a row in its first load */
} kiln_pool_bwd_tuning;

/* An item is an element of dx. */
typedef struct kiln_pool_bwd_general_args {
    kiln_pool_args pool;
    kiln_pool_count window_strides[KILN_POOL_AXES];
    kiln_dtype dx_type, dy_type;
    bool averages;
} kiln_pool_bwd_general_args;

#endif
