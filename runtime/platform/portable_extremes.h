/* The extremes of device/maths.h, where no instruction passes NaN on. */
#ifndef KILN_PLATFORM_PORTABLE_EXTREMES_H
#define KILN_PLATFORM_PORTABLE_EXTREMES_H

KILN_DEVICE float kiln_maximumf(float a, float b) {
    return a > b || a != a ? a : b;
}

KILN_DEVICE float kiln_minimumf(float a, float b) {
    return a < b || a != a ? a : b;
}

#endif
