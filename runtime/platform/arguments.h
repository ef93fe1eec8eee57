/* KILN_ARGUMENTS_AFRESH(type, args): a kernel's one argument, to be read no earlier than here.
 *
 * AMD's compiler loads every field that a loop uses into scalar registers before the loop, and
 * spills what does not fit. A kernel with a large argument calls this inside its loop, for the part
 * that is not its inner one. Other chips take such fields straight from a constant cache. */
#ifndef KILN_PLATFORM_ARGUMENTS_H
#define KILN_PLATFORM_ARGUMENTS_H

#include "platform/kernel.h"

#if defined(__HIP_DEVICE_COMPILE__) && defined(__AMDGCN__)
KILN_DEVICE const void *kiln_arguments_afresh(const void *args) {
    (void)args;
    typedef const __attribute__((address_space(4))) void *constant;
    constant segment = (constant)__builtin_amdgcn_kernarg_segment_ptr();
    asm volatile("" : "+s"(segment));
    return (const void *)segment;
}
#else
KILN_DEVICE const void *kiln_arguments_afresh(const void *args) {
    return args;
}
#endif

#define KILN_ARGUMENTS_AFRESH(type, args) ((const type *)kiln_arguments_afresh(args))

#endif
