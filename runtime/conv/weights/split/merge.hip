/* Adds the parts in an order that depends on the plan alone, and rounds once. The partials are in
 * the L2, so the time is that of a few round trips to it. A block therefore takes few columns when
 * the parts are many, and its threads share those parts out. */
#include "conv/weights/plain_sum.h"
#include "conv/weights/split/merge.h"
#include "device/index.h"

enum {
    THREADS = KILN_CONV_MERGE_THREADS,
    VECTOR = KILN_CONV_MERGE_VECTOR,
    DEPTH = KILN_CONV_MERGE_DEPTH
};

typedef struct KILN_ALIGNED(16) column {
    float sums[VECTOR];
} column;

/* Parts `first`, `first + step` and so on. */
KILN_DEVICE column add_parts(const kiln_conv_merge_args *args, int element, int first, int step) {
    column total = {{0, 0, 0, 0}};
    for (int part = first; part < args->parts; part += DEPTH * step) {
        uint32_t words[DEPTH][VECTOR] = {{0}};
        KILN_UNROLL
        for (int turn = 0; turn < DEPTH; turn++) {
            const int64_t own = part + turn * step;
            if (own < args->parts) {
                kiln_load(words[turn], args->partials + own * args->part_stride + element,
                          sizeof(column), KILN_KEEP);
            }
        }
        KILN_UNROLL
        for (int index = 0; index < DEPTH * VECTOR; index++) {
            total.sums[index % VECTOR] += kiln_get_f32(words[index / VECTOR], index % VECTOR);
        }
    }
    return total;
}

/* Gives each of the first `columns` threads the total of all threads that have its column. There
 * are at least two columns. */
KILN_DEVICE column add_threads(column total, int columns) {
    KILN_UNROLL
    for (int distance = 2; distance < KILN_WAVE_SIZE; distance *= 2) {
        if (distance >= columns) {
            KILN_UNROLL
            for (int index = 0; index < VECTOR; index++) {
                total.sums[index] += kiln_shuffle_xor_f32(total.sums[index], distance);
            }
        }
    }
    const int distance = columns > KILN_WAVE_SIZE ? columns : KILN_WAVE_SIZE;
    column *totals = (column *)kiln_shared_memory();
    totals[threadIdx.x] = total;
    kiln_block_barrier();
    if ((int)threadIdx.x < columns) {
        for (int other = (int)threadIdx.x + distance; other < THREADS; other += distance) {
            KILN_UNROLL
            for (int index = 0; index < VECTOR; index++) {
                total.sums[index] += totals[other].sums[index];
            }
        }
    }
    return total;
}

KILN_DEVICE void store_column(const kiln_conv_merge_args *args, int element, column total) {
    if (args->accumulates) {
        KILN_UNROLL
        for (int index = 0; index < VECTOR; index++) {
            const uint32_t bits = kiln_read_bits(args->dw, args->dtype, element + index);
            total.sums[index] += kiln_bits_value(bits, args->dtype);
        }
    }
    uint32_t words[VECTOR];
    if (args->dtype == KILN_F32) {
        kiln_pack_f32(words, total.sums, VECTOR);
        kiln_store((float *)args->dw + element, words, 4 * VECTOR, KILN_KEEP);
        return;
    }
    if (args->dtype == KILN_F16) {
        kiln_pack_f16(words, total.sums, VECTOR);
    } else {
        kiln_pack_bf16(words, total.sums, VECTOR);
    }
    kiln_store((uint16_t *)args->dw + element, words, 2 * VECTOR, KILN_KEEP);
}

KILN_DEVICE void store_sum(const kiln_conv_merge_args *args, uint32_t element, float sum) {
    if (element >= (uint32_t)args->sums) {
        return;
    }
    int64_t offset = 0;
    KILN_UNROLL
    for (int index = 0; index < KILN_CONV_MERGE_AXES; index++) {
        if (index < args->axis_count) {
            offset +=
                kiln_take_digit(&element, args->axes[index].length) * args->axes[index].stride;
        }
    }
    if (args->accumulates) {
        sum += kiln_bits_value(kiln_read_bits(args->dw, args->dtype, offset), args->dtype);
    }
    kiln_write_f32(args->dw, args->dtype, offset, sum);
}

/* The first of a thread's sums. */
KILN_DEVICE int find_element(const kiln_conv_merge_args *args) {
    const int columns = 1 << args->column_shift;
    uint32_t rest = blockIdx.x * columns + (threadIdx.x & (columns - 1));
    const int tap = kiln_take_digit(&rest, args->taps);
    const int place = kiln_take_digit(&rest, args->tap_columns);
    return (int)(((rest * args->taps.value + tap) * args->tap_columns.value + place) * VECTOR);
}

/* Of the threads that share a column, the first gets its total. */
KILN_DEVICE bool has_total(const kiln_conv_merge_args *args) {
    return threadIdx.x >> args->column_shift == 0 && find_element(args) < args->sums;
}

KILN_DEVICE column add_column(const kiln_conv_merge_args *args) {
    const int columns = 1 << args->column_shift;
    const int element = find_element(args);
    const int first_part =
        element < args->sums ? (int)threadIdx.x >> args->column_shift : args->parts;
    kiln_admit_next_kernel();
    kiln_await_previous_kernel();
    const column total = add_parts(args, element, first_part, THREADS >> args->column_shift);
    return columns < THREADS ? add_threads(total, columns) : total;
}

KILN_DEVICE void store_total(const kiln_conv_merge_args *args, column total) {
    const int element = find_element(args);
    if (!has_total(args)) {
        return;
    }
    if (args->stores_vectors) {
        store_column(args, element, total);
        return;
    }
    KILN_UNROLL
    for (int index = 0; index < VECTOR; index++) {
        store_sum(args, (uint32_t)(element + index), total.sums[index]);
    }
}

KILN_KERNEL(merge, kiln_conv_merge_args, THREADS, 4) {
    store_total(&args, add_column(&args));
}

typedef struct redo_memory {
    column totals[THREADS]; /* add_threads() has used them before */
    float shares[THREADS];
    uint32_t flag;
} redo_memory;

/* The threads that shared out a column's parts now share out the positions of each of its NaNs. */
KILN_DEVICE column redo_nans(const kiln_conv_redo_args *args, redo_memory *memory, column total) {
    const int shift = args->merge.column_shift;
    const int columns = 1 << shift;
    const int element = find_element(&args->merge);
    memory->totals[threadIdx.x] = total;
    KILN_UNROLL_BY(1)
    for (int index = 0; index < VECTOR; index++) {
        kiln_block_barrier();
        float *sum = &memory->totals[(int)threadIdx.x & (columns - 1)].sums[index];
        const bool is_redone = element + index < args->merge.sums && kiln_is_nan(*sum);
        if (is_redone) {
            const kiln_conv_weight own =
                kiln_conv_find_weight(&args->inputs.shape, element + index);
            memory->shares[threadIdx.x] = kiln_conv_sum_share(
                &args->inputs, args->dtype, own, threadIdx.x >> shift, THREADS >> shift);
        }
        kiln_block_barrier();
        if (is_redone && (int)threadIdx.x < columns) {
            *sum = 0;
            for (int other = (int)threadIdx.x; other < THREADS; other += columns) {
                *sum += memory->shares[other];
            }
        }
    }
    return memory->totals[threadIdx.x];
}

KILN_KERNEL(merge_and_redo, kiln_conv_redo_args, THREADS, 3) {
    redo_memory *memory = (redo_memory *)kiln_shared_memory();
    column total = add_column(&args.merge);
    if (kiln_any_in_block(has_total(&args.merge) && kiln_holds_nan(total.sums, VECTOR),
                          &memory->flag)) {
        total = redo_nans(&args, memory, total);
    }
    store_total(&args.merge, total);
}

KILN_RECORD kiln_kernel kiln_conv_merge_kernel = {KILN_ENTRY(merge), THREADS, 4,
                                                  THREADS * sizeof(column)};
KILN_RECORD kiln_kernel kiln_conv_merge_and_redo_kernel = {KILN_ENTRY(merge_and_redo), THREADS, 3,
                                                           sizeof(redo_memory)};
