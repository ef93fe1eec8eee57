/* The reference against the definition: its gradients are finite differences of a forward pass. */
#include "bench/generate.h"
#include "tests/support/check.h"

#include <kiln/reference/batchnorm.h>

enum { SAMPLES = 5, CHANNELS = 2 };

static const double EPSILON = 0.01;
static double x[SAMPLES][CHANNELS], dy[SAMPLES][CHANNELS], scale[CHANNELS], bias[CHANNELS];
static double least_y;

/* The sum of y * dy, whose derivatives the backward pass gives. */
static double loss(void) {
    double total = 0;
    for (int channel = 0; channel < CHANNELS; channel++) {
        double mean = 0;
        double variance = 0;
        for (int sample = 0; sample < SAMPLES; sample++) {
            mean += x[sample][channel] / SAMPLES;
        }
        for (int sample = 0; sample < SAMPLES; sample++) {
            variance += pow(x[sample][channel] - mean, 2) / SAMPLES;
        }
        for (int sample = 0; sample < SAMPLES; sample++) {
            const double normalised = (x[sample][channel] - mean) / sqrt(variance + EPSILON);
            total +=
                fmax(normalised * scale[channel] + bias[channel], least_y) * dy[sample][channel];
        }
    }
    return total;
}

static void check_derivative(double *variable, kiln_reference_value gradient) {
    const double step = 1e-5;
    const double start = *variable;
    *variable = start + step;
    const double above = loss();
    *variable = start - step;
    const double slope = (above - loss()) / (2 * step);
    *variable = start;
    CHECK_THAT(fabs(slope - gradient.value) < 1e-7, "slope %g, gradient %g", slope, gradient.value);
    CHECK(gradient.bound < 1e-12);
}

int main(void) {
    const int64_t shape[] = {SAMPLES, CHANNELS};
    kiln_batchnorm_bwd_desc desc = {.size = sizeof desc, .epsilon = EPSILON};
    CHECK_OK(kiln_tensor_packed(&desc.x, KILN_F64, 2, shape, KILN_CHANNELS_FIRST));
    CHECK_OK(kiln_tensor_packed(&desc.scale, KILN_F64, 1, &shape[1], KILN_CHANNELS_FIRST));
    desc.dy = desc.dx = desc.x;
    desc.bias = desc.mean = desc.inv_std = desc.dscale = desc.dbias = desc.scale;
    bench_generate(x, KILN_F64, bench_element_count(&desc.x), BENCH_NORMAL, 1);
    bench_generate(dy, KILN_F64, bench_element_count(&desc.x), BENCH_NORMAL, 2);
    bench_generate(scale, KILN_F64, CHANNELS, BENCH_NORMAL, 3);
    bias[1] = 0.1;

    double mean[CHANNELS];
    double inv_std[CHANNELS];
    kiln_reference_value dx[SAMPLES][CHANNELS];
    kiln_reference_value dscale[CHANNELS];
    kiln_reference_value dbias[CHANNELS];
    const kiln_batchnorm_bwd_buffers buffers = {
        .size = sizeof buffers,
        .x = x,
        .dy = dy,
        .scale = scale,
        .mean = mean,
        .inv_std = inv_std,
        .dx = dx,
        .dscale = dscale,
        .dbias = dbias,
        .bias = bias,
    };
    CHECK_OK(kiln_reference_batchnorm_statistics(&desc, x, mean, inv_std));
    for (int variant = 0; variant < 4; variant++) {
        desc.stats = variant % 2 == 0 ? KILN_STATS_SAVED : KILN_STATS_RECOMPUTE;
        desc.activation = variant < 2 ? KILN_BATCHNORM_IDENTITY : KILN_BATCHNORM_RELU;
        least_y = variant < 2 ? -INFINITY : 0;
        CHECK_OK(kiln_reference_batchnorm_bwd(&desc, &buffers));
        for (int channel = 0; channel < CHANNELS; channel++) {
            check_derivative(&scale[channel], dscale[channel]);
            check_derivative(&bias[channel], dbias[channel]);
            for (int sample = 0; sample < SAMPLES; sample++) {
                check_derivative(&x[sample][channel], dx[sample][channel]);
            }
        }
    }
    return test_status();
}
