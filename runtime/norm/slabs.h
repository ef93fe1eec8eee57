/* The ways to cut a group norm into blocks, and what each would cost. norm/args.h has the words. */
#ifndef KILN_NORM_SLABS_H
#define KILN_NORM_SLABS_H

#include "norm/passes.h"

/* What holds for every cut of one problem by one instance. */
typedef struct kiln_norm_slab_job {
    const kiln_request *request;
    const kiln_norm_tuning *tuning;
    const kiln_kernel *kernel;
    int64_t samples, positions, channels, group_channels;
    kiln_norm_axis channel_axis;
    bool has_channels_fastest, has_costly_activation;
    int64_t own_channels;                     /* of a thread */
    int64_t access_positions, step_positions; /* likewise */
    int64_t x_bytes, slot_bytes;              /* of an element; of a block's step */
    double bytes, loaded_bytes;               /* of all the data; of the part that is read */
    double scattered_bytes; /* that come with the elements of operands which are not dense */
} kiln_norm_slab_job;

typedef struct kiln_norm_cut {
    int64_t slab_channels, block_channels, block_positions;
    int64_t slabs, pieces, ranges; /* the first in a sample, the others in a slab */
    int64_t lanes, steps;
    kiln_norm_scope scope;
    int64_t slots;           /* in the ring */
    int64_t blocks_per_unit; /* that leave it that much room */
} kiln_norm_cut;

static inline int64_t kiln_norm_cut_blocks(const kiln_norm_slab_job *job,
                                           const kiln_norm_cut *cut) {
    return job->samples * cut->slabs * cut->pieces * cut->ranges;
}

static inline int64_t kiln_norm_cut_resident_blocks(const kiln_norm_slab_job *job,
                                                    const kiln_norm_cut *cut,
                                                    int64_t blocks_per_unit) {
    const int64_t cluster = cut->scope == KILN_NORM_ON_CHIP ? cut->pieces * cut->ranges : 1;
    return cluster *
           kiln_norm_resident_teams(job->request->device, blocks_per_unit, cut->scope, cluster);
}

/* Each block pays for a fence, so the merge starts early only after few rounds of them. */
static inline bool kiln_norm_publishes_tables(const kiln_norm_slab_job *job,
                                              const kiln_norm_cut *cut) {
    return kiln_norm_cut_blocks(job, cut) <=
           3 * kiln_norm_cut_resident_blocks(job, cut, cut->blocks_per_unit);
}

/* No cut of the job takes less. */
double kiln_norm_least_microseconds(const kiln_norm_slab_job *job);

double kiln_norm_cut_microseconds(const kiln_norm_slab_job *job, const kiln_norm_cut *cut);

#endif
