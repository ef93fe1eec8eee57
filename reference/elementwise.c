/* Walks the tensors, and takes a batch of elements through the function's steps at a time. */
#include <kiln/reference/elementwise.h>

#include <kiln/reference/function.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { BATCH = 2048, SHARE = 32 * BATCH };

typedef struct job {
    const kiln_function *function;
    const kiln_elementwise_desc *desc;
    const kiln_elementwise_buffers *buffers;
    kiln_dtype dtype; /* that settles the arithmetic */
    int64_t elements;
    int order[KILN_MAX_RANK]; /* of the axes, the first output's fastest first */
    _Atomic kiln_status status;
} job;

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

/* `values` has a row of `count` for each input, and then for each output. */
static void evaluate_batch(job *work, kiln_reference_value *values, int64_t first, int count) {
    const kiln_function *function = work->function;
    int64_t offsets[BATCH];
    kiln_reference_value *row = values;
    for (size_t input = 0; input < function->input_count; input++, row += count) {
        const kiln_tensor *tensor = &work->desc->inputs[input];
        find_offsets(work, tensor, first, count, offsets);
        for (int index = 0; index < count; index++) {
            row[index] = (kiln_reference_value){
                kiln_reference_load(work->buffers->inputs[input], tensor->dtype, offsets[index]),
                0};
        }
    }
    const kiln_status status =
        kiln_reference_function(function, work->buffers->scalars, work->buffers->scalar_count,
                                work->dtype, values, row, count);
    if (status != KILN_OK) {
        work->status = status;
        return;
    }
    for (size_t output = 0; output < function->output_count; output++, row += count) {
        kiln_reference_value *data = work->buffers->outputs[output];
        find_offsets(work, &work->desc->outputs[output], first, count, offsets);
        for (int index = 0; index < count; index++) {
            data[offsets[index]] = row[index];
        }
    }
}

static void evaluate_share(void *context, int64_t share) {
    job *work = context;
    const size_t rows = work->function->input_count + work->function->output_count;
    kiln_reference_value *values = malloc(rows * BATCH * sizeof *values);
    if (values == NULL) {
        work->status = KILN_OUT_OF_MEMORY;
        return;
    }
    const int64_t end = (share + 1) * SHARE < work->elements ? (share + 1) * SHARE : work->elements;
    for (int64_t first = share * SHARE; first < end; first += BATCH) {
        evaluate_batch(work, values, first, end - first < BATCH ? (int)(end - first) : BATCH);
    }
    free(values);
}

static kiln_dtype widest(kiln_dtype dtype, const kiln_tensor *tensors, size_t count) {
    for (size_t index = 0; index < count; index++) {
        dtype = tensors[index].dtype > dtype ? tensors[index].dtype : dtype;
    }
    return dtype;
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
    const kiln_dtype of_inputs = widest(KILN_F16, desc->inputs, desc->input_count);
    job work = {
        .function = function,
        .desc = desc,
        .buffers = buffers,
        .dtype = widest(of_inputs, desc->outputs, desc->output_count),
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
