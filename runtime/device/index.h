/* Index arithmetic for kernels. */
#ifndef KILN_DEVICE_INDEX_H
#define KILN_DEVICE_INDEX_H

#include "platform/kernel.h"

/* Splits the fastest digit off a number in mixed radix, which must be under 2^31. */
KILN_DEVICE int kiln_take_digit(uint32_t *number, kiln_divisor radix) {
    const uint32_t whole = *number;
    *number = kiln_divide(whole, radix);
    return (int)(whole - *number * radix.value);
}

KILN_DEVICE int kiln_least(int a, int b) {
    return a < b ? a : b;
}

KILN_DEVICE int kiln_most(int a, int b) {
    return a > b ? a : b;
}

#endif
