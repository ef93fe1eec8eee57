/* The results of the forward pass and of inference. */
#ifndef KILN_BATCHNORM_DEVICE_WRITE_Y_H
#define KILN_BATCHNORM_DEVICE_WRITE_Y_H

#include "batchnorm/device/steps.h"

typedef y_terms result_terms;

KILN_DEVICE result_terms fetch_result_terms(const kiln_batchnorm_args *args,
                                            const slab_memory *memory, walk at) {
    return fetch_y_terms(memory, find_channels(args, at));
}

KILN_DEVICE void write_result(const kiln_batchnorm_args *args, const result_terms *terms, walk at,
                              int step, step_data data) {
    real y[VECTOR];
    normalise(args, terms, data, y);
    activate(args->activation, y, VECTOR);
    store_step(args, KILN_BN_RESULT, at, step, y);
}

#endif
