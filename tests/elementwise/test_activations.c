/* Each activation and its derivative at every 16-bit value, where fast maths may be used. */
#include "tests/support/check.h"

#include <kiln/kiln.h>

enum { VALUES = 1 << 16 };

static void give_every_value(bench_trial *trial, void *context) {
    const kiln_function *function = context;
    const char *name = function->inputs[function->input_count - 1];
    const kiln_dtype dtype = trial_tensor(trial, name)->dtype;
    for (int64_t position = 0; position < VALUES; position++) {
        const uint16_t bits = (uint16_t)position;
        trial_set(trial, name, position,
                  dtype == KILN_F16 ? kiln_reference_from_f16(bits)
                                    : kiln_reference_from_bf16(bits));
    }
}

static void check_every_value(const kiln_function *function) {
    const bench_hooks hooks = {.edit_inputs = give_every_value, .context = (void *)function};
    for (kiln_dtype dtype = KILN_F16; dtype <= KILN_BF16; dtype++) {
        check_line(&hooks, "elementwise --fn %s --dtype %s --shape %d --instance auto",
                   function->name, kiln_dtype_name(dtype), VALUES);
    }
}

int main(void) {
    for (size_t index = 0; index < kiln_function_count(); index++) {
        const kiln_function *function = kiln_function_at(index);
        if (function->backward != NULL) {
            check_every_value(function);
            check_every_value(function->backward);
        }
    }
    return test_status();
}
