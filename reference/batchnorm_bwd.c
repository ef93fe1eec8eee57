/* Batchnorm's backward pass by its definition, in separate passes: statistics, sums, gradient. */
#include "batchnorm_channels.h"

static kiln_reference_value gradient(const batchnorm_pass *pass, const batchnorm_channel *own,
                                     double d, kiln_reference_value dy) {
    const double xh = d * own->inv_std;
    const double gain = own->scale * own->inv_std * own->shrink;
    const double sums_part = (own->dbias.value + xh * own->dscale.value) / pass->values;

    /* A kernel that computes the mean may center x up to two deviations away from it. */
    const double xh_size = fabs(xh) + own->deviation * own->inv_std;
    const double size = fabs(dy.value) +
                        (fabs(own->dbias.value) + xh_size * fabs(own->dscale.value)) / pass->values;
    const double inherited =
        dy.bound + (own->dbias.bound + xh_size * own->dscale.bound) / pass->values;
    const double relative =
        8 * kiln_reference_roundoff(pass->x_tensor->dtype) + 2 * own->inv_std_error;

    /* Behind a deviation near the type's largest number, the gain is subnormal. */
    const double least = pass->x_tensor->dtype == KILN_F64 ? 0x1p-1074 : 0x1p-149;
    return (kiln_reference_value){gain * (dy.value - sums_part),
                                  fabs(gain) * (inherited + relative * size) + least * size};
}

static void finish_channel(const batchnorm_pass *pass, batchnorm_channel *own,
                           const batchnorm_sums *sum, bool is_saved) {
    const kiln_dtype dtype = pass->x_tensor->dtype;
    const double dy_d = batchnorm_value_of(sum->dy_d);
    const double dy_d_size = sum->dy_d_size + 2 * own->deviation * sum->dy_size;
    own->dbias.value = batchnorm_value_of(sum->dy);
    own->dbias.bound =
        kiln_reference_sum_bound(dtype, pass->values, own->dbias.value, sum->dy_size);
    own->dscale.value = dy_d * own->inv_std;
    own->dscale.bound =
        kiln_reference_sum_bound(dtype, pass->values, dy_d, dy_d_size) * fabs(own->inv_std) +
        fabs(own->dscale.value) * own->inv_std_error;

    int exponent = 0;
    if (sum->fractions == 0 && kiln_reference_sum_is_exact(dtype, sum->dy_size + sum->dy_d_size)) {
        own->dbias.bound = 0;
        if (is_saved && frexp(own->inv_std, &exponent) == 0.5) {
            own->dscale.bound = 0;
        }
    }
    own->dbias.bound += sum->dy_doubt;
    own->dscale.bound += sum->dy_d_doubt * fabs(own->inv_std);
    if (pass->values == 0) {
        own->dscale = (kiln_reference_value){0, 0};
    }
}

static void load_parameters(batchnorm_pass *pass, const kiln_batchnorm_bwd_desc *desc,
                            const kiln_batchnorm_bwd_buffers *buffers) {
    for (int64_t number = 0; number < pass->channel_count; number++) {
        batchnorm_channel *own = &pass->channels[number];
        own->scale = kiln_reference_batchnorm_load(pass, &desc->scale, buffers->scale, number);
        if (pass->activation != NULL) {
            own->bias = kiln_reference_batchnorm_load(pass, &desc->bias, buffers->bias, number);
        }
        if (desc->stats == KILN_STATS_SAVED) {
            kiln_reference_batchnorm_adopt(
                own, kiln_reference_batchnorm_load(pass, &desc->mean, buffers->mean, number),
                kiln_reference_batchnorm_load(pass, &desc->inv_std, buffers->inv_std, number));
        }
    }
}

kiln_status kiln_reference_batchnorm_bwd(const kiln_batchnorm_bwd_desc *desc,
                                         const kiln_batchnorm_bwd_buffers *buffers) {
    batchnorm_pass pass = {
        .x_tensor = &desc->x,
        .dy_tensor = &desc->dy,
        .result_tensor = &desc->dx,
        .residual_tensor = &desc->residual,
        .dresidual_tensor = &desc->dresidual,
        .x = buffers->x,
        .residual = buffers->residual,
        .dy = buffers->dy,
        .results = buffers->dx,
        .dresidual = buffers->dresidual,
        .gradient = gradient,
        .reduce_axes = desc->reduce_axes,
        .epsilon = desc->epsilon,
    };
    if (!kiln_reference_batchnorm_open(&pass, desc->activation, desc->function)) {
        return kiln_reference_batchnorm_close(&pass);
    }
    load_parameters(&pass, desc, buffers);
    if (desc->stats == KILN_STATS_RECOMPUTE) {
        kiln_reference_batchnorm_moments(&pass);
    }
    kiln_reference_batchnorm_sum(&pass);
    kiln_reference_value *dscale = buffers->dscale;
    kiln_reference_value *dbias = buffers->dbias;
    for (int64_t number = 0; number < pass.channel_count; number++) {
        batchnorm_channel *own = &pass.channels[number];
        finish_channel(&pass, own, &pass.sums[number], desc->stats == KILN_STATS_SAVED);
        dscale[kiln_reference_batchnorm_offset(&pass, &desc->dscale, number)] = own->dscale;
        dbias[kiln_reference_batchnorm_offset(&pass, &desc->dbias, number)] = own->dbias;
    }
    kiln_reference_batchnorm_write(&pass);
    return kiln_reference_batchnorm_close(&pass);
}

kiln_status kiln_reference_batchnorm_statistics(const kiln_batchnorm_bwd_desc *desc, const void *x,
                                                void *mean, void *inv_std) {
    batchnorm_pass pass = {
        .x_tensor = &desc->x, .x = x, .reduce_axes = desc->reduce_axes, .epsilon = desc->epsilon};
    if (!kiln_reference_batchnorm_open(&pass, desc->activation, desc->function)) {
        return kiln_reference_batchnorm_close(&pass);
    }
    kiln_reference_batchnorm_moments(&pass);
    for (int64_t number = 0; number < pass.channel_count; number++) {
        const batchnorm_channel *own = &pass.channels[number];
        if (mean != NULL) {
            kiln_reference_store(mean, desc->mean.dtype,
                                 kiln_reference_batchnorm_offset(&pass, &desc->mean, number),
                                 (own->base + own->offset) / own->shrink);
        }
        if (inv_std != NULL) {
            kiln_reference_store(inv_std, desc->inv_std.dtype,
                                 kiln_reference_batchnorm_offset(&pass, &desc->inv_std, number),
                                 own->inv_std * own->shrink);
        }
    }
    return kiln_reference_batchnorm_close(&pass);
}
