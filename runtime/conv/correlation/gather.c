#include "conv/correlation/gather.h"

static int64_t outputs_of(const kiln_correlation_axis *axis) {
    return kiln_ceil_div(axis->target, axis->phases);
}

/* Of the phase that has the most. */
static int64_t taps_of(const kiln_correlation_axis *axis) {
    return kiln_ceil_div(axis->window, kiln_abs(axis->tap_step));
}

static int64_t sample_pixels(const kiln_correlation_shape *shape) {
    int64_t pixels = 1;
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        pixels *= outputs_of(&shape->axes[axis]);
    }
    return pixels;
}

int64_t kiln_gather_pixels(const kiln_correlation_shape *shape) {
    return shape->batch * sample_pixels(shape);
}

int64_t kiln_gather_source_vector(const kiln_correlation_problem *problem, bool is_depth_fast) {
    const kiln_correlation_shape *shape = &problem->shape;
    const int64_t lengths[] = {shape->axes[0].source, shape->axes[1].source, shape->axes[2].source};
    return is_depth_fast
               ? kiln_channel_vector(&shape->source, lengths, shape->batch, shape->channels)
               : kiln_pixel_vector(&shape->source, lengths, shape->batch,
                                   shape->groups * shape->channels);
}

int64_t kiln_gather_weights_vector(const kiln_correlation_problem *problem, bool is_depth_fast) {
    const kiln_correlation_shape *shape = &problem->shape;
    const int64_t lengths[] = {shape->axes[0].window, shape->axes[1].window, shape->axes[2].window};
    kiln_conv_strides strides = shape->weights;
    if (!is_depth_fast) {
        strides.outer = shape->weights.channel;
        strides.channel = shape->weights.outer;
    }
    const int64_t fast = is_depth_fast ? shape->channels : shape->filters;
    const int64_t slow = is_depth_fast ? shape->filters : shape->channels;
    return kiln_channel_vector(&strides, lengths, shape->groups * slow, fast);
}

/* A thread addresses a tile's pixels and its filters in 32 bits. */
bool kiln_gather_fits(const kiln_request *request, const kiln_matrix_tuning *tuning) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    const int64_t pixels = sample_pixels(shape);
    const int64_t more_samples =
        kiln_min(shape->batch - 1, kiln_ceil_div(tuning->image.places - 1, pixels));
    double span = (double)more_samples * (double)shape->source.outer;
    int64_t longest = kiln_max(shape->batch * pixels, shape->groups * shape->filters);
    int64_t phases = 0;
    longest = kiln_max(longest, shape->taps * shape->channels);
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_correlation_axis *axis = &shape->axes[index];
        const kiln_conv_axis *layer = &problem->layer_axes[index];
        span +=
            (double)((outputs_of(axis) - 1) * axis->stride) * (double)shape->source.space[index];
        longest = kiln_max(longest, layer->input + layer->pad + layer->output * layer->stride +
                                        layer->window * layer->dilation);
        phases += axis->phases;
    }
    span = fmax(span, (double)shape->filters * (double)shape->weights.outer);
    if (longest > KILN_MATRIX_MOST_COUNT) {
        return kiln_refuse(request,
                           "it counts to 2^30, and the pixels, a sum or an axis have more");
    }
    if (span * problem->element_bytes > UINT32_MAX - 16) {
        return kiln_refuse(request, "a tile's samples or a group's filters span over 2^32 bytes");
    }
    return phases <= KILN_CORRELATION_GEMM_PHASES ||
           kiln_refuse(request, "the strides add up to more than %d", KILN_CORRELATION_GEMM_PHASES);
}

/* Lists the axis's phases, from `first_phase` on. */
static void describe_axis(const kiln_correlation_problem *problem, int index, int32_t first_phase,
                          kiln_correlation_gemm_args *args) {
    const kiln_correlation_shape *shape = &problem->shape;
    const kiln_correlation_axis *axis = &shape->axes[index];
    const int64_t last_start = (outputs_of(axis) - 1) * axis->stride;
    bool is_padded = false;
    for (int32_t number = 0; number < axis->phases; number++) {
        const kiln_correlation_phase phase = kiln_correlation_find_phase(problem, index, number);
        const int64_t last = last_start - phase.pad + (phase.taps - 1) * axis->dilation;
        is_padded |= phase.taps > 0 && (phase.pad > 0 || last >= axis->source);
        args->phases[first_phase + number] = (kiln_correlation_gemm_phase){
            .taps.value = (uint32_t)kiln_max(phase.taps, 1),
            .has_taps = phase.taps > 0,
            .first_tap = (int32_t)phase.first_tap,
            .pad = (int32_t)phase.pad,
        };
    }
    args->axes[index] = (kiln_correlation_gemm_axis){
        .phases.value = (uint32_t)axis->phases,
        .outputs.value = (uint32_t)outputs_of(axis),
        .first_phase = first_phase,
        .target = (int32_t)axis->target,
        .tap_step = (int32_t)axis->tap_step,
        .weights_stride = shape->weights.space[index] * problem->element_bytes,
        .target_stride = shape->target.space[index],
    };
    args->windows[index] = (kiln_window_axis){
        .dilation.value = (uint32_t)axis->dilation,
        .length = (int32_t)axis->source,
        .stride = (int32_t)axis->stride,
        .taps = (int32_t)taps_of(axis),
        .low_unit = is_padded,
        .stride_bytes = shape->source.space[index] * problem->element_bytes,
    };
}

/* The tile's columns are what the source has fast: the channels or the pixels. */
bool kiln_gather_has_runs(const kiln_correlation_problem *problem, bool is_depth_fast) {
    const kiln_correlation_shape *shape = &problem->shape;
    const int64_t lengths[] = {shape->axes[0].target, shape->axes[1].target, shape->axes[2].target};
    if (is_depth_fast) {
        return kiln_channel_vector(&shape->target, lengths, shape->batch, shape->filters) >=
               KILN_MATRIX_RUN;
    }
    return problem->phases == 1 &&
           kiln_pixel_vector(&shape->target, lengths, shape->batch,
                             shape->groups * shape->filters) >= KILN_MATRIX_RUN;
}

/* The divisors hold only their values until the launch, since most schedules are never launched. */
bool kiln_gather_describe(const kiln_request *request, const kiln_matrix_tuning *tuning,
                          kiln_correlation_gemm_args *args) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    const int64_t bytes = problem->element_bytes;
    *args = (kiln_correlation_gemm_args){
        .output = {.dtype = problem->target_dtype,
                   .accumulates = problem->accumulates,
                   .has_runs = kiln_gather_has_runs(problem, tuning->image.is_depth_fast)},
        .source_sample_stride = shape->source.outer * bytes,
        .source_group_stride = shape->channels * shape->source.channel * bytes,
        .source_channel_stride = shape->source.channel * bytes,
        .weights_group_stride = shape->weights_group_stride * bytes,
        .weights_channel_stride = shape->weights.channel * bytes,
        .weights_filter_stride = (uint32_t)(shape->weights.outer * bytes),
        .target_sample_stride = shape->target.outer,
        .target_filter_stride = shape->target.channel,
        .channels = (int32_t)shape->channels,
        .inner_channels.value = (uint32_t)shape->channels,
        .filter_tiles.value = (uint32_t)kiln_ceil_div(shape->filters, tuning->plain.places),
        .groups.value = (uint32_t)shape->groups,
        .sample_pixels.value = (uint32_t)sample_pixels(shape),
        .tile_depth.value = (uint32_t)tuning->tile_depth,
        .filters = (int32_t)shape->filters,
        .pixels = (int32_t)kiln_gather_pixels(shape),
        .tile_filters = tuning->plain.places,
        .tile_pixels = tuning->image.places,
    };
    int32_t phases = 0;
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        describe_axis(problem, axis, phases, args);
        phases += (int32_t)shape->axes[axis].phases;
    }
    return kiln_matrix_place_fields(request, args->windows, &args->guards);
}

void kiln_gather_bind(kiln_correlation_gemm_args *args, const kiln_call *call) {
    args->source = call->buffers[KILN_CORRELATION_SOURCE];
    args->weights = call->buffers[KILN_CORRELATION_WEIGHTS];
    kiln_matrix_bind_output(&args->output, call->buffers[KILN_CORRELATION_TARGET]);
    kiln_finish_divisor(&args->inner_channels);
    kiln_finish_divisor(&args->filter_tiles);
    kiln_finish_divisor(&args->groups);
    kiln_finish_divisor(&args->sample_pixels);
    kiln_finish_divisor(&args->tile_depth);
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        kiln_correlation_gemm_axis *axis = &args->axes[index];
        kiln_finish_divisor(&axis->phases);
        kiln_finish_divisor(&axis->outputs);
        kiln_finish_divisor(&args->windows[index].dilation);
        for (uint32_t phase = 0; phase < axis->phases.value; phase++) {
            kiln_finish_divisor(&args->phases[(uint32_t)axis->first_phase + phase].taps);
        }
    }
}
