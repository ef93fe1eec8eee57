/* kiln_early_fence(): lets a kernel that is launched early read some of the previous kernel's
 * results without awaiting it. Each block of the writer stores them and passes a barrier, and
 * one of its threads calls this and then admits the next kernel. The reader's threads
 * call this first. Where kernels do not overlap it does nothing. */
#ifndef KILN_PLATFORM_FENCE_H
#define KILN_PLATFORM_FENCE_H

#include "platform/kernel.h"

KILN_DEVICE void kiln_early_fence(void) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
#endif
}

#endif
