/* kiln_fast_rsqrt(x): 1 / sqrt(x) to 2 ulp, in one instruction, for a normal x. */
#ifndef KILN_PLATFORM_ROOTS_H
#define KILN_PLATFORM_ROOTS_H

#include "platform/kernel.h"

KILN_DEVICE float kiln_fast_rsqrt(float x) {
#if defined(__CUDA_ARCH__)
    float root;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x));
    return root;
#elif defined(__HIP_DEVICE_COMPILE__)
    return __builtin_amdgcn_rsqf(x);
#else
    return 1 / sqrtf(x);
#endif
}

#endif
