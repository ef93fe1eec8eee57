/* The reference's bounds are tight enough to catch faults, and open only where rounding decides. */
#include "tests/support/check.h"

#include <kiln/reference/elementwise.h>

/* Steps 0 and 1 are a and b, and the last is the result. */
static kiln_reference_value evaluate(const kiln_function_step *steps, int32_t count, float a,
                                     float b) {
    const kiln_tensor one[] = {{KILN_F32, 1, {1}, {1}}, {KILN_F32, 1, {1}, {1}}};
    const int32_t last = count - 1;
    const kiln_function function = {
        .input_count = 2,
        .output_count = 1,
        .step_count = (size_t)count,
        .steps = steps,
        .results = &last,
    };
    kiln_reference_value result = {NAN, NAN};
    const void *inputs[] = {&a, &b};
    void *output = &result;
    const kiln_elementwise_desc desc = {sizeof desc, "", one, 2, one, 1};
    const kiln_elementwise_buffers buffers = {sizeof buffers, inputs, &output, NULL, 0};
    CHECK(kiln_reference_elementwise(&function, &desc, &buffers) == KILN_OK);
    return result;
}

static bool passes(kiln_reference_value expected, double got) {
    return kiln_reference_error_share(expected, got, KILN_F32) <= 1;
}

int main(void) {
    /* Each prefix is a function: a*a, a*a - b, exp of that, and a*a > b. */
    const kiln_function_step steps[] = {
        {"input", {0}, 0},       {"input", {1}, 0}, {"multiply", {0, 0}, 0},
        {"subtract", {2, 1}, 0}, {"exp", {3}, 0},   {"greater", {2, 1}, 0},
    };
    const kiln_reference_value whole = evaluate(steps, 4, 3, 2);
    CHECK(whole.value == 7 && whole.bound == 0 && !passes(whole, nextafterf(7, 8)));

    /* Cancellation keeps the product's error, which a fused operation does not make. */
    const float a = 1.1F;
    const float square = a * a;
    const kiln_reference_value cancelled = evaluate(steps, 4, a, square);
    CHECK(cancelled.value != 0 && passes(cancelled, 0) && passes(cancelled, fmaf(a, a, -square)));
    CHECK(!passes(cancelled, 0x1p-22));

    const kiln_reference_value power = evaluate(steps, 5, a, 0);
    CHECK(passes(power, expf(square)) && !passes(power, power.value * (1 + 0x1p-20)));

    CHECK(passes(evaluate(steps, 6, a, square), 0) && passes(evaluate(steps, 6, a, square), 1));
    CHECK(passes(evaluate(steps, 6, a, 1.2F), 1) && !passes(evaluate(steps, 6, a, 1.2F), 0));

    /* What overflows f32 stays infinite, though double could go on. */
    CHECK(evaluate(steps, 4, 0x1p64F, 0x1p127F).value == INFINITY);
    return test_status();
}
