/* For speed alone, a pass follows x's order in memory and is cut into parts with their own sums. */
#include "batchnorm_channels.h"

#include <stdlib.h>

enum { MOST_PARTS = 64, PART_ELEMENTS = 1 << 16, BATCH = 512 };

/* Where values, or their differences, are past the root of a double's range. */
static const double HUGE_VALUE = 0x1p470;
static const double SHRINK = 0x1p-560;

/* What KILN_BATCHNORM_RELU stands for: max(a, 0), and a gradient of 0 where a <= 0. */
static const kiln_function relu_backward = {
    .input_count = 2,
    .output_count = 1,
    .step_count = 5,
    .steps = (const kiln_function_step[]){{"input", {0}, 0},
                                          {"input", {1}, 0},
                                          {"constant", {0}, 0},
                                          {"less_equal", {1, 2}, 0},
                                          {"select", {3, 2, 0}, 0}},
    .results = (const int32_t[]){4},
};
static const kiln_function relu = {
    .input_count = 1,
    .output_count = 1,
    .step_count = 3,
    .steps =
        (const kiln_function_step[]){{"input", {0}, 0}, {"constant", {0}, 0}, {"max", {0, 1}, 0}},
    .results = (const int32_t[]){2},
    .backward = &relu_backward,
};

static bool is_reduced(const batchnorm_pass *pass, int axis) {
    return ((pass->reduce_axes != 0 ? pass->reduce_axes : ~2U) >> axis & 1) != 0;
}

/* x keeps all axes, and a parameter only those that are not reduced. */
int64_t kiln_reference_batchnorm_offset(const batchnorm_pass *pass, const kiln_tensor *tensor,
                                        int64_t number) {
    const kiln_tensor *x = pass->x_tensor;
    int64_t offset = 0;
    int kept_axis = tensor->rank;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        if (!is_reduced(pass, axis)) {
            offset += number % x->lengths[axis] * tensor->strides[tensor == x ? axis : --kept_axis];
            number /= x->lengths[axis];
        }
    }
    return offset;
}

double kiln_reference_batchnorm_load(const batchnorm_pass *pass, const kiln_tensor *tensor,
                                     const void *data, int64_t number) {
    return kiln_reference_load(data, tensor->dtype,
                               kiln_reference_batchnorm_offset(pass, tensor, number));
}

static int64_t stride_of(const kiln_tensor *tensor, int axis) {
    return tensor != NULL ? tensor->strides[axis] : 0;
}

static void insert_axis(batchnorm_pass *pass, int axis, int64_t channel_stride) {
    const kiln_tensor *x = pass->x_tensor;
    int place = pass->rank++;
    for (; place > 0 && llabs(pass->strides[place - 1][BATCHNORM_X]) > llabs(x->strides[axis]);
         place--) {
        pass->lengths[place] = pass->lengths[place - 1];
        memcpy(pass->strides[place], pass->strides[place - 1], sizeof pass->strides[place]);
    }
    pass->lengths[place] = x->lengths[axis];
    pass->strides[place][BATCHNORM_X] = x->strides[axis];
    pass->strides[place][BATCHNORM_DY] = stride_of(pass->dy_tensor, axis);
    pass->strides[place][BATCHNORM_RESIDUAL] = stride_of(pass->residual_tensor, axis);
    pass->strides[place][BATCHNORM_RESULT] = stride_of(pass->result_tensor, axis);
    pass->strides[place][BATCHNORM_DRESIDUAL] = stride_of(pass->dresidual_tensor, axis);
    pass->strides[place][BATCHNORM_CHANNEL] = channel_stride;
}

bool kiln_reference_batchnorm_open(batchnorm_pass *pass, kiln_batchnorm_activation activation,
                                   const kiln_function *function) {
    const kiln_tensor *x = pass->x_tensor;
    pass->elements = 1;
    pass->channel_count = 1;
    pass->values = 1;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        if (x->lengths[axis] > 1) {
            insert_axis(pass, axis, is_reduced(pass, axis) ? 0 : pass->channel_count);
        }
        pass->elements *= x->lengths[axis];
        pass->channel_count *= is_reduced(pass, axis) ? 1 : x->lengths[axis];
        pass->values *= is_reduced(pass, axis) ? (double)x->lengths[axis] : 1;
    }
    const double parts = fmin((double)pass->elements / PART_ELEMENTS, pass->values / 16);
    pass->parts = (int64_t)fmax(fmin(parts, MOST_PARTS), 1);
    pass->channels = calloc((size_t)pass->channel_count + 1, sizeof *pass->channels);
    pass->sums = calloc((size_t)(pass->parts * pass->channel_count) + 1, sizeof *pass->sums);
    pass->status = pass->channels != NULL && pass->sums != NULL ? KILN_OK : KILN_OUT_OF_MEMORY;
    pass->activation = activation == KILN_BATCHNORM_RELU ? &relu : function;
    return pass->status == KILN_OK;
}

kiln_status kiln_reference_batchnorm_close(batchnorm_pass *pass) {
    free(pass->channels);
    free(pass->sums);
    return pass->status;
}

void kiln_reference_batchnorm_adopt(batchnorm_channel *own, double mean, double inv_std) {
    own->shrink = inv_std > 0 && inv_std < 1 / HUGE_VALUE ? SHRINK
                  : fabs(mean) > HUGE_VALUE               ? 0.5
                                                          : 1;
    own->base = mean * own->shrink;
    own->inv_std = inv_std / own->shrink;
}

static bool is_float(double value) {
    return (float)value == value;
}

/* y before the residual and the activation. */
static kiln_reference_value normalised(const batchnorm_pass *pass, const batchnorm_channel *own,
                                       double d) {
    const double roundoff = kiln_reference_roundoff(pass->x_tensor->dtype);
    const double gain = own->scale * own->inv_std;
    const double y = gain * d + own->bias;

    /* With exact factors there is one rounding, so the side of a kink at 0 is never in doubt. */
    if (own->inv_std_error == 0 && is_float(d) && is_float(gain)) {
        return (kiln_reference_value){y, is_float(y) ? 0 : roundoff * fabs(y)};
    }

    /* A kernel that computes the mean may center x up to two deviations away from it. */
    const double size = fabs(gain) * (fabs(d) + 2 * own->deviation);
    const double bound = fabs(gain) * own->mean_error + size * (own->inv_std_error + 4 * roundoff);
    return (kiln_reference_value){y, bound > 0 ? bound + 2 * roundoff * fabs(own->bias) : 0};
}

static kiln_reference_value plus_residual(const batchnorm_pass *pass, kiln_reference_value y,
                                          int64_t offset) {
    if (pass->residual != NULL) {
        y.value += kiln_reference_load(pass->residual, pass->residual_tensor->dtype, offset);
        if (y.bound > 0 || !is_float(y.value)) {
            y.bound += kiln_reference_roundoff(pass->x_tensor->dtype) * fabs(y.value);
        }
    }
    return y;
}

static void add(batchnorm_total *sum, double term) {
    const double value = sum->value + term;
    const double taken = value - sum->value;
    sum->dropped += (sum->value - (value - taken)) + (term - taken);
    sum->value = value;
}

static void add_gradient(batchnorm_sums *sum, double d, kiln_reference_value dy) {
    add(&sum->dy, dy.value);
    add(&sum->dy_d, dy.value * d);
    sum->dy_size += fabs(dy.value);
    sum->dy_d_size += fabs(dy.value * d);
    if (dy.bound > 0) {
        sum->dy_doubt += dy.bound;
        sum->dy_d_doubt += dy.bound * fabs(d);
    }
    if (sum->fractions == 0) {
        sum->fractions = fabs(dy.value - floor(dy.value)) + fabs(d - floor(d));
    }
}

/* Elements go through the activation in batches. */
typedef struct batch {
    int count;
    int64_t at[BATCH][BATCHNORM_PLACES];
    double d[BATCH];
    kiln_reference_value y[BATCH], dy[BATCH];
} batch;

static void gather(const batchnorm_pass *pass, batch *held, const int64_t at[BATCHNORM_PLACES]) {
    const batchnorm_channel *own = &pass->channels[at[BATCHNORM_CHANNEL]];
    const double x = kiln_reference_load(pass->x, pass->x_tensor->dtype, at[BATCHNORM_X]);
    const int index = held->count++;
    memcpy(held->at[index], at, sizeof held->at[index]);
    held->d[index] = x * own->shrink - own->base - own->offset;
    if (pass->job == BATCHNORM_MOMENTS) {
        return;
    }
    if (pass->gradient == NULL || pass->activation != NULL) {
        held->y[index] =
            plus_residual(pass, normalised(pass, own, held->d[index]), at[BATCHNORM_RESIDUAL]);
    }
    if (pass->gradient != NULL) {
        const double dy = kiln_reference_load(pass->dy, pass->dy_tensor->dtype, at[BATCHNORM_DY]);
        held->dy[index] = (kiln_reference_value){dy, 0};
    }
}

static kiln_status activate(const batchnorm_pass *pass, batch *held) {
    if (pass->job == BATCHNORM_MOMENTS) {
        return KILN_OK;
    }
    const kiln_dtype dtype = pass->result_tensor->dtype;
    return pass->gradient == NULL
               ? kiln_reference_activate(pass->activation, dtype, held->y, held->count)
               : kiln_reference_activate_backward(pass->activation, dtype, held->dy, held->y,
                                                  held->count);
}

static void use_element(const batchnorm_pass *pass, int64_t part, const batch *held, int index) {
    const int64_t *at = held->at[index];
    const batchnorm_channel *own = &pass->channels[at[BATCHNORM_CHANNEL]];
    batchnorm_sums *sum = &pass->sums[part * pass->channel_count + at[BATCHNORM_CHANNEL]];
    const double d = held->d[index];
    if (pass->job == BATCHNORM_MOMENTS) {
        add(&sum->d, d);
        add(&sum->d_d, d * d);
    } else if (pass->job == BATCHNORM_SUMS) {
        add_gradient(sum, d, held->dy[index]);
    } else if (pass->gradient == NULL) {
        pass->results[at[BATCHNORM_RESULT]] = held->y[index];
    } else {
        pass->results[at[BATCHNORM_RESULT]] = pass->gradient(pass, own, d, held->dy[index]);
        if (pass->dresidual != NULL) {
            pass->dresidual[at[BATCHNORM_DRESIDUAL]] = held->dy[index];
        }
    }
}

static void flush(batchnorm_pass *pass, int64_t part, batch *held) {
    const kiln_status status = activate(pass, held);
    if (status != KILN_OK) {
        pass->status = status;
    }
    for (int index = 0; index < held->count; index++) {
        use_element(pass, part, held, index);
    }
    held->count = 0;
}

static void visit_part(void *context, int64_t part) {
    batchnorm_pass *pass = context;
    batch held = {.count = 0};
    const int64_t share = (pass->elements + pass->parts - 1) / pass->parts;
    int64_t index[KILN_MAX_RANK] = {0};
    int64_t at[BATCHNORM_PLACES] = {0};
    int64_t rest = part * share;
    for (int axis = 0; axis < pass->rank; axis++) {
        index[axis] = rest % pass->lengths[axis];
        rest /= pass->lengths[axis];
        for (int place = 0; place < BATCHNORM_PLACES; place++) {
            at[place] += index[axis] * pass->strides[axis][place];
        }
    }
    for (int64_t done = 0; done < share && part * share + done < pass->elements; done++) {
        gather(pass, &held, at);
        if (held.count == BATCH) {
            flush(pass, part, &held);
        }
        for (int axis = 0; axis < pass->rank; axis++) {
            const bool wraps = ++index[axis] == pass->lengths[axis];
            for (int place = 0; place < BATCHNORM_PLACES; place++) {
                at[place] += pass->strides[axis][place] * (wraps ? 1 - index[axis] : 1);
            }
            if (!wraps) {
                break;
            }
            index[axis] = 0;
        }
    }
    flush(pass, part, &held);
}

static void sum_up(batchnorm_pass *pass, batchnorm_job job) {
    pass->job = job;
    memset(pass->sums, 0, (size_t)(pass->parts * pass->channel_count) * sizeof *pass->sums);
    kiln_reference_parallel(pass->parts, visit_part, pass);
    for (int64_t index = pass->channel_count; index < pass->parts * pass->channel_count; index++) {
        batchnorm_sums *whole = &pass->sums[index % pass->channel_count];
        const batchnorm_sums *part = &pass->sums[index];
        add(&whole->d, batchnorm_value_of(part->d));
        add(&whole->d_d, batchnorm_value_of(part->d_d));
        add(&whole->dy, batchnorm_value_of(part->dy));
        add(&whole->dy_d, batchnorm_value_of(part->dy_d));
        whole->dy_size += part->dy_size;
        whole->dy_d_size += part->dy_d_size;
        whole->dy_doubt += part->dy_doubt;
        whole->dy_d_doubt += part->dy_d_doubt;
        whole->fractions += part->fractions;
    }
}

void kiln_reference_batchnorm_sum(batchnorm_pass *pass) {
    sum_up(pass, BATCHNORM_SUMS);
}

void kiln_reference_batchnorm_write(batchnorm_pass *pass) {
    pass->job = BATCHNORM_RESULTS;
    kiln_reference_parallel(pass->parts, visit_part, pass);
}

static void set_variance(const batchnorm_pass *pass, batchnorm_channel *own, double variance) {
    const kiln_dtype dtype = pass->x_tensor->dtype;
    const double relative = kiln_reference_sum_bound(dtype, pass->values, 1, 2);
    const double epsilon = pass->epsilon * own->shrink * own->shrink;
    own->deviation = sqrt(variance);
    own->mean_error = own->deviation * kiln_reference_sum_bound(dtype, pass->values, 1, 3);
    own->variance = (kiln_reference_value){variance, 2 * relative * variance};
    own->inv_std = variance + epsilon == 0 ? 0 : 1 / sqrt(variance + epsilon);
    own->inv_std_error = relative;
    if (pass->is_across_devices && variance > 0) {
        /* Each device's mean travels as a double, and its square in 74 bits, or in 50 past a
         * double's range. */
        const double mean = fabs(own->base + own->offset);
        const double lost = 0x1p-51 * mean * own->deviation +
                            (mean / own->shrink > 0x1p540 ? 0x1p-49 : 0x1p-73) * mean * mean;
        own->mean_error += 0x1p-51 * mean;
        own->variance.bound += lost;
        own->inv_std_error += lost / (variance + epsilon);
    }
}

/* Sums about each channel's first value. Is true if a channel must be shrunk for that, as it now
 * is. */
static bool sum_about_first(batchnorm_pass *pass) {
    bool has_shrunk = false;
    for (int64_t number = 0; number < pass->channel_count && pass->elements > 0; number++) {
        batchnorm_channel *own = &pass->channels[number];
        own->base =
            kiln_reference_batchnorm_load(pass, pass->x_tensor, pass->x, number) * own->shrink;
    }
    sum_up(pass, BATCHNORM_MOMENTS);
    for (int64_t number = 0; number < pass->channel_count; number++) {
        if (!(pass->sums[number].d_d.value < HUGE_VALUE * HUGE_VALUE)) {
            pass->channels[number].shrink = SHRINK;
            has_shrunk = true;
        }
    }
    return has_shrunk;
}

void kiln_reference_batchnorm_moments(batchnorm_pass *pass) {
    const double divisor = fmax(pass->values, 1);
    for (int64_t number = 0; number < pass->channel_count; number++) {
        pass->channels[number].shrink = 1;
    }
    if (sum_about_first(pass)) {
        (void)sum_about_first(pass);
    }
    for (int64_t number = 0; number < pass->channel_count; number++) {
        pass->channels[number].offset = batchnorm_value_of(pass->sums[number].d) / divisor;
    }
    sum_up(pass, BATCHNORM_MOMENTS);
    for (int64_t number = 0; number < pass->channel_count; number++) {
        set_variance(pass, &pass->channels[number],
                     batchnorm_value_of(pass->sums[number].d_d) / divisor);
    }
}
