/* Walks the tensors, and takes a batch of elements through the function's steps at a time. */
#include "expression.h"

#include <kiln/reference/elementwise.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

enum { BATCH = 256, SHARE = 256 * BATCH };

typedef struct job {
    const kiln_function *function;
    const kiln_elementwise_desc *desc;
    const kiln_elementwise_buffers *buffers;
    kiln_dtype real;
    int64_t elements;
    int order[KILN_MAX_RANK]; /* of the axes, the first output's fastest first */
    _Atomic kiln_status status;
} job;

/* A step's operation, if it has one, and its values for the current batch. */
typedef struct column {
    const kiln_reference_operation *operation;
    kiln_reference_value values[BATCH];
} column;

static void find_offsets(const job *work, const kiln_tensor *tensor, int64_t first, int count,
                         int64_t *offsets) {
    int64_t indices[KILN_MAX_RANK];
    int64_t offset = 0;
    for (int place = 0; place < tensor->rank; place++) {
        const int axis = work->order[place];
        indices[axis] = first % tensor->lengths[axis];
        first /= tensor->lengths[axis];
        offset += indices[axis] * tensor->strides[axis];
    }
    for (int index = 0; index < count; index++) {
        offsets[index] = offset;
        for (int place = 0; place < tensor->rank; place++) {
            const int axis = work->order[place];
            if (++indices[axis] < tensor->lengths[axis]) {
                offset += tensor->strides[axis];
                break;
            }
            offset -= (tensor->lengths[axis] - 1) * tensor->strides[axis];
            indices[axis] = 0;
        }
    }
}

static double scalar_value(const job *work, int index) {
    const kiln_scalar *scalar = &work->function->scalars[index];
    for (size_t given = 0; given < work->buffers->scalar_count; given++) {
        if (strcasecmp(work->buffers->scalars[given].name, scalar->name) == 0) {
            return work->buffers->scalars[given].value;
        }
    }
    return scalar->value;
}

/* Scalars and constants are rounded to the type of the arithmetic before they are used. */
static bool prepare_column(const job *work, const kiln_function_step *step, column *own) {
    const bool is_scalar = strcmp(step->operation, "scalar") == 0;
    const double number = is_scalar ? scalar_value(work, step->arguments[0]) : step->constant;
    for (int index = 0; index < BATCH; index++) {
        own->values[index] =
            (kiln_reference_value){work->real == KILN_F64 ? number : (float)number, 0};
    }
    own->operation = kiln_reference_find_operation(step->operation);
    return own->operation != NULL || is_scalar || strcmp(step->operation, "constant") == 0 ||
           strcmp(step->operation, "input") == 0;
}

static void evaluate_batch(const job *work, column *columns, int64_t first, int count) {
    const kiln_function *function = work->function;
    int64_t offsets[BATCH];
    for (size_t place = 0; place < function->step_count; place++) {
        const int32_t *from = function->steps[place].arguments;
        column *own = &columns[place];
        if (own->operation != NULL) {
            const kiln_reference_value *const arguments[3] = {
                columns[from[0]].values, columns[from[1]].values, columns[from[2]].values};
            kiln_reference_apply(own->operation, work->real, arguments, count, own->values);
        } else if (strcmp(function->steps[place].operation, "input") == 0) {
            const kiln_tensor *tensor = &work->desc->inputs[from[0]];
            find_offsets(work, tensor, first, count, offsets);
            for (int index = 0; index < count; index++) {
                own->values[index].value = kiln_reference_load(work->buffers->inputs[from[0]],
                                                               tensor->dtype, offsets[index]);
            }
        }
    }
    for (size_t output = 0; output < function->output_count; output++) {
        kiln_reference_value *data = work->buffers->outputs[output];
        find_offsets(work, &work->desc->outputs[output], first, count, offsets);
        for (int index = 0; index < count; index++) {
            data[offsets[index]] = columns[function->results[output]].values[index];
        }
    }
}

static void evaluate_share(void *context, int64_t share) {
    job *work = context;
    column *columns = malloc(work->function->step_count * sizeof *columns);
    if (columns == NULL) {
        work->status = KILN_OUT_OF_MEMORY;
        return;
    }
    for (size_t place = 0; place < work->function->step_count; place++) {
        if (!prepare_column(work, &work->function->steps[place], &columns[place])) {
            work->status = KILN_UNSUPPORTED;
        }
    }
    const int64_t end = (share + 1) * SHARE < work->elements ? (share + 1) * SHARE : work->elements;
    for (int64_t first = share * SHARE; first < end; first += BATCH) {
        evaluate_batch(work, columns, first, end - first < BATCH ? (int)(end - first) : BATCH);
    }
    free(columns);
}

static bool has_f64(const kiln_tensor *tensors, size_t count) {
    return count > 0 && (tensors[0].dtype == KILN_F64 || has_f64(tensors + 1, count - 1));
}

/* Only for speed: any order gives the same values. */
static void order_axes(const kiln_tensor *tensor, int *order) {
    uint64_t keys[KILN_MAX_RANK];
    for (int axis = 0; axis < tensor->rank; axis++) {
        keys[axis] = tensor->lengths[axis] > 1 ? (uint64_t)tensor->strides[axis] : UINT64_MAX;
        int place = axis;
        for (; place > 0 && keys[order[place - 1]] > keys[axis]; place--) {
            order[place] = order[place - 1];
        }
        order[place] = axis;
    }
}

kiln_status kiln_reference_elementwise(const kiln_function *function,
                                       const kiln_elementwise_desc *desc,
                                       const kiln_elementwise_buffers *buffers) {
    const bool is_f64 =
        has_f64(desc->inputs, desc->input_count) || has_f64(desc->outputs, desc->output_count);
    job work = {
        .function = function,
        .desc = desc,
        .buffers = buffers,
        .real = is_f64 ? KILN_F64 : KILN_F32,
        .elements = 1,
        .status = KILN_OK,
    };
    for (int axis = 0; axis < desc->outputs[0].rank; axis++) {
        work.elements *= desc->outputs[0].lengths[axis];
    }
    order_axes(&desc->outputs[0], work.order);
    kiln_reference_parallel((work.elements + SHARE - 1) / SHARE, evaluate_share, &work);
    return work.status;
}
