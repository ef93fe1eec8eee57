/* kiln_any_in_wave(holds): whether it holds in any lane. The whole wave must call it. A loop that
 * ends on it is one that the compiler knows the wave to leave together. */
#ifndef KILN_PLATFORM_VOTE_H
#define KILN_PLATFORM_VOTE_H

#include "platform/kernel.h"

KILN_DEVICE bool kiln_any_in_wave(bool holds) {
#if defined(__CUDA_ARCH__)
    return __any_sync(0xffffffffU, holds) != 0;
#elif defined(__HIP_DEVICE_COMPILE__) && KILN_WAVE_SIZE == 64
    return __builtin_amdgcn_ballot_w64(holds) != 0;
#elif defined(__HIP_DEVICE_COMPILE__)
    return __builtin_amdgcn_ballot_w32(holds) != 0;
#else
    return kiln_wave_sum_f32(holds ? 1.0F : 0.0F, KILN_WAVE_SIZE) != 0;
#endif
}

#endif
