/* Takes a batch of values through a function's steps at a time. */
#include <kiln/reference/function.h>

#include "expression.h"

#include <stdlib.h>
#include <strings.h>

enum { BATCH = 64 };

typedef struct job {
    const kiln_function *function;
    const kiln_scalar *scalars;
    size_t scalar_count;
    kiln_dtype dtype;
    const kiln_reference_value *first_input;
    const kiln_reference_value *other_inputs; /* in rows */
    kiln_reference_value *outputs;
    int64_t count;
} job;

/* A step's operation or its input, if it has one, and its values for the current batch. */
typedef struct column {
    const kiln_reference_operation *operation;
    const kiln_reference_value *input;
    kiln_reference_value values[BATCH];
} column;

static double scalar_value(const job *work, int index) {
    const kiln_scalar *scalar = &work->function->scalars[index];
    for (size_t given = 0; given < work->scalar_count; given++) {
        if (strcasecmp(work->scalars[given].name, scalar->name) == 0) {
            return work->scalars[given].value;
        }
    }
    return scalar->value;
}

/* Scalars and constants are rounded to the type of the arithmetic before they are used. */
static bool prepare_column(const job *work, const kiln_function_step *step, column *own) {
    const int32_t which = step->arguments[0];
    const bool is_scalar = strcmp(step->operation, "scalar") == 0;
    own->operation = NULL;
    own->input = NULL;
    if (strcmp(step->operation, "input") == 0) {
        own->input =
            which == 0 ? work->first_input : work->other_inputs + (which - 1) * work->count;
        return true;
    }
    if (!is_scalar && strcmp(step->operation, "constant") != 0) {
        own->operation = kiln_reference_find_operation(step->operation);
        return own->operation != NULL;
    }
    const double number = is_scalar ? scalar_value(work, which) : step->constant;
    for (int index = 0; index < BATCH; index++) {
        own->values[index] =
            (kiln_reference_value){work->dtype == KILN_F64 ? number : (float)number, 0};
    }
    return true;
}

static void evaluate_batch(const job *work, column *columns, int64_t first, int count) {
    const kiln_function *function = work->function;
    const size_t bytes = (size_t)count * sizeof(kiln_reference_value);
    for (size_t place = 0; place < function->step_count; place++) {
        const int32_t *from = function->steps[place].arguments;
        column *own = &columns[place];
        if (own->operation != NULL) {
            const kiln_reference_value *const arguments[3] = {
                columns[from[0]].values, columns[from[1]].values, columns[from[2]].values};
            kiln_reference_apply(own->operation, work->dtype, arguments, count, own->values);
        } else if (own->input != NULL) {
            memcpy(own->values, own->input + first, bytes);
        }
    }
    for (size_t output = 0; output < function->output_count; output++) {
        memcpy(work->outputs + (int64_t)output * work->count + first,
               columns[function->results[output]].values, bytes);
    }
}

static kiln_status evaluate(const job *work) {
    column *columns = malloc(work->function->step_count * sizeof *columns);
    if (columns == NULL) {
        return KILN_OUT_OF_MEMORY;
    }
    bool is_known = true;
    for (size_t place = 0; place < work->function->step_count; place++) {
        is_known &= prepare_column(work, &work->function->steps[place], &columns[place]);
    }
    for (int64_t first = 0; first < work->count && is_known; first += BATCH) {
        evaluate_batch(work, columns, first,
                       work->count - first < BATCH ? (int)(work->count - first) : BATCH);
    }
    free(columns);
    return is_known ? KILN_OK : KILN_UNSUPPORTED;
}

kiln_status kiln_reference_function(const kiln_function *function, const kiln_scalar *scalars,
                                    size_t scalar_count, kiln_dtype dtype,
                                    const kiln_reference_value *inputs,
                                    kiln_reference_value *outputs, int64_t count) {
    return evaluate(
        &(job){function, scalars, scalar_count, dtype, inputs, inputs + count, outputs, count});
}

kiln_status kiln_reference_activate(const kiln_function *activation, kiln_dtype dtype,
                                    kiln_reference_value *values, int64_t count) {
    return activation == NULL
               ? KILN_OK
               : kiln_reference_function(activation, NULL, 0, dtype, values, values, count);
}

kiln_status kiln_reference_activate_backward(const kiln_function *activation, kiln_dtype dtype,
                                             kiln_reference_value *gradients,
                                             const kiln_reference_value *values, int64_t count) {
    return activation == NULL ? KILN_OK
                              : evaluate(&(job){activation->backward, NULL, 0, dtype, gradients,
                                                values, gradients, count});
}
