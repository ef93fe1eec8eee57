/* The comparisons of platform/portable_ordering.h, all in plain C. */
#ifndef KILN_PLATFORM_HOST_ORDERING_H
#define KILN_PLATFORM_HOST_ORDERING_H

#include "platform/portable_ordering.h"

KILN_PORTABLE_PAIR_ORDERING(f16)
KILN_PORTABLE_PAIR_ORDERING(bf16)
KILN_PORTABLE_ORDERING(f32)
KILN_PORTABLE_ORDERING(f64)

#endif
