/* No register can be indexed, so a rolled loop over a thread's sums takes each one out and puts it
 * back. It must visit them all, in order. `count` is a constant. */
#ifndef KILN_PLATFORM_SUMS_IN_TURN_H
#define KILN_PLATFORM_SUMS_IN_TURN_H

#include "platform/kernel.h"

#if defined(__CUDACC__) || defined(KILN_HOST_SM_90)
/* The sums pass through the first register in turn. */
KILN_DEVICE float kiln_take_sum(const float *sums, int count, int index) {
    (void)count, (void)index;
    return sums[0];
}

KILN_DEVICE void kiln_return_sum(float *sums, int count, int index, float sum) {
    (void)index;
    KILN_UNROLL
    for (int place = 1; place < count; place++) {
        sums[place - 1] = sums[place];
    }
    sums[count - 1] = sum;
}
#else
/* They stay where they are, or AMD's compiler would copy them all, even in the loop around this.
 * Holding the index keeps it from saving each comparison in scalar registers. */
KILN_DEVICE float kiln_take_sum(const float *sums, int count, int index) {
    const int wanted = (int)kiln_hold((uint32_t)index);
    float sum = 0;
    KILN_UNROLL
    for (int place = 0; place < count; place++) {
        sum = place == wanted ? sums[place] : sum;
    }
    return sum;
}

KILN_DEVICE void kiln_return_sum(float *sums, int count, int index, float sum) {
    const int wanted = (int)kiln_hold((uint32_t)index);
    KILN_UNROLL
    for (int place = 0; place < count; place++) {
        sums[place] = place == wanted ? sum : sums[place];
    }
}
#endif

#endif
