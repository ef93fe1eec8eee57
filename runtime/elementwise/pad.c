/* Host logic of templates/elementwise/pad.hip.j2. */
#include "core/arithmetic.h"
#include "core/costs.h"
#include "elementwise/problem.h"

enum { IN, OUT, VECTOR_BYTES = KILN_EW_PAD_VECTOR_BYTES };

/* Counted and guessed, not measured. */
KILN_COEFFICIENT(EFFICIENCY, 0.95);
KILN_COEFFICIENT(LATENCY_MICROSECONDS, 0.2);
KILN_COEFFICIENT(VECTOR_INSTRUCTIONS, 45);

static bool schedule_pad(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_elementwise_problem *problem = (const kiln_elementwise_problem *)request->problem;
    const kiln_operand *operands = problem->common.operands;
    const kiln_elementwise_axes *axes = &problem->axes;
    if (operands[IN].tensor.dtype != operands[OUT].tensor.dtype) {
        return kiln_refuse(request, "it cannot change the type");
    }
    /* Rows of one element have no axis along them. */
    const int across = axes->strides[OUT][0] == 1;
    const int64_t length = across == 1 ? axes->lengths[0] : 1;
    const int64_t rows = axes->lengths[across];
    const int64_t padded = problem->padded_length != 0 ? problem->padded_length : length;
    const int64_t bytes = kiln_elementwise_element_bytes(problem, OUT);
    if (axes->count > across + 1 || (length > 1 && axes->strides[IN][0] != 1) ||
        (rows > 1 && axes->strides[OUT][across] != padded) || padded * bytes % VECTOR_BYTES != 0) {
        return kiln_refuse(request,
                           "it needs evenly spaced rows, which become whole, packed vectors");
    }
    const int64_t pitch_bytes = axes->strides[IN][across] * bytes;
    const int64_t row_vectors = padded * bytes / VECTOR_BYTES;
    if (kiln_max(padded * bytes, pitch_bytes) > INT32_MAX || rows > INT32_MAX / 2 / row_vectors) {
        return kiln_refuse(request, "rows are 2 GiB apart or long, or hold over 16 GiB");
    }
    schedule->alignments[OUT] = VECTOR_BYTES;
    kiln_elementwise_pad_args *args = &kiln_elementwise_begin(request, schedule)->args.pad;
    args->vectors = (uint32_t)(rows * row_vectors);
    args->row_vectors = kiln_make_divisor(row_vectors);
    args->row_bytes = (int32_t)(length * bytes);
    args->pitch_bytes = (uint32_t)pitch_bytes;
    args->span_bytes = operands[IN].span.end;
    const kiln_elementwise_cost cost = {
        .efficiency = EFFICIENCY(request->device),
        .instructions = VECTOR_INSTRUCTIONS(request->device) * args->vectors,
        .extra_bytes = (double)(rows * (padded - length) * bytes),
        .latency = LATENCY_MICROSECONDS(request->device),
    };
    schedule->microseconds = kiln_elementwise_microseconds(request, cost);
    const kiln_elementwise_tuning *tuning = schedule->instance->tuning;
    return kiln_elementwise_set_blocks(request, schedule,
                                       kiln_ceil_div(args->vectors, tuning->block_elements));
}

const kiln_algorithm kiln_elementwise_pad = {
    .schedule = schedule_pad,
    .launch = kiln_elementwise_launch,
};
