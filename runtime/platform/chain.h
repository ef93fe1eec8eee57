/* Long sums on matrix cores. These truncate as they add, so a sum of products of one sign loses a
 * share of itself that grows with its length: 7e-9 for each product, on an H100. A kernel therefore
 * cuts its sums into chains. At the end of each it adds its sums to a second set, the totals, with
 * ordinary rounding, and starts again from zero:
 *
 *     kiln_chain chain = {0};
 *     kiln_chain_totals totals[COUNT / 4];
 *     for each step:
 *         if (kiln_chain_is_full(chain, products)) kiln_end_chain(&chain, sums, totals, COUNT);
 *         chain.products += products;
 *         ... add that many products to each of the COUNT sums ...
 *     kiln_join_chains(chain, sums, totals, COUNT);
 *
 * A sum that fits in one chain never touches the totals. */
#ifndef KILN_PLATFORM_CHAIN_H
#define KILN_PLATFORM_CHAIN_H

#include "platform/kernel.h"

/* For a loss of 0.006%. Chips before Hopper keep one bit less of each product, and AMD's have not
 * been measured. The reference's bounds count on the longer of these. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
enum { KILN_CHAIN_PRODUCTS = 8192 };
#else
enum { KILN_CHAIN_PRODUCTS = 4096 };
#endif

/* One word, since the kernels that need it have no register to waste. */
typedef struct kiln_chain {
    int products; /* in each sum since the chain began, plus KILN_LATER_CHAIN after the first */
} kiln_chain;

enum { KILN_LATER_CHAIN = 1 << 20 };

typedef struct KILN_ALIGNED(16) kiln_chain_totals {
    float values[4];
} kiln_chain_totals;

/* Zero. NVIDIA's chips have no registers to spare for the totals, and there this hides from the
 * compiler where they start. That sends them to the thread's local memory, which needs no workspace
 * and moves in whole lines. It also keeps each batch's loads behind the last one's stores. */
KILN_DEVICE int kiln_first_total(kiln_chain chain, bool is_stored) {
#ifdef __CUDA_ARCH__
    return chain.products >> (is_stored ? 29 : 30);
#else
    (void)chain;
    (void)is_stored;
    return 0;
#endif
}

KILN_DEVICE bool kiln_chain_is_full(kiln_chain chain, int more_products) {
    return (chain.products & (KILN_LATER_CHAIN - 1)) + more_products > KILN_CHAIN_PRODUCTS;
}

/* Adds the totals to the sums from `first` on, up to `end`. */
KILN_DEVICE void kiln_add_totals(kiln_chain chain, float *sums, const kiln_chain_totals *totals,
                                 int first, int end) {
    KILN_UNROLL
    for (int start = first; start < end; start += 4) {
        const kiln_chain_totals earlier = totals[kiln_first_total(chain, false) + start / 4];
        KILN_UNROLL
        for (int index = start; index < start + 4 && index < end; index++) {
            sums[index] += earlier.values[index % 4];
        }
    }
}

KILN_DEVICE void kiln_store_totals(kiln_chain chain, const float *sums, kiln_chain_totals *totals,
                                   int first, int end) {
    KILN_UNROLL
    for (int start = first; start < end; start += 4) {
        kiln_chain_totals joined = {{0, 0, 0, 0}};
        KILN_UNROLL
        for (int index = start; index < start + 4 && index < end; index++) {
            joined.values[index % 4] = sums[index];
        }
        totals[kiln_first_total(chain, true) + start / 4] = joined;
    }
}

/* Leaves the whole so far in both sets. `count` is a constant, and `totals` has room for it. */
KILN_DEVICE void kiln_merge_chain(kiln_chain chain, float *sums, kiln_chain_totals *totals,
                                  int count) {
    const int batch = count < 192 ? 16 : 8; /* totals in registers at once */
    KILN_UNROLL
    for (int first = 0; first < count; first += batch) {
        const int end = first + batch < count ? first + batch : count;
        if (chain.products >= KILN_LATER_CHAIN) {
            kiln_add_totals(chain, sums, totals, first, end);
        }
        kiln_store_totals(chain, sums, totals, first, end);
    }
}

KILN_DEVICE void kiln_end_chain(kiln_chain *chain, float *sums, kiln_chain_totals *totals,
                                int count) {
    kiln_merge_chain(*chain, sums, totals, count);
    KILN_UNROLL
    for (int index = 0; index < count; index++) {
        sums[index] = 0;
    }
    chain->products = KILN_LATER_CHAIN;
}

KILN_DEVICE void kiln_join_chains(kiln_chain chain, float *sums, kiln_chain_totals *totals,
                                  int count) {
    if (chain.products >= KILN_LATER_CHAIN) {
        kiln_merge_chain(chain, sums, totals, count);
    }
}

#endif
