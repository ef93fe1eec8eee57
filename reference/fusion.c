/* A fused convolution as its definition has it: the functions before, the plain convolution, the
 * function after, and the sums for each channel, one whole tensor at a time. Elements are counted
 * by their position, in logical row-major order.
 *
 * Where a value is rounded before it is used again, a kernel may round it the other way. The bounds
 * carry that through the convolution and the statistics. */
#include <kiln/reference/fusion.h>

#include <kiln/reference/function.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { BATCH = 1024, INPUTS = 2, RESULT = 2, MOST_OUTPUTS = 4 };

typedef kiln_reference_value value;

typedef struct array {
    kiln_tensor tensor;
    void *data;
} array;

typedef struct layer {
    const void *desc;
    /* The plain convolution of other operands. With `is_bound` it is exact and starts from 0. */
    kiln_status (*convolve)(const void *desc, const array operands[3], bool is_bound);
    int weights; /* the operand whose channels are its axis 0 */
    array operands[3];
    const kiln_fusion *fusion;
    const kiln_fusion_buffers *buffers;
} layer;

static int64_t count_elements(const kiln_tensor *tensor, int first_axis) {
    int64_t count = 1;
    for (int axis = first_axis; axis < tensor->rank; axis++) {
        count *= tensor->lengths[axis];
    }
    return count;
}

static int64_t offset_at(const kiln_tensor *tensor, int64_t position) {
    int64_t offset = 0;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        offset += position % tensor->lengths[axis] * tensor->strides[axis];
        position /= tensor->lengths[axis];
    }
    return offset;
}

/* Zeroed and row-major, with elements of `bytes`. Its data is NULL if there is no memory. */
static array allocate_like(const kiln_tensor *like, kiln_dtype dtype, size_t bytes) {
    array made = {*like, calloc((size_t)count_elements(like, 0) + 1, bytes)};
    made.tensor.dtype = dtype;
    for (int axis = 0; axis < like->rank; axis++) {
        made.tensor.strides[axis] = count_elements(like, axis + 1);
    }
    return made;
}

static double rounded(double number, kiln_dtype dtype) {
    double element = 0;
    kiln_reference_store(&element, dtype, 0, number);
    return kiln_reference_load(&element, dtype, 0);
}

static value as_stored(value exact, kiln_dtype dtype) {
    const double nearest = rounded(exact.value, dtype);
    if (exact.bound == 0 || !isfinite(nearest)) {
        return (value){nearest, 0};
    }
    return (value){nearest, fmax(rounded(exact.value + exact.bound, dtype) - nearest,
                                 nearest - rounded(exact.value - exact.bound, dtype))};
}

/* A function over a whole tensor. Its first input has a type, or else is an array of values. */
typedef struct application {
    const kiln_function *function;
    const kiln_fused_function *given;
    const kiln_fused_buffers *buffers;
    int channel_axis;
    kiln_dtype arithmetic;
    const array *first;
    bool first_has_values;
    array outputs[MOST_OUTPUTS]; /* of values */
    _Atomic kiln_status status;
} application;

static value read_input(const application *work, size_t input, int64_t position) {
    const kiln_tensor *whole = &work->first->tensor;
    if (input == 0 && work->first_has_values) {
        return ((const value *)work->first->data)[offset_at(whole, position)];
    }
    const kiln_tensor *tensor = input == 0 ? whole : &work->given->inputs[input - 1];
    const void *data = input == 0 ? work->first->data : work->buffers->inputs[input - 1];
    if (tensor->rank == 1) {
        position /= count_elements(whole, work->channel_axis + 1);
    }
    return (value){kiln_reference_load(data, tensor->dtype, offset_at(tensor, position)), 0};
}

static void apply_to_batch(void *context, int64_t batch) {
    application *work = context;
    const kiln_function *function = work->function;
    const int64_t first = batch * BATCH;
    const int64_t rest = count_elements(&work->first->tensor, 0) - first;
    const int64_t count = rest < BATCH ? rest : BATCH;
    value *rows = malloc((function->input_count + MOST_OUTPUTS) * BATCH * sizeof *rows);
    if (rows == NULL) {
        work->status = KILN_OUT_OF_MEMORY;
        return;
    }
    for (int64_t at = 0; at < (int64_t)function->input_count * count; at++) {
        rows[at] = read_input(work, (size_t)(at / count), first + at % count);
    }
    const kiln_status status =
        kiln_reference_function(function, work->buffers->scalars, work->buffers->scalar_count,
                                work->arithmetic, rows, rows, count);
    for (int64_t at = 0; at < (int64_t)function->output_count * count && status == KILN_OK; at++) {
        const array *output = &work->outputs[at / count];
        ((value *)output->data)[offset_at(&output->tensor, first + at % count)] = rows[at];
    }
    if (status != KILN_OK) {
        work->status = status;
    }
    free(rows);
}

static kiln_status apply(application *work) {
    for (size_t output = 0; output < work->function->output_count; output++) {
        if (work->outputs[output].data == NULL && count_elements(&work->first->tensor, 0) > 0) {
            return KILN_OUT_OF_MEMORY;
        }
    }
    work->status = KILN_OK;
    kiln_reference_parallel((count_elements(&work->first->tensor, 0) + BATCH - 1) / BATCH,
                            apply_to_batch, work);
    return work->status;
}

/* An input after its function, and in f32 how far a kernel's may be from that. */
typedef struct prepared {
    array values, doubts;
    bool is_doubtful;
} prepared;

static kiln_status prepare(const layer *own, const kiln_function *function, int index,
                           prepared *input) {
    const kiln_tensor *tensor = &own->operands[index].tensor;
    const array exact = allocate_like(tensor, tensor->dtype, sizeof(value));
    application work = {
        .function = function,
        .given = &own->fusion->before[index],
        .buffers = &own->buffers->before[index],
        .channel_axis = index == own->weights ? 0 : 1,
        .arithmetic = tensor->dtype,
        .first = &own->operands[index],
        .outputs = {exact},
    };
    input->values = allocate_like(tensor, tensor->dtype, sizeof(float));
    input->doubts = allocate_like(tensor, KILN_F32, sizeof(float));
    const bool has_memory = input->values.data != NULL && input->doubts.data != NULL;
    const kiln_status status = has_memory ? apply(&work) : KILN_OUT_OF_MEMORY;
    for (int64_t at = 0; at < count_elements(tensor, 0) && status == KILN_OK; at++) {
        const value stored = as_stored(((const value *)exact.data)[at], tensor->dtype);
        kiln_reference_store(input->values.data, tensor->dtype, at, stored.value);
        ((float *)input->doubts.data)[at] = (float)stored.bound;
        input->is_doubtful |= stored.bound > 0;
    }
    free(exact.data);
    return status;
}

/* Widens the sums' bounds by the convolution of one input's doubts with the other's magnitudes. */
static kiln_status add_doubts(const layer *own, const array operands[3],
                              const prepared inputs[INPUTS], int index) {
    const int other = 1 - index;
    const kiln_tensor *tensor = &operands[other].tensor;
    const array *result = &operands[RESULT];
    array bounding[3];
    bounding[index] = inputs[index].doubts;
    bounding[other] = allocate_like(tensor, KILN_F32, sizeof(float));
    bounding[RESULT] = allocate_like(&result->tensor, KILN_F32, sizeof(value));
    kiln_status status = KILN_OUT_OF_MEMORY;
    if (bounding[other].data != NULL && bounding[RESULT].data != NULL) {
        for (int64_t at = 0; at < count_elements(tensor, 0); at++) {
            const double size =
                fabs(kiln_reference_load(operands[other].data, tensor->dtype,
                                         offset_at(tensor, at))) +
                (inputs[other].is_doubtful ? ((const float *)inputs[other].doubts.data)[at] : 0);
            ((float *)bounding[other].data)[at] = isfinite(size) ? (float)size : 0;
        }
        status = own->convolve(own->desc, bounding, true);
    }
    for (int64_t at = 0; at < count_elements(&result->tensor, 0) && status == KILN_OK; at++) {
        const value reach = ((const value *)bounding[RESULT].data)[at];
        ((value *)result->data)[offset_at(&result->tensor, at)].bound += reach.value + reach.bound;
    }
    free(bounding[other].data);
    free(bounding[RESULT].data);
    return status;
}

static kiln_status convolve_prepared(const layer *own, const kiln_reference_functions *functions) {
    prepared inputs[INPUTS] = {0};
    array operands[3] = {own->operands[0], own->operands[1], own->operands[RESULT]};
    kiln_status status = KILN_OK;
    for (int index = 0; index < INPUTS && status == KILN_OK; index++) {
        if (functions->before[index] != NULL) {
            status = prepare(own, functions->before[index], index, &inputs[index]);
            operands[index] = inputs[index].values;
        }
    }
    status = status == KILN_OK ? own->convolve(own->desc, operands, false) : status;
    for (int index = 0; index < INPUTS && status == KILN_OK; index++) {
        status = inputs[index].is_doubtful ? add_doubts(own, operands, inputs, index) : KILN_OK;
    }
    for (int index = 0; index < INPUTS; index++) {
        free(inputs[index].values.data);
        free(inputs[index].doubts.data);
    }
    return status;
}

/* Of an array of values: each channel's mean and variance as they are stored, or else its sum. */
typedef struct reduction {
    const array *source;
    int channel_axis;
    array first, variance;
    bool is_sum;
} reduction;

static value read_in_channel(const reduction *work, int64_t channel, int64_t index) {
    const kiln_tensor *tensor = &work->source->tensor;
    const int64_t inner = count_elements(tensor, work->channel_axis + 1);
    const int64_t position =
        (index / inner * tensor->lengths[work->channel_axis] + channel) * inner + index % inner;
    const value exact = ((const value *)work->source->data)[offset_at(tensor, position)];
    return work->is_sum ? exact : as_stored(exact, tensor->dtype);
}

/* For statistics, kernels sum distances from a center near the mean, so their errors scale with the
 * deviation. */
static void reduce_channel(void *context, int64_t channel) {
    const reduction *work = context;
    const kiln_tensor *tensor = &work->source->tensor;
    const int64_t count = count_elements(tensor, 0) / tensor->lengths[work->channel_axis];
    const double share = count > 0 ? 1 / (double)count : 0;
    value mean = {0, 0};
    value variance = {0, 0};
    for (int64_t index = 0; index < count; index++) {
        const value own = read_in_channel(work, channel, index);
        mean = (value){mean.value + own.value, mean.bound + own.bound * share};
    }
    mean.value = count > 0 ? mean.value / (double)count : 0;
    for (int64_t index = 0; index < count; index++) {
        const value own = read_in_channel(work, channel, index);
        const double distance = fabs(own.value - mean.value);
        variance.value += distance * distance * share;
        variance.bound += (2 * distance + own.bound) * own.bound * share;
    }
    const double roundoff = kiln_reference_roundoff(KILN_F32);
    const double root = sqrt((double)count);
    mean.bound += roundoff * (2 * fabs(mean.value) + (16 + root / 4) * sqrt(variance.value));
    mean.bound += work->is_sum ? roundoff * (8 + root / 4) * fabs(mean.value) : 0;
    variance.bound += roundoff * (256 + root) * variance.value;
    const double scale = work->is_sum ? (double)count : 1;
    ((value *)work->first.data)[channel * work->first.tensor.strides[0]] =
        (value){mean.value * scale, mean.bound * scale};
    if (!work->is_sum) {
        ((value *)work->variance.data)[channel * work->variance.tensor.strides[0]] = variance;
    }
}

static void reduce(reduction work) {
    kiln_reference_parallel(work.source->tensor.lengths[work.channel_axis], reduce_channel, &work);
}

static kiln_status apply_after(const layer *own, const kiln_function *function, int channel_axis) {
    const kiln_fused_function *given = &own->fusion->after;
    const array *result = &own->operands[RESULT];
    application work = {
        .function = function,
        .given = given,
        .buffers = &own->buffers->after,
        .channel_axis = channel_axis,
        .arithmetic = given->output_count > 0 ? KILN_F32 : result->tensor.dtype,
        .first = result,
        .first_has_values = true,
        .outputs = {*result},
    };
    for (size_t number = 0; number < given->output_count; number++) {
        work.outputs[1 + number] =
            given->outputs[number].rank == 1
                ? allocate_like(&result->tensor, KILN_F32, sizeof(value))
                : (array){given->outputs[number], work.buffers->outputs[number]};
    }
    const kiln_status status = apply(&work);
    for (size_t number = 0; number < given->output_count; number++) {
        if (given->outputs[number].rank != 1) {
            continue;
        }
        if (status == KILN_OK) {
            reduce((reduction){&work.outputs[1 + number], channel_axis,
                               .first = {given->outputs[number], work.buffers->outputs[number]},
                               .is_sum = true});
        }
        free(work.outputs[1 + number].data);
    }
    return status;
}

static kiln_status run(layer own, const kiln_reference_functions *functions) {
    static const kiln_fusion_buffers no_buffers;
    if (own.fusion == NULL) {
        return own.convolve(own.desc, own.operands, false);
    }
    own.buffers = own.buffers != NULL ? own.buffers : &no_buffers;
    const int channel_axis = own.weights == RESULT ? 0 : 1;
    kiln_status status = convolve_prepared(&own, functions);
    if (status == KILN_OK && functions->after != NULL) {
        status = apply_after(&own, functions->after, channel_axis);
    }
    if (status == KILN_OK && own.fusion->mean.dtype != KILN_NO_DTYPE) {
        reduce((reduction){&own.operands[RESULT], channel_axis,
                           .first = {own.fusion->mean, own.buffers->mean},
                           .variance = {own.fusion->variance, own.buffers->variance}});
    }
    return status;
}

/* `a`, `b` and `c` are the fields of its operands. */
#define DIRECTION(name, a, b, c, its_weights)                                                      \
    static kiln_status convolve_##name(const void *given, const array operands[3],                 \
                                       bool is_bound) {                                            \
        kiln_conv_##name##_desc desc = *(const kiln_conv_##name##_desc *)given;                    \
        desc.a = operands[0].tensor;                                                               \
        desc.b = operands[1].tensor;                                                               \
        desc.c = operands[RESULT].tensor;                                                          \
        desc.accumulate = is_bound ? 0 : desc.accumulate;                                          \
        desc.math = is_bound ? KILN_MATH_EXACT : desc.math;                                        \
        const kiln_conv_##name##_buffers buffers = {                                               \
            sizeof buffers, operands[0].data, operands[1].data, operands[RESULT].data, NULL};      \
        return kiln_reference_conv_##name(&desc, &buffers);                                        \
    }                                                                                              \
    kiln_status kiln_reference_fused_conv_##name(const kiln_reference_functions *functions,        \
                                                 const kiln_conv_##name##_desc *desc,              \
                                                 const kiln_conv_##name##_buffers *buffers) {      \
        return run((layer){desc,                                                                   \
                           convolve_##name,                                                        \
                           (its_weights),                                                          \
                           {{desc->a, (void *)buffers->a},                                         \
                            {desc->b, (void *)buffers->b},                                         \
                            {desc->c, buffers->c}},                                                \
                           desc->fusion,                                                           \
                           buffers->fusion},                                                       \
                   functions);                                                                     \
    }

DIRECTION(fwd, x, w, y, 1)
DIRECTION(bwd_data, dy, w, dx, 1)
DIRECTION(bwd_weight, x, dy, dw, RESULT)
