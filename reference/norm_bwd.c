/* The backward pass of group and layer norm by its definition, with the statistics as given. For
 * speed alone the groups are shared out, and each share has its own sums for dscale and dbias. */
#include "norm_groups.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef kiln_reference_value value;

enum { MOST_SHARES = 64, MOST_SUMS = 1 << 21 };

/* Kernels add in chains of at most 256, and then in trees or in double. A chain of equal terms can
 * lose a quarter of its length in roundings, which is what this count gives the bound of a sum. */
static const double LONGEST_SUM = 64 * 64;

typedef struct sum {
    long double value;
    double magnitude, doubt;
} sum;

/* Of some gradient, and of that times xhat. */
typedef struct sum_pair {
    sum plain, weighted;
} sum_pair;

typedef struct pass {
    const kiln_norm_bwd_desc *desc;
    const kiln_norm_bwd_buffers *buffers;
    norm_shape shape;
    norm_view x, dy, dx, dresidual;
    norm_view parameter_numbers;
    norm_affine affine;
    const kiln_function *activation;
    int64_t shares;
    sum_pair *parameter_sums; /* [share][parameter] */
    _Atomic kiln_status status;
} pass;

typedef struct group {
    long double mean, inv_std;
    value plain, weighted; /* the means of g = scale * dz, and of g * xhat */
} group;

typedef struct batch {
    int64_t count;
    value xhat[NORM_BATCH], z[NORM_BATCH], dz[NORM_BATCH];
} batch;

static value times(value a, value b) {
    return (value){a.value * b.value,
                   a.bound * fabs(b.value) + b.bound * (fabs(a.value) + a.bound)};
}

static void add(sum *total, value term) {
    total->value += term.value;
    total->magnitude += fabs(term.value);
    total->doubt += term.bound;
}

static void add_to_pair(sum_pair *pair, value gradient, value xhat) {
    add(&pair->plain, gradient);
    add(&pair->weighted, times(gradient, xhat));
}

static value total_of(const pass *own, sum total, double count) {
    return (value){(double)total.value,
                   total.doubt + kiln_reference_sum_bound(own->x.dtype, fmin(count, LONGEST_SUM),
                                                          (double)total.value, total.magnitude)};
}

static void read_batch(pass *own, const group *given, norm_place place, int64_t left, batch *read) {
    const norm_shape *shape = &own->shape;
    read->count = left < NORM_BATCH ? left : NORM_BATCH;
    for (int64_t index = 0; index < read->count; index++, norm_advance(shape, &place)) {
        const double xhat =
            (double)((norm_read(shape, &own->x, &place, 0) - given->mean) * given->inv_std);
        read->xhat[index] = (value){xhat, 3 * kiln_reference_roundoff(own->x.dtype) * fabs(xhat)};
        read->dz[index] = (value){norm_read(shape, &own->dy, &place, 0), 0};
        if (own->activation != NULL) {
            read->z[index] = kiln_reference_norm_z(shape, &own->affine, &place, read->xhat[index]);
        }
    }
    const kiln_status status = kiln_reference_activate_backward(own->activation, own->dx.dtype,
                                                                read->dz, read->z, read->count);
    if (status != KILN_OK) {
        own->status = status;
    }
}

static value find_g(const pass *own, const norm_place *place, value dz) {
    return times(dz, (value){norm_read(&own->shape, &own->affine.scale, place, 1), 0});
}

static void sum_group(pass *own, group *given, norm_place place, sum_pair *parameter_sums) {
    const norm_shape *shape = &own->shape;
    const double count = (double)shape->values;
    sum_pair sums = {{0, 0, 0}, {0, 0, 0}};
    batch read;
    for (int64_t left = shape->values; left > 0; left -= NORM_BATCH) {
        read_batch(own, given, place, left, &read);
        for (int64_t index = 0; index < read.count; index++, norm_advance(shape, &place)) {
            add_to_pair(&sums, find_g(own, &place, read.dz[index]), read.xhat[index]);
            add_to_pair(&parameter_sums[norm_offset(shape, &own->parameter_numbers, &place)],
                        read.dz[index], read.xhat[index]);
        }
    }
    const value share = {1 / count, 0};
    given->plain = own->desc->kind == KILN_NORM_RMS
                       ? (value){0, 0}
                       : times(total_of(own, sums.plain, count), share);
    given->weighted = times(total_of(own, sums.weighted, count), share);
}

static value find_dx(const pass *own, const group *given, value g, value xhat) {
    const value along = times(xhat, given->weighted);
    const double inv_std = (double)given->inv_std;
    double size = fabs(along.value);
    double bound = along.bound;
    /* A value that is its own mean leaves exactly nothing. */
    if (own->shape.values > 1 || own->desc->kind == KILN_NORM_RMS) {
        size += fabs(g.value) + fabs(given->plain.value);
        bound += g.bound + given->plain.bound;
    }
    const double underflow =
        size > 0 ? 4 * kiln_reference_norm_underflow(&own->shape) * (size + fabs(xhat.value) + 4)
                 : 0;
    return (value){inv_std * (g.value - given->plain.value - along.value),
                   fabs(inv_std) * (bound + 5 * kiln_reference_roundoff(own->x.dtype) * size) +
                       underflow};
}

static void write_group(pass *own, const group *given, norm_place place) {
    const norm_shape *shape = &own->shape;
    batch read;
    for (int64_t left = shape->values; left > 0; left -= NORM_BATCH) {
        read_batch(own, given, place, left, &read);
        for (int64_t index = 0; index < read.count; index++, norm_advance(shape, &place)) {
            const value g = find_g(own, &place, read.dz[index]);
            norm_write(shape, &own->dx, &place, find_dx(own, given, g, read.xhat[index]));
            norm_write(shape, &own->dresidual, &place, read.dz[index]);
        }
    }
}

static double read_statistic(const kiln_tensor *tensor, const void *data, int64_t number) {
    return tensor->dtype == KILN_NO_DTYPE
               ? 0
               : kiln_reference_load(data, tensor->dtype,
                                     kiln_reference_norm_offset(tensor, number));
}

static void run_share(void *context, int64_t share) {
    pass *own = context;
    for (int64_t number = share; number < own->shape.groups; number += own->shares) {
        const norm_place first = kiln_reference_norm_first(&own->shape, number);
        group given = {.mean = read_statistic(&own->desc->mean, own->buffers->mean, number),
                       .inv_std =
                           read_statistic(&own->desc->inv_std, own->buffers->inv_std, number)};
        sum_group(own, &given, first, &own->parameter_sums[share * own->shape.parameters]);
        write_group(own, &given, first);
    }
}

static void join(sum *total, sum other) {
    *total = (sum){total->value + other.value, total->magnitude + other.magnitude,
                   total->doubt + other.doubt};
}

static void write_parameters(const pass *own) {
    const norm_shape *shape = &own->shape;
    for (int64_t number = 0; number < shape->parameters; number++) {
        const double count =
            (double)shape->groups * (double)shape->values / (double)shape->parameters;
        sum_pair total = own->parameter_sums[number];
        for (int64_t share = 1; share < own->shares; share++) {
            join(&total.plain, own->parameter_sums[share * shape->parameters + number].plain);
            join(&total.weighted, own->parameter_sums[share * shape->parameters + number].weighted);
        }
        kiln_reference_norm_put(&own->desc->dscale, own->buffers->dscale, number,
                                total_of(own, total.weighted, count));
        kiln_reference_norm_put(&own->desc->dbias, own->buffers->dbias, number,
                                total_of(own, total.plain, count));
    }
}

static norm_view number_parameters(const norm_shape *shape) {
    norm_view view = {0};
    int64_t stride = 1;
    for (int axis = shape->x.rank - 1; axis >= 0; axis--) {
        if ((shape->parameter_axes >> axis & 1) != 0) {
            view.strides[axis] = stride;
            stride *= shape->x.lengths[axis];
        }
    }
    return view;
}

kiln_status kiln_reference_norm_bwd(const kiln_norm_bwd_desc *desc, const kiln_function *activation,
                                    const kiln_norm_bwd_buffers *buffers) {
    const norm_shape shape = kiln_reference_norm_shape(&desc->x, desc->groups, desc->reduce_axes);
    const double shares =
        fmin(fmin(MOST_SHARES, (double)shape.groups), MOST_SUMS / ((double)shape.parameters + 1));
    pass own = {
        .desc = desc,
        .buffers = buffers,
        .shape = shape,
        .activation = activation,
        .x = kiln_reference_norm_data(&desc->x, buffers->x),
        .dy = kiln_reference_norm_data(&desc->dy, buffers->dy),
        .dx = kiln_reference_norm_data(&desc->dx, buffers->dx),
        .dresidual = kiln_reference_norm_data(&desc->dresidual, buffers->dresidual),
        .parameter_numbers = number_parameters(&shape),
        .affine = {kiln_reference_norm_parameter(&shape, &desc->scale, buffers->scale),
                   kiln_reference_norm_parameter(&shape, &desc->bias, buffers->bias),
                   kiln_reference_norm_data(&desc->residual, buffers->residual)},
        .shares = (int64_t)fmax(shares, 1),
    };
    own.parameter_sums = calloc((size_t)(own.shares * shape.parameters) + 1, sizeof(sum_pair));
    if (own.parameter_sums == NULL) {
        return KILN_OUT_OF_MEMORY;
    }
    kiln_reference_parallel(own.shares, run_share, &own);
    write_parameters(&own);
    free(own.parameter_sums);
    return own.status;
}
