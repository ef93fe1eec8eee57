/* The forward pass's reduction as a child of another operation's plan (core/child.h).
 *
 * x has rank 2 to 5 and any strides, and all its axes but `axis` are reduced. The outputs have rank
 * 1 and f32, or f64 for f64, and are 0 if x is empty. */
#ifndef KILN_BATCHNORM_CHILD_H
#define KILN_BATCHNORM_CHILD_H

#include "core/child.h"

/* The variance is the biased one. */
bool kiln_add_channel_moments(const kiln_request *request, kiln_schedule *schedule,
                              const kiln_view *x, int axis, const kiln_view *mean,
                              const kiln_view *variance);

bool kiln_add_channel_sums(const kiln_request *request, kiln_schedule *schedule, const kiln_view *x,
                           int axis, const kiln_view *sums);

#endif
