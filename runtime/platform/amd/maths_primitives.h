/* The primitives of device/maths.h on AMD GPUs. */
#ifndef KILN_PLATFORM_AMD_MATHS_PRIMITIVES_H
#define KILN_PLATFORM_AMD_MATHS_PRIMITIVES_H

#include "platform/portable_extremes.h"

KILN_DEVICE float kiln_fast_exp2(float x) {
    return __builtin_amdgcn_exp2f(x);
}

KILN_DEVICE float kiln_fast_reciprocal(float x) {
    return __builtin_amdgcn_rcpf(x);
}

#endif
