/* What batchnorm's directions share: passes over the elements, and each channel's statistics. */
#ifndef KILN_REFERENCE_BATCHNORM_CHANNELS_H
#define KILN_REFERENCE_BATCHNORM_CHANNELS_H

#include <kiln/reference/batchnorm.h>

/* Keeps what rounding drops, since the reference must be more exact than an f64 kernel. */
typedef struct batchnorm_total {
    double value, dropped;
} batchnorm_total;

/* d is x less the mean as far as it is known. */
typedef struct batchnorm_sums {
    batchnorm_total d, d_d, dy, dy_d;
    double dy_size, dy_d_size;   /* with absolute values */
    double dy_doubt, dy_d_doubt; /* the same, where a ReLU could go either way */
    double fractions;            /* not 0 if some dy or d is no whole number */
} batchnorm_sums;

typedef struct batchnorm_channel {
    /* The mean is base + offset. Kept apart, they lose nothing when the mean is large. */
    double base, offset;
    double inv_std, scale, bias;
    double deviation, mean_error; /* of x, if the statistics were computed */
    kiln_reference_value variance;
    double inv_std_error; /* relative */
    kiln_reference_value dscale, dbias;
} batchnorm_channel;

typedef struct batchnorm_pass batchnorm_pass;

/* An element of y or dx. */
typedef kiln_reference_value batchnorm_formula(const batchnorm_pass *pass,
                                               const batchnorm_channel *own, double d, double dy);

struct batchnorm_pass {
    /* The caller fills these in. dy may be absent. */
    const kiln_tensor *x_tensor, *dy_tensor, *result_tensor;
    const void *x, *dy;
    kiln_reference_value *results;
    uint32_t reduce_axes;
    bool has_relu, is_across_devices;
    double epsilon;

    int rank;
    int64_t lengths[KILN_MAX_RANK];    /* fastest in x first */
    int64_t strides[KILN_MAX_RANK][4]; /* in x, dy, the results and the channels */
    int64_t elements, channel_count, parts;
    double values; /* in a channel */
    batchnorm_channel *channels;
    batchnorm_sums *sums;       /* [part][channel]; part 0 ends with the whole */
    batchnorm_formula *formula; /* NULL while summing */
};

bool kiln_reference_batchnorm_open(batchnorm_pass *pass);
kiln_status kiln_reference_batchnorm_close(batchnorm_pass *pass, bool succeeded);

/* Channels are numbered row-major over the kept axes. */
int64_t kiln_reference_batchnorm_offset(const batchnorm_pass *pass, const kiln_tensor *tensor,
                                        int64_t number);
double kiln_reference_batchnorm_load(const batchnorm_pass *pass, const kiln_tensor *tensor,
                                     const void *data, int64_t number);

/* Sets each channel's mean, variance and inv_std, with their errors, from x. */
void kiln_reference_batchnorm_moments(batchnorm_pass *pass);

void kiln_reference_batchnorm_sum(batchnorm_pass *pass);
void kiln_reference_batchnorm_write(batchnorm_pass *pass, batchnorm_formula *formula);

/* y before the activation. */
kiln_reference_value kiln_reference_batchnorm_y(const batchnorm_pass *pass,
                                                const batchnorm_channel *own, double d);

/* dy behind the activation. Its bound is all of dy where y is too near 0 to tell. */
kiln_reference_value kiln_reference_batchnorm_dy(const batchnorm_pass *pass,
                                                 const batchnorm_channel *own, double d, double dy);

static inline double batchnorm_value_of(batchnorm_total sum) {
    return isfinite(sum.value) ? sum.value + sum.dropped : sum.value;
}

#endif
