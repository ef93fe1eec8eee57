/* Host logic that the three directions of `depthwise_direct` share. */
#ifndef KILN_CONV_DIRECT_PATCHES_H
#define KILN_CONV_DIRECT_PATCHES_H

#include "conv/depthwise.h"
#include "conv/direct/args.h"

/* Fills in all but the pointers, or refuses. */
bool kiln_direct_cut(const kiln_request *request, kiln_schedule *schedule,
                     const kiln_depthwise_layer *layer, kiln_direct_layer *cut);

/* Of each store of a patch, if the target itself is aligned to that. */
int kiln_direct_store_bytes(const kiln_instance *instance, const kiln_direct_image *target,
                            int element_bytes);

/* Whether neighbouring threads had better take neighbouring channels than neighbouring patches. */
bool kiln_direct_has_near_channels(const kiln_direct_layer *cut);

/* How the jobs are handed out. */
typedef struct kiln_direct_spread {
    int64_t blocks;
    int64_t block_channels;   /* neighbours that one block reads, in the weight gradient */
    int64_t rounds;           /* jobs of each thread */
    double more_instructions; /* of each thread */
} kiln_direct_spread;

double kiln_direct_microseconds(const kiln_request *request, const kiln_instance *instance,
                                const kiln_depthwise_layer *layer, const kiln_direct_layer *cut,
                                kiln_direct_spread spread);

#endif
