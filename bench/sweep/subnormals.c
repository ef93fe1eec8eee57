#include "bench/sweep/subnormals.h"

#include "bench/elements.h"

#include <stdlib.h>

enum { FACTORS = 2 }; /* the first operands of an operation with flops */

static uint16_t *copy_flushed(const uint16_t *data, const kiln_tensor *tensor) {
    const uint16_t exponent = tensor->dtype == KILN_F16 ? 0x7c00 : 0x7f80;
    const int64_t count = bench_stored_count(tensor);
    uint16_t *copy = bench_allocate((size_t)count * sizeof *copy);
    for (int64_t index = 0; copy != NULL && index < count; index++) {
        copy[index] = (data[index] & exponent) != 0 ? data[index] : 0;
    }
    return copy;
}

static void widen(kiln_reference_value *exact, const kiln_reference_value *flushed, int64_t count) {
    for (int64_t index = 0; index < count; index++) {
        const double distance = fabs(flushed[index].value - exact[index].value);
        if (distance > 0) {
            exact[index].bound = fmax(exact[index].bound, flushed[index].bound) + distance;
        }
    }
}

bool bench_allow_for_flushing(bench_trial *trial, bench_reference_function *compute) {
    const bench_problem *problem = &trial->dense;
    if (strcmp(trial->device.target, "gfx90a") != 0 || problem->flops == 0 ||
        kiln_dtype_size(problem->operands[0].tensor.dtype) != sizeof(uint16_t)) {
        return true;
    }
    bench_trial flushed = *trial;
    bool is_fine = true;
    for (int index = 0; index < problem->operand_count; index++) {
        const kiln_tensor *tensor = &problem->operands[index].tensor;
        if (index < FACTORS) {
            flushed.inputs[index] = copy_flushed(trial->inputs[index], tensor);
            is_fine &= flushed.inputs[index] != NULL;
        } else if (trial->expected[index] != NULL) {
            flushed.expected[index] =
                bench_allocate((size_t)bench_stored_count(tensor) * sizeof(kiln_reference_value));
            is_fine &= flushed.expected[index] != NULL;
        }
    }
    is_fine = is_fine && compute(&flushed);
    for (int index = 0; index < problem->operand_count; index++) {
        if (is_fine && trial->expected[index] != NULL) {
            widen(trial->expected[index], flushed.expected[index],
                  bench_stored_count(&problem->operands[index].tensor));
        }
        free(index < FACTORS ? flushed.inputs[index] : (void *)flushed.expected[index]);
    }
    return is_fine;
}
