/* A thread's place in its team, and the data that it holds. */
#ifndef KILN_BATCHNORM_IN_REGISTERS_SEAT_H
#define KILN_BATCHNORM_IN_REGISTERS_SEAT_H

#include "batchnorm/in_registers/args.h"
#include "device/real.h"
#include "platform/predicated.h"

typedef kiln_batchnorm_held_args held_args;

enum { ACCESS_BYTES = VECTOR * sizeof(x_element) };

/* For unrolled loops. A branch for each single element would cost more than it spares. */
KILN_DEVICE bool goes_on(const held_args *args, int step) {
    return step == 0 || (step * VECTOR != 4 && step * VECTOR % 8 != 0) || step < args->steps;
}

#define FOR_EACH_STEP(args, step)                                                                  \
    KILN_UNROLL                                                                                    \
    for (int step = 0; step < DEPTH; step++)                                                       \
        if (!goes_on(args, step)) {                                                                \
            break;                                                                                 \
        } else

#define NO_VECTOR UINT32_MAX

/* All of it is worked out before the previous kernel ends. A thread past the last column follows
 * that one, and holds nothing. */
typedef struct seat {
    uint32_t column;
    bool is_inside;
    bool reports; /* its column's parameters */
    char *data[KILN_BN_WALKED_OPERANDS];
    /* From there, in bytes. A thread's rows are evenly spaced, and its runs are not. */
    uint32_t step_bytes, steps;
    uint32_t offsets[DEPTH]; /* or NO_VECTOR */
} seat;

KILN_DEVICE uint32_t column_beside(const held_args *args) {
    return threadIdx.x & ((1U << args->column_bits) - 1);
}

KILN_DEVICE const void *first_vector(const held_args *args, int operand, uint32_t column) {
    return kiln_step(args->buffers[operand], column, args->column_bytes);
}

KILN_DEVICE void find_rows(const held_args *args, seat *at, uint32_t place) {
    const bool ends_early = place + (args->steps - 1) * args->team_threads >= args->vectors;
    at->steps = kiln_hold(at->is_inside ? args->steps - ends_early : 0);
    at->step_bytes = args->team_threads * args->run_bytes;
    KILN_UNROLL
    for (int operand = 0; operand < KILN_BN_WALKED_OPERANDS; operand++) {
        at->data[operand] = (char *)kiln_step(at->data[operand], place, args->run_bytes);
    }
}

KILN_DEVICE void find_runs(const held_args *args, seat *at, uint32_t place) {
    FOR_EACH_STEP(args, step) {
        const uint32_t vector = place + step * args->team_threads;
        const uint32_t offset =
            kiln_divide(vector, args->run_vectors) * args->run_bytes + vector * ACCESS_BYTES;
        at->offsets[step] = kiln_hold(at->is_inside && vector < args->vectors ? offset : NO_VECTOR);
    }
}

KILN_DEVICE seat take_seat(const held_args *args) {
    const uint32_t group = threadIdx.x >> args->group_bits;
    const uint32_t column =
        blockIdx.x * args->block_columns + (group << args->column_bits) + column_beside(args);
    const uint32_t place = blockIdx.y * args->block_places +
                           ((threadIdx.x - (group << args->group_bits)) >> args->column_bits);
    seat at;
    at.is_inside = column < args->columns;
    at.column = kiln_hold(at.is_inside ? column : args->columns - 1);
    at.reports = at.is_inside && place == 0;
    KILN_UNROLL
    for (int operand = 0; operand < KILN_BN_WALKED_OPERANDS; operand++) {
        at.data[operand] = (char *)first_vector(args, operand, at.column);
    }
    if (IS_ROWS) {
        find_rows(args, &at, place);
    } else {
        find_runs(args, &at, place);
    }
    return at;
}

KILN_DEVICE bool has_step(const seat *at, int step) {
    return IS_ROWS ? (uint32_t)step < at->steps : at->offsets[step] != NO_VECTOR;
}

KILN_DEVICE x_element *address_at(const seat *at, int operand, int step) {
    return (x_element *)(at->data[operand] + (IS_ROWS ? step * at->step_bytes : at->offsets[step]));
}

/* A thread's vectors of one operand, with zeros where it has none. */
typedef struct held {
    x_vector steps[DEPTH];
} held;

KILN_DEVICE void load_step(held *data, const seat *at, int operand, int step) {
    memset(&data->steps[step], 0, sizeof(x_vector));
    kiln_load_if(data->steps[step].words, address_at(at, operand, step), ACCESS_BYTES,
                 has_step(at, step));
}

/* The compiler would otherwise keep all values unpacked from one sweep to the next. */
KILN_DEVICE void unpack_step(const held *data, int step, real values[VECTOR]) {
    x_vector vector = data->steps[step];
    KILN_UNROLL
    for (int word = 0; word < (int)sizeof vector / 4; word++) {
        vector.words[word] = kiln_hold(vector.words[word]);
    }
    KILN_UNROLL
    for (int element = 0; element < VECTOR; element++) {
        values[element] = x_at(vector, element);
    }
}

KILN_DEVICE void store_step(const seat *at, int step, const real values[VECTOR]) {
    const x_vector vector = pack_x(values);
    kiln_store_if(address_at(at, KILN_BN_RESULT, step), vector.words, ACCESS_BYTES, KILN_STREAM,
                  has_step(at, step));
}

#endif
