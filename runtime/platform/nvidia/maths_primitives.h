/* The primitives of device/maths.h on NVIDIA GPUs: one instruction each. */
#ifndef KILN_PLATFORM_NVIDIA_MATHS_PRIMITIVES_H
#define KILN_PLATFORM_NVIDIA_MATHS_PRIMITIVES_H

KILN_DEVICE float kiln_fast_exp2(float x) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

KILN_DEVICE float kiln_fast_reciprocal(float x) {
    float reciprocal;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(x));
    return reciprocal;
}

KILN_DEVICE float kiln_maximumf(float a, float b) {
    float most;
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(most) : "f"(a), "f"(b));
    return most;
}

KILN_DEVICE float kiln_minimumf(float a, float b) {
    float least;
    asm("min.NaN.f32 %0, %1, %2;" : "=f"(least) : "f"(a), "f"(b));
    return least;
}

#endif
