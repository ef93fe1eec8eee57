/* Batchnorm by its definition, in separate passes over the elements: mean, sums, gradient.
 *
 * For speed alone, a pass follows x's order in memory and is cut into parts with their own sums. */
#include <kiln/reference/batchnorm.h>
#include <stdlib.h>

enum { X, DY, DX, CHANNEL, PLACES };
enum { MOST_PARTS = 64, PART_ELEMENTS = 1 << 16 };

/* Keeps what rounding drops, since the reference must be more exact than an f64 kernel. */
typedef struct total {
    double value, dropped;
} total;

typedef struct sums {
    total d, d_d;   /* d is x less the mean as far as it is known */
    total dy, dy_d; /* and with absolute values: */
    double dy_size, dy_d_size;
    double fractions; /* not 0 if some dy or d is no whole number */
} sums;

typedef struct channel {
    /* The mean is base + offset. Kept apart, they lose nothing when the mean is large. */
    double base, offset;
    double inv_std, scale;
    double deviation;     /* of x, if the statistics were computed */
    double inv_std_error; /* relative */
    kiln_reference_value dscale, dbias;
} channel;

typedef struct batchnorm {
    const kiln_batchnorm_bwd_desc *desc;
    const kiln_batchnorm_bwd_buffers *buffers;
    uint32_t reduced;
    int rank;
    int64_t lengths[KILN_MAX_RANK]; /* fastest in x first */
    int64_t strides[KILN_MAX_RANK][PLACES];
    int64_t elements, channel_count, parts;
    double values; /* in a channel */
    channel *channels;
    sums *part_sums; /* [part][channel] */
    bool writes_dx;  /* which pass is under way */
} batchnorm;

static bool is_reduced(const batchnorm *self, int axis) {
    return (self->reduced >> axis & 1) != 0;
}

/* Channels are numbered row-major over the kept axes. x keeps all axes, a parameter only those. */
static int64_t channel_offset(const batchnorm *self, const kiln_tensor *tensor, int64_t number) {
    const kiln_tensor *x = &self->desc->x;
    int64_t offset = 0;
    int kept_axis = tensor->rank;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        if (!is_reduced(self, axis)) {
            offset += number % x->lengths[axis] * tensor->strides[tensor == x ? axis : --kept_axis];
            number /= x->lengths[axis];
        }
    }
    return offset;
}

static double load_parameter(const batchnorm *self, const kiln_tensor *tensor, const void *data,
                             int64_t number) {
    return kiln_reference_load(data, tensor->dtype, channel_offset(self, tensor, number));
}

static void insert_axis(batchnorm *self, int axis, int64_t channel_stride) {
    const kiln_batchnorm_bwd_desc *desc = self->desc;
    int place = self->rank++;
    for (; place > 0 && llabs(self->strides[place - 1][X]) > llabs(desc->x.strides[axis]);
         place--) {
        self->lengths[place] = self->lengths[place - 1];
        memcpy(self->strides[place], self->strides[place - 1], sizeof self->strides[place]);
    }
    self->lengths[place] = desc->x.lengths[axis];
    self->strides[place][X] = desc->x.strides[axis];
    self->strides[place][DY] = desc->dy.strides[axis];
    self->strides[place][DX] = desc->dx.strides[axis];
    self->strides[place][CHANNEL] = channel_stride;
}

static bool set_up(batchnorm *self) {
    const kiln_tensor *x = &self->desc->x;
    self->reduced = self->desc->reduce_axes != 0 ? self->desc->reduce_axes : ~2U;
    self->elements = 1;
    self->channel_count = 1;
    self->values = 1;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        if (x->lengths[axis] > 1) {
            insert_axis(self, axis, is_reduced(self, axis) ? 0 : self->channel_count);
        }
        self->elements *= x->lengths[axis];
        self->channel_count *= is_reduced(self, axis) ? 1 : x->lengths[axis];
        self->values *= is_reduced(self, axis) ? (double)x->lengths[axis] : 1;
    }
    const double parts = fmin((double)self->elements / PART_ELEMENTS, self->values / 16);
    self->parts = (int64_t)fmax(fmin(parts, MOST_PARTS), 1);
    self->channels = calloc((size_t)self->channel_count + 1, sizeof(channel));
    self->part_sums = calloc((size_t)(self->parts * self->channel_count) + 1, sizeof(sums));
    return self->channels != NULL && self->part_sums != NULL;
}

static void add(total *sum, double term) {
    const double value = sum->value + term;
    const double taken = value - sum->value;
    sum->dropped += (sum->value - (value - taken)) + (term - taken);
    sum->value = value;
}

static double value_of(total sum) {
    return isfinite(sum.value) ? sum.value + sum.dropped : sum.value;
}

static void add_element(sums *sum, double d, double dy) {
    add(&sum->d, d);
    add(&sum->d_d, d * d);
    add(&sum->dy, dy);
    add(&sum->dy_d, dy * d);
    sum->dy_size += fabs(dy);
    sum->dy_d_size += fabs(dy * d);
    if (sum->fractions == 0) {
        sum->fractions = fabs(dy - floor(dy)) + fabs(d - floor(d));
    }
}

static kiln_reference_value gradient(const batchnorm *self, const channel *own, double d,
                                     double dy) {
    const double xh = d * own->inv_std;
    const double gain = own->scale * own->inv_std;
    const double sums_part = (own->dbias.value + xh * own->dscale.value) / self->values;

    /* A kernel that computes the mean may center x up to a few deviations away from it. */
    const double xh_size = fabs(xh) + own->deviation * own->inv_std;
    const double size =
        fabs(dy) + (fabs(own->dbias.value) + xh_size * fabs(own->dscale.value)) / self->values;
    const double inherited = (own->dbias.bound + xh_size * own->dscale.bound) / self->values;
    const double relative =
        8 * kiln_reference_roundoff(self->desc->x.dtype) + 2 * own->inv_std_error;
    return (kiln_reference_value){gain * (dy - sums_part),
                                  fabs(gain) * (inherited + relative * size)};
}

static void visit_part(void *context, int64_t part) {
    const batchnorm *self = context;
    const kiln_batchnorm_bwd_buffers *buffers = self->buffers;
    const int64_t share = (self->elements + self->parts - 1) / self->parts;
    int64_t index[KILN_MAX_RANK] = {0};
    int64_t at[PLACES] = {0};
    int64_t rest = part * share;
    for (int axis = 0; axis < self->rank; axis++) {
        index[axis] = rest % self->lengths[axis];
        rest /= self->lengths[axis];
        for (int place = 0; place < PLACES; place++) {
            at[place] += index[axis] * self->strides[axis][place];
        }
    }
    for (int64_t done = 0; done < share && part * share + done < self->elements; done++) {
        const channel *own = &self->channels[at[CHANNEL]];
        const double x = kiln_reference_load(buffers->x, self->desc->x.dtype, at[X]);
        const double dy = buffers->dy != NULL
                              ? kiln_reference_load(buffers->dy, self->desc->dy.dtype, at[DY])
                              : 0;
        const double d = x - own->base - own->offset;
        if (self->writes_dx) {
            ((kiln_reference_value *)buffers->dx)[at[DX]] = gradient(self, own, d, dy);
        } else {
            add_element(&self->part_sums[part * self->channel_count + at[CHANNEL]], d, dy);
        }
        for (int axis = 0; axis < self->rank; axis++) {
            const bool wraps = ++index[axis] == self->lengths[axis];
            for (int place = 0; place < PLACES; place++) {
                at[place] += self->strides[axis][place] * (wraps ? 1 - index[axis] : 1);
            }
            if (!wraps) {
                break;
            }
            index[axis] = 0;
        }
    }
}

/* Leaves each channel's sums in part 0. */
static void sum_channels(batchnorm *self) {
    memset(self->part_sums, 0, (size_t)(self->parts * self->channel_count) * sizeof(sums));
    kiln_reference_parallel(self->parts, visit_part, self);
    for (int64_t index = self->channel_count; index < self->parts * self->channel_count; index++) {
        sums *whole = &self->part_sums[index % self->channel_count];
        const sums *part = &self->part_sums[index];
        add(&whole->d, value_of(part->d));
        add(&whole->d_d, value_of(part->d_d));
        add(&whole->dy, value_of(part->dy));
        add(&whole->dy_d, value_of(part->dy_d));
        whole->dy_size += part->dy_size;
        whole->dy_d_size += part->dy_d_size;
        whole->fractions += part->fractions;
    }
}

/* Leaves the sums about the mean in part 0. */
static void compute_statistics(batchnorm *self) {
    const kiln_batchnorm_bwd_desc *desc = self->desc;
    if (self->elements == 0) {
        return;
    }
    for (int64_t number = 0; number < self->channel_count; number++) {
        self->channels[number].base = load_parameter(self, &desc->x, self->buffers->x, number);
    }
    sum_channels(self);
    for (int64_t number = 0; number < self->channel_count; number++) {
        self->channels[number].offset = value_of(self->part_sums[number].d) / self->values;
    }
    sum_channels(self);
    for (int64_t number = 0; number < self->channel_count; number++) {
        channel *own = &self->channels[number];
        const double variance = value_of(self->part_sums[number].d_d) / self->values;
        own->deviation = sqrt(variance);
        own->inv_std = 1 / sqrt(variance + desc->epsilon);
        own->inv_std_error = kiln_reference_sum_bound(desc->x.dtype, self->values, 1, 2);
    }
}

static void load_statistics(batchnorm *self) {
    for (int64_t number = 0; number < self->channel_count; number++) {
        channel *own = &self->channels[number];
        own->base = load_parameter(self, &self->desc->mean, self->buffers->mean, number);
        own->inv_std = load_parameter(self, &self->desc->inv_std, self->buffers->inv_std, number);
    }
    sum_channels(self);
}

static void finish_channel(const batchnorm *self, channel *own, const sums *sum) {
    const kiln_dtype dtype = self->desc->x.dtype;
    const double dy_d_size = sum->dy_d_size + 2 * own->deviation * sum->dy_size;
    own->dbias.value = value_of(sum->dy);
    own->dbias.bound =
        kiln_reference_sum_bound(dtype, self->values, value_of(sum->dy), sum->dy_size);
    own->dscale.value = value_of(sum->dy_d) * own->inv_std;
    own->dscale.bound =
        kiln_reference_sum_bound(dtype, self->values, value_of(sum->dy_d), dy_d_size) *
            fabs(own->inv_std) +
        fabs(own->dscale.value) * own->inv_std_error;

    int exponent = 0;
    if (sum->fractions == 0 && kiln_reference_sum_is_exact(dtype, sum->dy_size + sum->dy_d_size)) {
        own->dbias.bound = 0;
        if (self->desc->stats == KILN_STATS_SAVED && frexp(own->inv_std, &exponent) == 0.5) {
            own->dscale.bound = 0;
        }
    }
}

static kiln_status tear_down(batchnorm *self, bool succeeded) {
    free(self->channels);
    free(self->part_sums);
    return succeeded ? KILN_OK : KILN_OUT_OF_MEMORY;
}

kiln_status kiln_reference_batchnorm_bwd(const kiln_batchnorm_bwd_desc *desc,
                                         const kiln_batchnorm_bwd_buffers *buffers) {
    batchnorm self = {.desc = desc, .buffers = buffers};
    if (!set_up(&self)) {
        return tear_down(&self, false);
    }
    if (desc->stats == KILN_STATS_SAVED) {
        load_statistics(&self);
    } else {
        compute_statistics(&self);
    }
    kiln_reference_value *dscale = buffers->dscale;
    kiln_reference_value *dbias = buffers->dbias;
    for (int64_t number = 0; number < self.channel_count; number++) {
        channel *own = &self.channels[number];
        own->scale = load_parameter(&self, &desc->scale, buffers->scale, number);
        finish_channel(&self, own, &self.part_sums[number]);
        dscale[channel_offset(&self, &desc->dscale, number)] = own->dscale;
        dbias[channel_offset(&self, &desc->dbias, number)] = own->dbias;
    }
    self.writes_dx = true;
    kiln_reference_parallel(self.parts, visit_part, &self);
    return tear_down(&self, true);
}

kiln_status kiln_reference_batchnorm_statistics(const kiln_batchnorm_bwd_desc *desc, const void *x,
                                                void *mean, void *inv_std) {
    const kiln_batchnorm_bwd_buffers buffers = {.x = x};
    batchnorm self = {.desc = desc, .buffers = &buffers};
    if (!set_up(&self)) {
        return tear_down(&self, false);
    }
    compute_statistics(&self);
    for (int64_t number = 0; number < self.channel_count; number++) {
        const channel *own = &self.channels[number];
        if (mean != NULL) {
            kiln_reference_store(mean, desc->mean.dtype, channel_offset(&self, &desc->mean, number),
                                 own->base + own->offset);
        }
        if (inv_std != NULL) {
            kiln_reference_store(inv_std, desc->inv_std.dtype,
                                 channel_offset(&self, &desc->inv_std, number), own->inv_std);
        }
    }
    return tear_down(&self, true);
}
