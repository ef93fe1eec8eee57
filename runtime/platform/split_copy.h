/* kiln_copy_async in two halves, for chips whose copies go through registers and so wait where they
 * are made. A thread begins several before it ends any, which keeps their loads in flight together:
 *
 *     kiln_split_copy copies[KILN_COPY_BATCH];
 *     for each: copies[index] = kiln_begin_copy(shared, global, bytes, is_wanted);
 *     for each: kiln_end_copy(copies[index], bytes);
 *
 * They are committed and awaited like any other. Where copies need no help, the batch is one. */
#ifndef KILN_PLATFORM_SPLIT_COPY_H
#define KILN_PLATFORM_SPLIT_COPY_H

#include "platform/masked_load.h"

#if defined(__CUDACC__) || defined(KILN_HOST_SM_90)
enum { KILN_COPIES_WAIT = false, KILN_COPY_BATCH = 1 };
#else
enum { KILN_COPIES_WAIT = true, KILN_COPY_BATCH = 4 };
#endif

typedef struct kiln_split_copy {
    void *shared;
    bool is_wanted;
    uint32_t words[4];
} kiln_split_copy;

KILN_DEVICE kiln_split_copy kiln_begin_copy(void *shared, const void *global, int bytes,
                                            bool is_wanted) {
    kiln_split_copy copy = {shared, is_wanted, {0}};
    if (KILN_COPIES_WAIT != 0) {
        kiln_load_or_zero(copy.words, global, bytes, is_wanted);
    } else if (is_wanted) {
        kiln_copy_async(shared, global, bytes, KILN_KEEP);
    }
    return copy;
}

/* As kiln_copy_async_or_zero. */
KILN_DEVICE kiln_split_copy kiln_begin_copy_or_zero(void *shared, const void *global, int bytes,
                                                    bool is_wanted, bool is_inside) {
    kiln_split_copy copy = {shared, is_wanted, {0}};
    if (KILN_COPIES_WAIT != 0) {
        kiln_load_or_zero(copy.words, global, bytes, is_wanted && is_inside);
    } else if (is_wanted) {
        kiln_copy_async_or_zero(shared, global, bytes, is_inside);
    }
    return copy;
}

KILN_DEVICE void kiln_end_copy(kiln_split_copy copy, int bytes) {
    if (KILN_COPIES_WAIT != 0) {
        kiln_start_loads();
        kiln_end_load(copy.words);
        if (copy.is_wanted) {
            kiln_store_shared(copy.shared, copy.words, bytes);
        }
    }
}

/* A thread's chunks of 16 bytes from a range of elements of `bytes`: those that start at `first`
 * and every `step`th element from there, before `end`. */
KILN_DEVICE void kiln_copy_batches(void *shared, const void *global, int first, int step, int end,
                                   int bytes) {
    KILN_UNROLL_BY(1)
    for (; first < end; first += KILN_COPY_BATCH * step) {
        kiln_split_copy copies[KILN_COPY_BATCH];
        KILN_UNROLL
        for (int turn = 0; turn < KILN_COPY_BATCH; turn++) {
            const int index = first + turn * step;
            copies[turn] = kiln_begin_copy((char *)shared + index * bytes,
                                           (const char *)global + (int64_t)index * bytes, 16,
                                           turn == 0 || index < end);
        }
        KILN_UNROLL
        for (int turn = 0; turn < KILN_COPY_BATCH; turn++) {
            kiln_end_copy(copies[turn], 16);
        }
    }
}

#endif
