/* Batchnorm's forward pass by its definition, for training and for inference. */
#include "batchnorm_channels.h"

static kiln_reference_value activated_y(const batchnorm_pass *pass, const batchnorm_channel *own,
                                        double d, double dy) {
    (void)dy;
    const kiln_reference_value y = kiln_reference_batchnorm_y(pass, own, d);
    if (pass->has_relu && y.value < 0) {
        return (kiln_reference_value){0, y.value + y.bound > 0 ? y.bound : 0};
    }
    return y;
}

/* An element of an optional output, or else `spare`. */
static kiln_reference_value *place(const batchnorm_pass *pass, const kiln_tensor *tensor,
                                   void *data, int64_t number, kiln_reference_value *spare) {
    if (tensor->dtype == KILN_NO_DTYPE) {
        return spare;
    }
    return (kiln_reference_value *)data + kiln_reference_batchnorm_offset(pass, tensor, number);
}

static void update_running(const kiln_batchnorm_fwd_desc *desc, kiln_reference_value *running,
                           kiln_reference_value batch) {
    const double kept = desc->momentum < 1 ? (1 - desc->momentum) * running->value : 0;
    const double added = desc->momentum * batch.value;
    running->value = kept + added;
    running->bound = desc->momentum * batch.bound +
                     4 * kiln_reference_roundoff(desc->x.dtype) * (fabs(kept) + fabs(added));
}

static void write_statistics(const batchnorm_pass *pass, const kiln_batchnorm_fwd_desc *desc,
                             const kiln_batchnorm_fwd_buffers *buffers, int64_t number) {
    const batchnorm_channel *own = &pass->channels[number];
    const double correction = pass->values / fmax(pass->values - 1, 1);
    const kiln_reference_value unbiased = {own->variance.value * correction,
                                           own->variance.bound * correction};
    kiln_reference_value mean = {own->base + own->offset, own->mean_error};
    kiln_reference_value spare = {0, 0};
    if (own->deviation > 0) {
        mean.bound += kiln_reference_roundoff(desc->x.dtype) * fabs(mean.value);
    }
    *place(pass, &desc->mean, buffers->mean, number, &spare) = mean;
    *place(pass, &desc->inv_std, buffers->inv_std, number, &spare) =
        (kiln_reference_value){own->inv_std, own->inv_std * own->inv_std_error};
    if (pass->values > 0 && desc->momentum > 0) {
        update_running(
            desc, place(pass, &desc->running_mean, buffers->running_mean, number, &spare), mean);
        update_running(desc, place(pass, &desc->running_var, buffers->running_var, number, &spare),
                       unbiased);
    }
}

kiln_status kiln_reference_batchnorm_fwd(const kiln_batchnorm_fwd_desc *desc,
                                         const kiln_batchnorm_fwd_buffers *buffers) {
    batchnorm_pass pass = {
        .x_tensor = &desc->x,
        .result_tensor = &desc->y,
        .x = buffers->x,
        .results = buffers->y,
        .reduce_axes = desc->reduce_axes,
        .has_relu = desc->activation == KILN_BATCHNORM_RELU,
        .is_across_devices = desc->batch == KILN_BATCHNORM_ACROSS_DEVICES,
        .epsilon = desc->epsilon,
    };
    if (!kiln_reference_batchnorm_open(&pass)) {
        return kiln_reference_batchnorm_close(&pass, false);
    }
    kiln_reference_batchnorm_moments(&pass);
    for (int64_t number = 0; number < pass.channel_count; number++) {
        batchnorm_channel *own = &pass.channels[number];
        own->scale = kiln_reference_batchnorm_load(&pass, &desc->scale, buffers->scale, number);
        own->bias = kiln_reference_batchnorm_load(&pass, &desc->bias, buffers->bias, number);
        write_statistics(&pass, desc, buffers, number);
    }
    kiln_reference_batchnorm_write(&pass, activated_y);
    return kiln_reference_batchnorm_close(&pass, true);
}

kiln_status kiln_reference_batchnorm_infer(const kiln_batchnorm_infer_desc *desc,
                                           const kiln_batchnorm_infer_buffers *buffers) {
    batchnorm_pass pass = {
        .x_tensor = &desc->x,
        .result_tensor = &desc->y,
        .x = buffers->x,
        .results = buffers->y,
        .reduce_axes = desc->reduce_axes,
        .has_relu = desc->activation == KILN_BATCHNORM_RELU,
    };
    if (!kiln_reference_batchnorm_open(&pass)) {
        return kiln_reference_batchnorm_close(&pass, false);
    }
    for (int64_t number = 0; number < pass.channel_count; number++) {
        batchnorm_channel *own = &pass.channels[number];
        const double variance =
            kiln_reference_batchnorm_load(&pass, &desc->running_var, buffers->running_var, number);
        own->base = kiln_reference_batchnorm_load(&pass, &desc->running_mean, buffers->running_mean,
                                                  number);
        own->inv_std = 1 / sqrt(variance + desc->epsilon);
        own->inv_std_error = 4 * kiln_reference_roundoff(desc->x.dtype);
        own->scale = kiln_reference_batchnorm_load(&pass, &desc->scale, buffers->scale, number);
        own->bias = kiln_reference_batchnorm_load(&pass, &desc->bias, buffers->bias, number);
    }
    kiln_reference_batchnorm_write(&pass, activated_y);
    return kiln_reference_batchnorm_close(&pass, true);
}
