/* The comparisons of platform/portable_ordering.h, one instruction each where the chip has it. */
#ifndef KILN_PLATFORM_NVIDIA_ORDERING_H
#define KILN_PLATFORM_NVIDIA_ORDERING_H

#include "platform/portable_ordering.h"

#define KILN_INSTRUCTION(name, type, constraint, instruction)                                      \
    KILN_DEVICE type name(type a, type b) {                                                        \
        type result;                                                                               \
        asm(instruction " %0, %1, %2;" : "=" constraint(result) : constraint(a), constraint(b));   \
        return result;                                                                             \
    }

KILN_INSTRUCTION(kiln_max_f16, uint32_t, "r", "max.NaN.f16x2")
KILN_INSTRUCTION(kiln_min_f16, uint32_t, "r", "min.NaN.f16x2")
KILN_INSTRUCTION(kiln_exceeds_f16, uint32_t, "r", "set.gtu.u32.f16x2")

#if __CUDA_ARCH__ >= 900
KILN_INSTRUCTION(kiln_max_bf16, uint32_t, "r", "max.NaN.bf16x2")
KILN_INSTRUCTION(kiln_min_bf16, uint32_t, "r", "min.NaN.bf16x2")
KILN_INSTRUCTION(kiln_exceeds_bf16, uint32_t, "r", "set.gtu.u32.bf16x2")
#else
KILN_PORTABLE_PAIR_ORDERING(bf16)
#endif

KILN_INSTRUCTION(kiln_max_f32, float, "f", "max.NaN.f32")
KILN_INSTRUCTION(kiln_min_f32, float, "f", "min.NaN.f32")
KILN_PORTABLE_ORDERING(f64)

#undef KILN_INSTRUCTION

#endif
