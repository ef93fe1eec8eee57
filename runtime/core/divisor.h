/* Division by a run-time constant as a multiplication and a shift. The host makes one with
 * kiln_make_divisor(); a kernel uses it with kiln_divide(). */
#ifndef KILN_CORE_DIVISOR_H
#define KILN_CORE_DIVISOR_H

#include <stdint.h>

typedef struct kiln_divisor {
    uint32_t value;
    uint32_t multiplier;
    uint32_t shift;
} kiln_divisor;

#endif
