/* For speed alone, a pass follows x's order in memory and is cut into parts with their own sums. */
#include "batchnorm_channels.h"

#include <stdlib.h>

enum { X, DY, RESULT, CHANNEL, PLACES };
enum { MOST_PARTS = 64, PART_ELEMENTS = 1 << 16 };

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

static void insert_axis(batchnorm_pass *pass, int axis, int64_t channel_stride) {
    const kiln_tensor *x = pass->x_tensor;
    int place = pass->rank++;
    for (; place > 0 && llabs(pass->strides[place - 1][X]) > llabs(x->strides[axis]); place--) {
        pass->lengths[place] = pass->lengths[place - 1];
        memcpy(pass->strides[place], pass->strides[place - 1], sizeof pass->strides[place]);
    }
    pass->lengths[place] = x->lengths[axis];
    pass->strides[place][X] = x->strides[axis];
    pass->strides[place][DY] = pass->dy != NULL ? pass->dy_tensor->strides[axis] : 0;
    pass->strides[place][RESULT] = pass->results != NULL ? pass->result_tensor->strides[axis] : 0;
    pass->strides[place][CHANNEL] = channel_stride;
}

bool kiln_reference_batchnorm_open(batchnorm_pass *pass) {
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
    return pass->channels != NULL && pass->sums != NULL;
}

kiln_status kiln_reference_batchnorm_close(batchnorm_pass *pass, bool succeeded) {
    free(pass->channels);
    free(pass->sums);
    return succeeded ? KILN_OK : KILN_OUT_OF_MEMORY;
}

kiln_reference_value kiln_reference_batchnorm_y(const batchnorm_pass *pass,
                                                const batchnorm_channel *own, double d) {
    const double roundoff = kiln_reference_roundoff(pass->x_tensor->dtype);
    const double gain = own->scale * own->inv_std;

    /* A kernel that computes the mean may center x up to two deviations away from it. */
    const double size = fabs(gain) * (fabs(d) + 2 * own->deviation);
    const double bound = fabs(gain) * own->mean_error + size * (own->inv_std_error + 4 * roundoff);
    return (kiln_reference_value){gain * d + own->bias,
                                  bound > 0 ? bound + 2 * roundoff * fabs(own->bias) : 0};
}

static bool is_float(double value) {
    return (float)value == value;
}

kiln_reference_value kiln_reference_batchnorm_dy(const batchnorm_pass *pass,
                                                 const batchnorm_channel *own, double d,
                                                 double dy) {
    if (!pass->has_relu) {
        return (kiln_reference_value){dy, 0};
    }
    const kiln_reference_value y = kiln_reference_batchnorm_y(pass, own, d);
    const bool is_exact = own->deviation == 0 && is_float(d) && is_float(own->scale * own->inv_std);
    const bool is_in_doubt = fabs(y.value) < y.bound && !is_exact;
    return (kiln_reference_value){y.value <= 0 ? 0 : dy, is_in_doubt ? fabs(dy) : 0};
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

static void visit_element(const batchnorm_pass *pass, int64_t part, const int64_t at[PLACES]) {
    const batchnorm_channel *own = &pass->channels[at[CHANNEL]];
    const double x = kiln_reference_load(pass->x, pass->x_tensor->dtype, at[X]);
    const double d = x - own->base - own->offset;
    const double dy =
        pass->dy != NULL ? kiln_reference_load(pass->dy, pass->dy_tensor->dtype, at[DY]) : 0;
    if (pass->formula != NULL) {
        pass->results[at[RESULT]] = pass->formula(pass, own, d, dy);
        return;
    }
    batchnorm_sums *sum = &pass->sums[part * pass->channel_count + at[CHANNEL]];
    add(&sum->d, d);
    add(&sum->d_d, d * d);
    if (pass->dy != NULL) {
        add_gradient(sum, d, kiln_reference_batchnorm_dy(pass, own, d, dy));
    }
}

static void visit_part(void *context, int64_t part) {
    const batchnorm_pass *pass = context;
    const int64_t share = (pass->elements + pass->parts - 1) / pass->parts;
    int64_t index[KILN_MAX_RANK] = {0};
    int64_t at[PLACES] = {0};
    int64_t rest = part * share;
    for (int axis = 0; axis < pass->rank; axis++) {
        index[axis] = rest % pass->lengths[axis];
        rest /= pass->lengths[axis];
        for (int place = 0; place < PLACES; place++) {
            at[place] += index[axis] * pass->strides[axis][place];
        }
    }
    for (int64_t done = 0; done < share && part * share + done < pass->elements; done++) {
        visit_element(pass, part, at);
        for (int axis = 0; axis < pass->rank; axis++) {
            const bool wraps = ++index[axis] == pass->lengths[axis];
            for (int place = 0; place < PLACES; place++) {
                at[place] += pass->strides[axis][place] * (wraps ? 1 - index[axis] : 1);
            }
            if (!wraps) {
                break;
            }
            index[axis] = 0;
        }
    }
}

void kiln_reference_batchnorm_sum(batchnorm_pass *pass) {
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

void kiln_reference_batchnorm_write(batchnorm_pass *pass, batchnorm_formula *formula) {
    pass->formula = formula;
    kiln_reference_parallel(pass->parts, visit_part, pass);
}

static void set_variance(const batchnorm_pass *pass, batchnorm_channel *own, double variance) {
    const kiln_dtype dtype = pass->x_tensor->dtype;
    const double relative = kiln_reference_sum_bound(dtype, pass->values, 1, 2);
    own->deviation = sqrt(variance);
    own->mean_error = own->deviation * kiln_reference_sum_bound(dtype, pass->values, 1, 3);
    own->variance = (kiln_reference_value){variance, 2 * relative * variance};
    own->inv_std = 1 / sqrt(variance + pass->epsilon);
    own->inv_std_error = relative;
    if (pass->is_across_devices && variance > 0) {
        /* Each device's mean travels as a double, and its square in 74 bits. */
        const double mean = fabs(own->base + own->offset);
        const double lost = 0x1p-51 * mean * own->deviation + 0x1p-73 * mean * mean;
        own->mean_error += 0x1p-51 * mean;
        own->variance.bound += lost;
        own->inv_std_error += lost / (variance + pass->epsilon);
    }
}

void kiln_reference_batchnorm_moments(batchnorm_pass *pass) {
    const double divisor = fmax(pass->values, 1);
    for (int64_t number = 0; number < pass->channel_count && pass->elements > 0; number++) {
        pass->channels[number].base =
            kiln_reference_batchnorm_load(pass, pass->x_tensor, pass->x, number);
    }
    kiln_reference_batchnorm_sum(pass);
    for (int64_t number = 0; number < pass->channel_count; number++) {
        pass->channels[number].offset = batchnorm_value_of(pass->sums[number].d) / divisor;
    }
    kiln_reference_batchnorm_sum(pass);
    for (int64_t number = 0; number < pass->channel_count; number++) {
        set_variance(pass, &pass->channels[number],
                     batchnorm_value_of(pass->sums[number].d_d) / divisor);
    }
}
