/* Finding a tensor's elements in host memory. */
#ifndef BENCH_ELEMENTS_H
#define BENCH_ELEMENTS_H

#include <kiln/tensor.h>
#include <stdbool.h>

/* An absent operand, which has no type, has no elements. */
int64_t bench_element_count(const kiln_tensor *tensor);

/* Without the repeats along axes of stride 0. */
int64_t bench_stored_count(const kiln_tensor *tensor);

/* The same order of axes and the same repeats, with no gap and no negative stride. Its elements are
 * at the offsets below bench_stored_count(). */
kiln_tensor bench_dense(const kiln_tensor *tensor);

/* Steps through the indices in logical, row-major order. */
typedef struct bench_cursor {
    const kiln_tensor *tensor;
    int64_t index[KILN_MAX_RANK];
    int64_t offset;
    int64_t remaining;
} bench_cursor;

bench_cursor bench_first(const kiln_tensor *tensor);
void bench_advance(bench_cursor *cursor);

#define BENCH_EACH(cursor, tensor)                                                                 \
    for (bench_cursor cursor = bench_first(tensor); (cursor).remaining > 0;                        \
         bench_advance(&(cursor)))

/* The offset of the cursor's index in another tensor of the same shape. */
int64_t bench_offset_in(const bench_cursor *cursor, const kiln_tensor *other);

#endif
