/* Host logic that the three directions of `depthwise_direct` share. */
#ifndef KILN_CONV_DIRECT_PATCHES_H
#define KILN_CONV_DIRECT_PATCHES_H

#include "conv/depthwise.h"
#include "conv/direct/args.h"

/* Fills in all but the pointers, or refuses. */
bool kiln_direct_cut(const kiln_request *request, kiln_schedule *schedule,
                     const kiln_depthwise_layer *layer, kiln_direct_layer *cut);

/* The most bytes, up to `most`, that each aligned run of a row's elements can be moved in. The
 * pointer is not considered. */
int kiln_direct_run_bytes(const kiln_direct_image *image, int element_bytes, int most);

/* Whether neighbouring threads had better take neighbouring channels than neighbouring patches. */
bool kiln_direct_has_near_channels(const kiln_direct_layer *cut);

/* The kernel's time, where each thread does `rounds` jobs and `more` instructions. */
double kiln_direct_microseconds(const kiln_request *request, const kiln_instance *instance,
                                const kiln_depthwise_layer *layer, int64_t blocks, int64_t rounds,
                                double more);

#endif
