/* The primitives of device/maths.h on the CPU. They drop the small numbers that a GPU's do. */
#ifndef KILN_PLATFORM_HOST_MATHS_PRIMITIVES_H
#define KILN_PLATFORM_HOST_MATHS_PRIMITIVES_H

#include "platform/portable_extremes.h"

#include <float.h>

KILN_DEVICE float kiln_host_flush(float x) {
    return fabsf(x) < FLT_MIN ? copysignf(0, x) : x;
}

KILN_DEVICE float kiln_fast_exp2(float x) {
    return kiln_host_flush(exp2f(x));
}

KILN_DEVICE float kiln_fast_reciprocal(float x) {
    return kiln_host_flush(1 / kiln_host_flush(x));
}

#endif
