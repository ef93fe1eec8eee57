/* The forward pass of group and layer norm by its definition. Sums are in long double, whose range
 * and precision suit f64 data too. */
#include "norm_groups.h"

#include <stdatomic.h>

typedef kiln_reference_value value;

/* The mean is base + offset, and the base a value of the group, so a constant's is exact. */
typedef struct moments {
    long double base, offset, deviation, inv_std;
} moments;

static moments find_moments(const norm_shape *shape, const norm_view *x, int64_t group, bool is_rms,
                            double epsilon) {
    const long double count = shape->values > 0 ? (long double)shape->values : 1;
    norm_place place = kiln_reference_norm_first(shape, group);
    moments found = {.base = is_rms || shape->values == 0 ? 0 : norm_read(shape, x, &place, 0)};
    long double squares = 0;
    for (int64_t number = 0; number < shape->values && !is_rms; number++) {
        found.offset += norm_read(shape, x, &place, 0) - found.base;
        norm_advance(shape, &place);
    }
    found.offset /= count;
    for (int64_t number = 0; number < shape->values; number++) {
        const long double d = norm_read(shape, x, &place, 0) - found.base - found.offset;
        squares += d * d;
        norm_advance(shape, &place);
    }
    found.deviation = sqrtl(squares / count);
    found.inv_std = 1 / sqrtl(squares / count + epsilon);
    return found;
}

typedef struct errors {
    double mean;    /* absolute */
    double inv_std; /* relative */
} errors;

/* A kernel may sum up to two deviations off center, in chains of at most 128 additions that are
 * shorter in a small group. Parts of f64 data are merged with no more precision than their means
 * have. */
static errors find_errors(const norm_shape *shape, moments found, bool is_rms) {
    const double roundoff = kiln_reference_roundoff(shape->x.dtype);
    const double chain = roundoff * (16 + fmin(sqrt((double)shape->values) / 4, 32));
    const bool has_rounded_parts = shape->x.dtype == KILN_F64 && found.deviation > 0;
    const double part = has_rounded_parts ? 2 * roundoff * fabs((double)found.base) : 0;
    return (errors){is_rms ? 0 : chain * (double)found.deviation + part,
                    chain + (double)(part * found.inv_std +
                                     4 * kiln_reference_norm_underflow(shape) / found.inv_std)};
}

typedef struct pass {
    const kiln_norm_fwd_desc *desc;
    const kiln_norm_fwd_buffers *buffers;
    norm_shape shape;
    norm_view x, y;
    norm_affine affine;
    const kiln_function *activation;
    _Atomic kiln_status status;
} pass;

static value find_z(const pass *own, const norm_place *place, moments found, errors error) {
    const norm_shape *shape = &own->shape;
    const long double d = norm_read(shape, &own->x, place, 0) - found.base - found.offset;
    const double xhat = (double)(d * found.inv_std);
    const double bound = error.mean * (double)found.inv_std +
                         fabs(xhat) * (error.inv_std + 3 * kiln_reference_roundoff(shape->x.dtype));
    value z = kiln_reference_norm_z(shape, &own->affine, place, (value){xhat, bound});
    /* inv_std times the scale may be subnormal. */
    z.bound += (double)(2 * kiln_reference_norm_underflow(shape) * fabsl(d));
    return z;
}

static void write_y(pass *own, int64_t group, moments found, errors error) {
    const norm_shape *shape = &own->shape;
    norm_place reading = kiln_reference_norm_first(shape, group);
    norm_place writing = reading;
    value y[NORM_BATCH];
    for (int64_t left = shape->values; left > 0; left -= NORM_BATCH) {
        const int64_t count = left < NORM_BATCH ? left : NORM_BATCH;
        for (int64_t index = 0; index < count; index++, norm_advance(shape, &reading)) {
            y[index] = find_z(own, &reading, found, error);
        }
        const kiln_status status = kiln_reference_activate(own->activation, own->y.dtype, y, count);
        if (status != KILN_OK) {
            own->status = status;
        }
        for (int64_t index = 0; index < count; index++, norm_advance(shape, &writing)) {
            norm_write(shape, &own->y, &writing, y[index]);
        }
    }
}

static void normalize_group(void *context, int64_t group) {
    pass *own = context;
    const bool is_rms = own->desc->kind == KILN_NORM_RMS;
    const moments found = find_moments(&own->shape, &own->x, group, is_rms, own->desc->epsilon);
    const errors error = find_errors(&own->shape, found, is_rms);
    const double mean = (double)(found.base + found.offset);
    const double rounding =
        found.deviation > 0 ? kiln_reference_roundoff(own->x.dtype) * fabs(mean) : 0;
    kiln_reference_norm_put(&own->desc->mean, own->buffers->mean, group,
                            (value){mean, error.mean + rounding});
    kiln_reference_norm_put(&own->desc->inv_std, own->buffers->inv_std, group,
                            (value){(double)found.inv_std, (double)found.inv_std * error.inv_std});
    write_y(own, group, found, error);
}

kiln_status kiln_reference_norm_fwd(const kiln_norm_fwd_desc *desc, const kiln_function *activation,
                                    const kiln_norm_fwd_buffers *buffers) {
    const norm_shape shape = kiln_reference_norm_shape(&desc->x, desc->groups, desc->reduce_axes);
    pass own = {
        .desc = desc,
        .buffers = buffers,
        .shape = shape,
        .activation = activation,
        .x = kiln_reference_norm_data(&desc->x, buffers->x),
        .y = kiln_reference_norm_data(&desc->y, buffers->y),
        .affine = {kiln_reference_norm_parameter(&shape, &desc->scale, buffers->scale),
                   kiln_reference_norm_parameter(&shape, &desc->bias, buffers->bias),
                   kiln_reference_norm_data(&desc->residual, buffers->residual)},
    };
    kiln_reference_parallel(shape.groups, normalize_group, &own);
    return own.status;
}

typedef struct saving {
    const kiln_norm_bwd_desc *desc;
    norm_shape shape;
    norm_view x;
    double epsilon;
    void *mean, *inv_std;
} saving;

static void save(const kiln_tensor *tensor, void *data, int64_t group, long double statistic) {
    if (data != NULL) {
        kiln_reference_store(data, tensor->dtype, kiln_reference_norm_offset(tensor, group),
                             (double)statistic);
    }
}

static void save_group(void *context, int64_t group) {
    const saving *own = context;
    const moments found =
        find_moments(&own->shape, &own->x, group, own->desc->kind == KILN_NORM_RMS, own->epsilon);
    save(&own->desc->mean, own->mean, group, found.base + found.offset);
    save(&own->desc->inv_std, own->inv_std, group, found.inv_std);
}

kiln_status kiln_reference_norm_statistics(const kiln_norm_bwd_desc *desc, double epsilon,
                                           const void *x, void *mean, void *inv_std) {
    saving own = {desc,
                  kiln_reference_norm_shape(&desc->x, desc->groups, desc->reduce_axes),
                  kiln_reference_norm_data(&desc->x, x),
                  epsilon,
                  mean,
                  inv_std};
    kiln_reference_parallel(own.shape.groups, save_group, &own);
    return KILN_OK;
}
