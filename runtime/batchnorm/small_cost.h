/* The cost model of per_block. It suits small problems, whose time is mostly latency. */
#ifndef KILN_BATCHNORM_SMALL_COST_H
#define KILN_BATCHNORM_SMALL_COST_H

#include "batchnorm/walk.h"

/* How the slabs are spread over the device. */
typedef struct kiln_batchnorm_spread {
    kiln_kernel kernel;
    int64_t blocks, cluster_blocks, steps;
} kiln_batchnorm_spread;

/* A cluster runs within one group of units, so those of four or more reach only about ten units in
 * eleven. */
static inline double kiln_batchnorm_crowding(int64_t cluster_blocks) {
    return cluster_blocks >= 4 ? 1.1 : 1;
}

/* Steps that each thread prefetches. */
enum { KILN_BN_SMALL_LEAD_STEPS = 32 };

double kiln_batchnorm_small_microseconds(const kiln_request *request, const kiln_schedule *schedule,
                                         const kiln_batchnorm_cut *cut,
                                         const kiln_batchnorm_spread *spread);

#endif
