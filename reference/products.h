/* What a correct kernel may make of a sum of products, in any direction of convolution. */
#ifndef KILN_REFERENCE_PRODUCTS_H
#define KILN_REFERENCE_PRODUCTS_H

#include "panels.h"

#include <kiln/reference/conv.h>

typedef struct product_sums {
    kiln_dtype dtype; /* of the factors */
    int64_t math;     /* a kiln_math */
    double count;     /* of products in each sum */
    bool are_whole;   /* kiln_reference_is_whole() held for all factors */
} product_sums;

/* Whether the panel holds only whole numbers that this math multiplies as they are. */
bool kiln_reference_is_whole(panel source, kiln_dtype dtype, int64_t math);

/* The value of `start` plus the products. `magnitude` is at least the sum of their absolute values.
 */
kiln_reference_value kiln_reference_judge_sum(const product_sums *sums, double start, double sum,
                                              double magnitude);

#endif
