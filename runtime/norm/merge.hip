/* What the norms leave in the workspace is merged here, in an order that depends on the plan alone:
 * the parts of each group, and the rows of sums for dscale and dbias. All of it is in the L2, so
 * the time is that of a few round trips. */
#define KILN_REAL_IS_F64
#include "device/parts.h"
#include "norm/args.h"
#include "platform/fence.h"

enum {
    THREADS = KILN_NORM_MERGE_THREADS,
    WAVES = THREADS / KILN_WAVE_SIZE,
    DEPTH = KILN_NORM_MERGE_DEPTH
};

KILN_DEVICE void merge_group(const kiln_norm_merge_args *args, int64_t group) {
    const int64_t first = group * args->part_count;
    if (args->is_backward) {
        double sums[2];
        const kiln_parts parts = {(const kiln_norm_gradient_sums *)args->parts + first,
                                  args->part_count, 2, true, false};
        kiln_merge_sums(sums, 2, parts, KILN_WAVE_SIZE, KILN_NORM_PART_BATCH);
        const kiln_norm_gradient_sums merged = {sums[0], sums[1]};
        if (kiln_lane() == 0) {
            ((kiln_norm_gradient_sums *)args->merged)[group] = merged;
        }
    } else {
        const kiln_parts parts = {(const kiln_moments *)args->parts + first, args->part_count, 3,
                                  true, false};
        const kiln_spread whole =
            kiln_merge_moments(parts, args->share, KILN_WAVE_SIZE, KILN_NORM_PART_BATCH);
        const kiln_moments merged = {1 / args->share, whole.mean,
                                     sqrt(whole.variance) / whole.shrink};
        if (kiln_lane() == 0) {
            ((kiln_moments *)args->merged)[group] = merged;
        }
    }
}

KILN_DEVICE void add_up_columns(const kiln_norm_merge_args *args, const void *sums, void *gradient,
                                kiln_dtype dtype, int64_t block) {
    const int across = 1 << args->column_bits;
    const int64_t first = block * across;
    const int columns = args->columns - first < across ? (int)(args->columns - first) : across;
    const kiln_mergers mergers = {THREADS, across, THREADS >> args->column_bits, 1, DEPTH};
    double *scratch = (double *)kiln_shared_memory();
    double *totals = scratch + THREADS;
    if (args->is_f64) {
        const kiln_parts rows = {(const double *)sums + first, args->rows, args->columns, true,
                                 false};
        kiln_merge_rows(totals, columns, rows, mergers, scratch);
    } else {
        const kiln_parts rows = {(const float *)sums + first, args->rows, args->columns, false,
                                 false};
        kiln_merge_rows(totals, columns, rows, mergers, scratch);
    }
    if ((int)threadIdx.x < columns) {
        kiln_write_real(gradient, dtype, first + threadIdx.x, totals[threadIdx.x]);
    }
}

KILN_KERNEL(merge, kiln_norm_merge_args, THREADS, 4) {
    kiln_admit_next_kernel();
    if (args.starts_early) {
        kiln_early_fence();
    } else {
        kiln_await_previous_kernel();
    }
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
    /* The next kernel awaits only this one. The other blocks leave their room to it. */
    if (block == 0) {
        kiln_await_previous_kernel();
    }
}

KILN_RECORD kiln_kernel kiln_norm_merge_kernel = {KILN_ENTRY(merge), THREADS, 4,
                                                  2 * sizeof(double[THREADS])};
