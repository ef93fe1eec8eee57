/* Keeping non-finite values where they belong.
 *
 * A fast kernel also multiplies values by zeros that the definition does not have: where a tile
 * overhangs its tensor, or where several groups share a fragment. A finite value adds nothing that
 * way, but an infinity or a NaN makes NaN of a sum that does not hold it. So any result but NaN is
 * right as it stands. The kernel looks for NaNs as its sums leave, and sums those again plainly.
 *
 * A plain sum stops at the first NaN that it really holds, so a tensor that is NaN throughout costs
 * next to nothing. */
#ifndef KILN_DEVICE_NAN_H
#define KILN_DEVICE_NAN_H

#include "platform/kernel.h"
#include "platform/sums_in_turn.h"

KILN_DEVICE bool kiln_is_nan(float value) {
    return value != value;
}

/* `count` is a constant. */
KILN_DEVICE bool kiln_holds_nan(const float *values, int count) {
    bool found = false;
    KILN_UNROLL
    for (int index = 0; index < count; index++) {
        found |= kiln_is_nan(values[index]);
    }
    return found;
}

/* Replaces each NaN among `count` sums by `plain`, an expression in `index`. */
// NOLINTBEGIN(bugprone-macro-parentheses): `index` is a name to declare
#define KILN_REDO_NANS(sums, count, index, plain)                                                  \
    if (kiln_holds_nan(sums, count)) {                                                             \
        KILN_UNROLL_BY(1)                                                                          \
        for (int index = 0; index < (count); index++) {                                            \
            const float taken = kiln_take_sum(sums, count, index);                                 \
            kiln_return_sum(sums, count, index, kiln_is_nan(taken) ? (plain) : taken);             \
        }                                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

/* The whole block must call it. `flag` is a word of shared memory that nothing else is using. */
KILN_DEVICE bool kiln_any_in_block(bool holds, uint32_t *flag) {
    if (threadIdx.x == 0) {
        *flag = 0;
    }
    kiln_block_barrier();
    if (holds) {
        *flag = 1;
    }
    kiln_block_barrier();
    return *flag != 0;
}

#endif
