/* What batchnorm's directions share: passes over the elements, and each channel's statistics. */
#ifndef KILN_REFERENCE_BATCHNORM_CHANNELS_H
#define KILN_REFERENCE_BATCHNORM_CHANNELS_H

#include <kiln/reference/batchnorm.h>
#include <kiln/reference/function.h>

/* Keeps what rounding drops, since the reference must be more exact than an f64 kernel. */
typedef struct batchnorm_total {
    double value, dropped;
} batchnorm_total;

/* d is x less the mean as far as it is known. */
typedef struct batchnorm_sums {
    batchnorm_total d, d_d, dy, dy_d;
    double dy_size, dy_d_size;   /* with absolute values */
    double dy_doubt, dy_d_doubt; /* the same, for the errors of the activation's derivative */
    double fractions;            /* not 0 if some dy or d is no whole number */
} batchnorm_sums;

/* All that has x's unit is that of x * shrink, a power of two that keeps squares finite. */
typedef struct batchnorm_channel {
    double shrink;
    /* The mean is base + offset. Kept apart, they lose nothing when the mean is large. */
    double base, offset;
    double inv_std, scale, bias;
    double deviation, mean_error; /* of x, if the statistics were computed */
    kiln_reference_value variance;
    double inv_std_error; /* relative */
    kiln_reference_value dscale, dbias;
} batchnorm_channel;

typedef struct batchnorm_pass batchnorm_pass;

/* An element of dx, given dy as it is before the activation. */
typedef kiln_reference_value batchnorm_gradient(const batchnorm_pass *pass,
                                                const batchnorm_channel *own, double d,
                                                kiln_reference_value dy);

enum {
    BATCHNORM_X,
    BATCHNORM_DY,
    BATCHNORM_RESIDUAL,
    BATCHNORM_RESULT,
    BATCHNORM_DRESIDUAL,
    BATCHNORM_CHANNEL,
    BATCHNORM_PLACES
};

typedef enum batchnorm_job { BATCHNORM_MOMENTS, BATCHNORM_SUMS, BATCHNORM_RESULTS } batchnorm_job;

struct batchnorm_pass {
    /* The caller fills these in. All but x may be absent. */
    const kiln_tensor *x_tensor, *dy_tensor, *residual_tensor, *result_tensor, *dresidual_tensor;
    const void *x, *dy, *residual;
    kiln_reference_value *results, *dresidual;
    const kiln_function *activation;
    batchnorm_gradient *gradient; /* without it, the results are y */
    uint32_t reduce_axes;
    bool is_across_devices;
    double epsilon;

    int rank;
    int64_t lengths[KILN_MAX_RANK]; /* fastest in x first */
    int64_t strides[KILN_MAX_RANK][BATCHNORM_PLACES];
    int64_t elements, channel_count, parts;
    double values; /* in a channel */
    batchnorm_channel *channels;
    batchnorm_sums *sums; /* [part][channel]; part 0 ends with the whole */
    batchnorm_job job;
    _Atomic kiln_status status;
};

/* Takes the descriptor's activation. Close the pass even if this is false. */
bool kiln_reference_batchnorm_open(batchnorm_pass *pass, kiln_batchnorm_activation activation,
                                   const kiln_function *function);
kiln_status kiln_reference_batchnorm_close(batchnorm_pass *pass);

/* Channels are numbered row-major over the kept axes. */
int64_t kiln_reference_batchnorm_offset(const batchnorm_pass *pass, const kiln_tensor *tensor,
                                        int64_t number);
double kiln_reference_batchnorm_load(const batchnorm_pass *pass, const kiln_tensor *tensor,
                                     const void *data, int64_t number);

/* Sets each channel's mean, variance and inv_std, with their errors, from x. */
void kiln_reference_batchnorm_moments(batchnorm_pass *pass);

/* Sets a channel's statistics to given ones. */
void kiln_reference_batchnorm_adopt(batchnorm_channel *own, double mean, double inv_std);

void kiln_reference_batchnorm_sum(batchnorm_pass *pass);
void kiln_reference_batchnorm_write(batchnorm_pass *pass);

static inline double batchnorm_value_of(batchnorm_total sum) {
    return isfinite(sum.value) ? sum.value + sum.dropped : sum.value;
}

#endif
