/* Batchnorm's forward pass by its definition, for training and for inference. */
#include "batchnorm_channels.h"

/* An element of an optional output, or else `spare`. */
static kiln_reference_value *place(const batchnorm_pass *pass, const kiln_tensor *tensor,
                                   void *data, int64_t number, kiln_reference_value *spare) {
    if (tensor->dtype == KILN_NO_DTYPE) {
        return spare;
    }
    return (kiln_reference_value *)data + kiln_reference_batchnorm_offset(pass, tensor, number);
}

static kiln_reference_value times(kiln_reference_value number, double factor) {
    return (kiln_reference_value){number.value * factor, number.bound * factor};
}

/* `added` has the momentum in it. */
static void update_running(const kiln_batchnorm_fwd_desc *desc, kiln_reference_value *running,
                           kiln_reference_value added) {
    const double kept = desc->momentum < 1 ? (1 - desc->momentum) * running->value : 0;
    const double roundoff = kiln_reference_roundoff(desc->x.dtype);
    running->value = kept + added.value;
    running->bound = added.bound + 4 * roundoff * (fabs(kept) + fabs(added.value));
}

static void write_statistics(const batchnorm_pass *pass, const kiln_batchnorm_fwd_desc *desc,
                             const kiln_batchnorm_fwd_buffers *buffers, int64_t number) {
    const batchnorm_channel *own = &pass->channels[number];
    const double correction = pass->values / fmax(pass->values - 1, 1);
    const double grow = 1 / own->shrink;
    const kiln_reference_value inv_std = {own->inv_std, own->inv_std * own->inv_std_error};
    kiln_reference_value mean = {own->base + own->offset, own->mean_error};
    kiln_reference_value spare = {0, 0};
    if (own->deviation > 0) {
        mean.bound += kiln_reference_roundoff(desc->x.dtype) * fabs(mean.value);
    }
    mean = times(mean, grow);
    *place(pass, &desc->mean, buffers->mean, number, &spare) = mean;
    *place(pass, &desc->inv_std, buffers->inv_std, number, &spare) = times(inv_std, own->shrink);
    if (pass->values > 0 && desc->momentum > 0) {
        update_running(desc,
                       place(pass, &desc->running_mean, buffers->running_mean, number, &spare),
                       times(mean, desc->momentum));
        update_running(desc, place(pass, &desc->running_var, buffers->running_var, number, &spare),
                       times(times(own->variance, correction * desc->momentum * grow), grow));
    }
}

kiln_status kiln_reference_batchnorm_fwd(const kiln_batchnorm_fwd_desc *desc,
                                         const kiln_batchnorm_fwd_buffers *buffers) {
    batchnorm_pass pass = {
        .x_tensor = &desc->x,
        .result_tensor = &desc->y,
        .residual_tensor = &desc->residual,
        .x = buffers->x,
        .residual = buffers->residual,
        .results = buffers->y,
        .reduce_axes = desc->reduce_axes,
        .is_across_devices = desc->batch == KILN_BATCHNORM_ACROSS_DEVICES,
        .epsilon = desc->epsilon,
    };
    if (!kiln_reference_batchnorm_open(&pass, desc->activation, desc->function)) {
        return kiln_reference_batchnorm_close(&pass);
    }
    kiln_reference_batchnorm_moments(&pass);
    for (int64_t number = 0; number < pass.channel_count; number++) {
        batchnorm_channel *own = &pass.channels[number];
        own->scale = kiln_reference_batchnorm_load(&pass, &desc->scale, buffers->scale, number);
        own->bias = kiln_reference_batchnorm_load(&pass, &desc->bias, buffers->bias, number);
        write_statistics(&pass, desc, buffers, number);
    }
    kiln_reference_batchnorm_write(&pass);
    return kiln_reference_batchnorm_close(&pass);
}

kiln_status kiln_reference_batchnorm_infer(const kiln_batchnorm_infer_desc *desc,
                                           const kiln_batchnorm_infer_buffers *buffers) {
    batchnorm_pass pass = {
        .x_tensor = &desc->x,
        .result_tensor = &desc->y,
        .residual_tensor = &desc->residual,
        .x = buffers->x,
        .residual = buffers->residual,
        .results = buffers->y,
        .reduce_axes = desc->reduce_axes,
    };
    if (!kiln_reference_batchnorm_open(&pass, desc->activation, desc->function)) {
        return kiln_reference_batchnorm_close(&pass);
    }
    for (int64_t number = 0; number < pass.channel_count; number++) {
        batchnorm_channel *own = &pass.channels[number];
        const double variance =
            kiln_reference_batchnorm_load(&pass, &desc->running_var, buffers->running_var, number);
        const double mean = kiln_reference_batchnorm_load(&pass, &desc->running_mean,
                                                          buffers->running_mean, number);
        kiln_reference_batchnorm_adopt(own, mean, 1 / sqrt(variance + desc->epsilon));
        own->inv_std_error = 4 * kiln_reference_roundoff(desc->x.dtype);
        own->scale = kiln_reference_batchnorm_load(&pass, &desc->scale, buffers->scale, number);
        own->bias = kiln_reference_batchnorm_load(&pass, &desc->bias, buffers->bias, number);
    }
    kiln_reference_batchnorm_write(&pass);
    return kiln_reference_batchnorm_close(&pass);
}
