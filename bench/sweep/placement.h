/* An operand in device memory, with poison all around and between its elements. On the host it is
 * dense: see bench_dense(). */
#ifndef BENCH_SWEEP_PLACEMENT_H
#define BENCH_SWEEP_PLACEMENT_H

#include "bench/message.h"

#include <kiln/tensor.h>

/* Repeated, this byte is NaN in every floating type. */
enum { BENCH_POISON = 0xff };

typedef struct bench_placement {
    kiln_tensor tensor, dense;
    char *memory;
    size_t bytes;  /* of one copy, with its guard bands */
    size_t pitch;  /* from one copy to the next */
    size_t origin; /* of element 0 in a copy */
    bool has_gaps; /* or is otherwise not laid out like `dense` */
    /* The gaps are so large that touching them would take too long, or too much real memory. Only
     * the elements are then written and checked. */
    bool is_sparse;
} bench_placement;

/* Works out the layout, and allocates nothing yet. */
bench_placement bench_lay_out(const kiln_tensor *tensor, int64_t offset, int64_t guard_bytes);

bool bench_place(bench_placement *placement, int64_t copies);
void bench_unplace(bench_placement *placement);

void *bench_address(const bench_placement *placement, int64_t copy);

/* Poisons copy 0 and writes `data` to it, unless that is NULL. Where elements share an address,
 * `data` is changed to agree. */
bool bench_upload(const bench_placement *placement, void *data);

/* Reads the elements of copy 0; `data` may be NULL if there are no gaps. `is_intact` says whether
 * all else is still poison. */
bool bench_download(const bench_placement *placement, void *data, bool *is_intact);

/* Mixes copy 0 into `digest`. */
bool bench_digest(const bench_placement *placement, uint64_t *digest);

/* Makes the other copies equal to the first. */
bool bench_replicate(const bench_placement *placement, int64_t copies);

#endif
