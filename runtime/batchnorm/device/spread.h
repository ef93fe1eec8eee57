/* A saved inv_std tells beforehand whether x is so spread out that sums could overflow. */
#ifndef KILN_BATCHNORM_DEVICE_SPREAD_H
#define KILN_BATCHNORM_DEVICE_SPREAD_H

#include "device/real.h"

KILN_DEVICE bool is_huge_spread(real inv_std) {
    return CAN_OVERFLOW && inv_std > 0 && inv_std < KILN_BY_REAL(0x1p-60F, 0x1p-500);
}

#endif
