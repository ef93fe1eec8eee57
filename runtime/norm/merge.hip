/* What the norms leave in the workspace is merged here, in an order that depends on the plan alone:
 * the parts of each group, and the rows of sums for dscale and dbias. All of it is in the L2, so
 * the time is that of a few round trips. */
#define KILN_REAL_IS_F64
#include "norm/parts.h"

enum {
    THREADS = KILN_NORM_MERGE_THREADS,
    WAVES = THREADS / KILN_WAVE_SIZE,
    DEPTH = KILN_NORM_MERGE_DEPTH
};

KILN_DEVICE void merge_group(const kiln_norm_merge_args *args, int64_t group) {
    const int64_t first = group * args->part_count;
    if (args->is_backward) {
        const kiln_norm_gradient_sums merged = kiln_merge_gradient_sums(
            (const kiln_norm_gradient_sums *)args->parts + first, args->part_count, KILN_WAVE_SIZE);
        if (kiln_lane() == 0) {
            ((kiln_norm_gradient_sums *)args->merged)[group] = merged;
        }
    } else {
        const kiln_moments merged = kiln_merge_moments((const kiln_moments *)args->parts + first,
                                                       args->part_count, 1, KILN_WAVE_SIZE);
        if (kiln_lane() == 0) {
            ((kiln_moments *)args->merged)[group] = merged;
        }
    }
}

/* Rows `first`, `first + step` and so on. Batches are added in f32, since most chips are slow in
 * double. */
KILN_DEVICE double add_f32_rows(const kiln_norm_merge_args *args, const float *column,
                                int64_t first, int64_t step) {
    double total = 0;
    KILN_UNROLL_BY(1)
    for (; first < args->rows; first += DEPTH * step) {
        float batch[DEPTH];
        KILN_UNROLL
        for (int turn = 0; turn < DEPTH; turn++) {
            const int64_t row = first + turn * step;
            batch[turn] = row < args->rows ? column[row * args->columns] : 0;
        }
        KILN_UNROLL
        for (int turn = 1; turn < DEPTH; turn++) {
            batch[0] += batch[turn];
        }
        total += batch[0];
    }
    return total;
}

KILN_DEVICE double add_f64_rows(const kiln_norm_merge_args *args, const double *column,
                                int64_t first, int64_t step) {
    double total = 0;
    KILN_UNROLL_BY(4)
    for (int64_t row = first; row < args->rows; row += step) {
        total += column[row * args->columns];
    }
    return total;
}

KILN_DEVICE void add_up_columns(const kiln_norm_merge_args *args, const void *sums, void *gradient,
                                kiln_dtype dtype, int64_t block) {
    const int columns = 1 << args->column_bits;
    const int walkers = THREADS >> args->column_bits;
    const int64_t column = block * columns + (threadIdx.x & (columns - 1));
    const int64_t first = column < args->columns ? threadIdx.x >> args->column_bits : args->rows;
    double *scratch = (double *)kiln_shared_memory();
    double *totals = scratch + THREADS;
    scratch[threadIdx.x] = args->is_f64
                               ? add_f64_rows(args, (const double *)sums + column, first, walkers)
                               : add_f32_rows(args, (const float *)sums + column, first, walkers);
    kiln_block_barrier();
    const kiln_table table = {columns, 1, walkers, columns, false};
    kiln_add_up(totals, scratch, 1, table, THREADS);
    kiln_block_barrier();
    if (first == 0 && column < args->columns) {
        kiln_write_real(gradient, dtype, column, totals[threadIdx.x]);
    }
}

KILN_KERNEL(merge, kiln_norm_merge_args, THREADS, 4) {
    kiln_admit_next_kernel();
    kiln_await_previous_kernel();
    const int block = (int)blockIdx.x - args.group_blocks;
    if (block < 0) {
        for (int64_t group = (int64_t)blockIdx.x * WAVES + threadIdx.x / KILN_WAVE_SIZE;
             group < args.groups; group += (int64_t)args.group_blocks * WAVES) {
            merge_group(&args, group);
        }
        return;
    }
    const bool is_second = block >= args.table_blocks;
    for (int64_t columns = is_second ? block - args.table_blocks : block;
         columns << args.column_bits < args.columns; columns += args.table_blocks) {
        add_up_columns(&args, is_second ? args.tables[1].sums : args.tables[0].sums,
                       is_second ? args.tables[1].gradient : args.tables[0].gradient,
                       is_second ? args.tables[1].dtype : args.tables[0].dtype, columns);
    }
}

KILN_RECORD kiln_kernel kiln_norm_merge_kernel = {KILN_ENTRY(merge), THREADS, 4,
                                                  2 * sizeof(double[THREADS])};
