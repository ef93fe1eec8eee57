#include "conv/correlation/problem.h"

#include "conv/correlation/zones.h"
#include "core/arithmetic.h"

/* A longer window counts as meeting no padding. */
enum { MOST_COUNTED_TAPS = 16 };

static kiln_correlation_axis forward_axis(const kiln_conv_axis *axis) {
    return (kiln_correlation_axis){
        .source = axis->input,
        .target = axis->output,
        .window = axis->window,
        .phases = 1,
        .stride = axis->stride,
        .dilation = axis->dilation,
        .tap_step = 1,
    };
}

/* A phase takes its taps from last to first, so that the sources that they meet rise. */
static kiln_correlation_axis transposed_axis(const kiln_conv_axis *axis) {
    const int64_t common = kiln_gcd(axis->stride, axis->dilation);
    return (kiln_correlation_axis){
        .source = axis->output,
        .target = axis->input,
        .window = axis->window,
        .phases = kiln_clamp(axis->input, 1, axis->stride),
        .stride = 1,
        .dilation = axis->dilation / common,
        .tap_step = -axis->stride / common,
    };
}

static kiln_correlation_phase find_interleaved_phase(const kiln_correlation_problem *problem,
                                                     int axis, int64_t index) {
    const kiln_conv_axis *layer = &problem->layer_axes[axis];
    if (!problem->is_transposed) {
        return (kiln_correlation_phase){layer->output, layer->window, 0, layer->pad};
    }
    const int64_t period = -problem->shape.axes[axis].tap_step;
    kiln_correlation_phase phase = {.outputs = kiln_ceil_div(layer->input - index, layer->stride)};
    for (int64_t tap = layer->window - 1; tap >= 0 && tap >= layer->window - period; tap--) {
        const int64_t reach = tap * layer->dilation - layer->pad - index;
        if (reach % layer->stride == 0) {
            phase.taps = tap / period + 1;
            phase.first_tap = tap;
            phase.pad = reach / layer->stride;
            break;
        }
    }
    return phase;
}

kiln_correlation_phase kiln_correlation_find_phase(const kiln_correlation_problem *problem,
                                                   int axis, int64_t index) {
    const int64_t zone = problem->zones.lengths[axis];
    if (zone == 0) {
        return find_interleaved_phase(problem, axis, index);
    }
    return kiln_correlation_clip_phase(
        &problem->shape.axes[axis], find_interleaved_phase(problem, axis, 0), index * zone, zone);
}

static kiln_correlation_shape orient(const kiln_conv_shape *layer, bool is_transposed) {
    kiln_correlation_shape shape = {
        .batch = layer->batch,
        .groups = layer->groups,
        .channels = is_transposed ? layer->filters : layer->channels,
        .filters = is_transposed ? layer->channels : layer->filters,
        .taps = layer->taps,
        .pixels = layer->batch,
        .source = is_transposed ? layer->dy : layer->x,
        .target = is_transposed ? layer->x : layer->dy,
        .weights = layer->dw,
        .weights_group_stride = layer->filters * layer->dw.outer,
    };
    if (is_transposed) {
        shape.weights.outer = layer->dw.channel;
        shape.weights.channel = layer->dw.outer;
    }
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        const kiln_conv_axis *own = &layer->axes[axis];
        shape.axes[axis] = is_transposed ? transposed_axis(own) : forward_axis(own);
        shape.pixels *= shape.axes[axis].target;
    }
    return shape;
}

/* Of a phase's outputs times its taps, about those that meet padding. */
static double count_outside(const kiln_correlation_axis *axis, kiln_correlation_phase phase) {
    double outside = 0;
    for (int64_t tap = 0; tap < phase.taps && phase.taps <= MOST_COUNTED_TAPS; tap++) {
        const double first = (double)tap * (double)axis->dilation - (double)phase.pad;
        const double last = first + (double)(phase.outputs - 1) * (double)axis->stride;
        const double overhang = fmax(-first, 0) + fmax(last - (double)(axis->source - 1), 0);
        outside += fmin(overhang / (double)axis->stride, (double)phase.outputs);
    }
    return outside;
}

kiln_correlation_reach kiln_correlation_find_reach(const kiln_correlation_problem *problem,
                                                   int index) {
    const kiln_correlation_axis *axis = &problem->shape.axes[index];
    kiln_correlation_reach reach = {0};
    int64_t last = 0;
    double outside = 0;
    for (int64_t number = 0; number < axis->phases; number++) {
        const kiln_correlation_phase phase = kiln_correlation_find_phase(problem, index, number);
        reach.outputs = kiln_max(reach.outputs, phase.outputs);
        if (phase.taps > 0) {
            const int64_t end = (phase.taps - 1) * axis->dilation - phase.pad;
            const bool is_first = reach.busy_phases++ == 0;
            reach.origin = is_first ? -phase.pad : kiln_min(reach.origin, -phase.pad);
            last = is_first ? end : kiln_max(last, end);
            reach.most_taps = kiln_max(reach.most_taps, phase.taps);
            reach.all_taps += phase.taps;
            outside += count_outside(axis, phase);
        }
    }
    reach.last_offset = last - reach.origin;
    reach.inside = 1 - outside / fmax((double)reach.outputs * (double)reach.all_taps, 1);
    return reach;
}

static void find_window_facts(kiln_correlation_problem *problem) {
    problem->is_pointwise = true;
    problem->spatial_rank = 1;
    problem->phases = 1;
    for (int index = KILN_CONV_WIDTH; index >= 0; index--) {
        const kiln_conv_axis *axis = &problem->layer_axes[index];
        const bool is_plain =
            axis->window == 1 && axis->stride == 1 && axis->pad == 0 && axis->output == axis->input;
        if (!is_plain || axis->input != 1) {
            problem->spatial_rank = KILN_CONV_AXES - index;
        }
        if (!problem->is_transposed || axis->stride <= KILN_CORRELATION_MOST_PHASES) {
            problem->reaches[index] = kiln_correlation_find_reach(problem, index);
        }
        problem->is_pointwise &= is_plain;
        problem->phases *= problem->shape.axes[index].phases;
    }
}

static void count_work(kiln_correlation_problem *problem, const kiln_conv_shape *layer) {
    const kiln_correlation_shape *shape = &problem->shape;
    const double filters = (double)(layer->groups * layer->filters);
    const double weights = filters * (double)layer->channels * (double)layer->taps;
    const double sources = problem->is_transposed ? (double)layer->positions * filters
                                                  : kiln_conv_touched_inputs(layer);
    problem->flops = 2 * weights * (double)layer->positions;
    problem->source_bytes = sources * problem->element_bytes;
    problem->weights_bytes = weights * problem->element_bytes;
    problem->target_bytes = (double)shape->pixels * (double)(shape->groups * shape->filters) *
                            (double)kiln_dtype_size(problem->target_dtype);
    problem->is_empty = sources == 0 || weights == 0 || problem->target_bytes == 0;
}

kiln_status kiln_correlation_describe(kiln_correlation_problem *problem,
                                      const kiln_conv_layer *layer) {
    problem->layer = *layer;
    KILN_TRY(kiln_conv_check_layer(&problem->layer, &problem->common));
    kiln_conv_shape shape;
    kiln_conv_layout layouts[KILN_LAYER_OPERANDS];
    kiln_conv_shape_layer(&problem->layer, &shape, layouts);
    const kiln_layer_part *parts = layer->direction->parts;
    problem->is_transposed = parts[KILN_CORRELATION_TARGET] == KILN_LAYER_X;
    problem->shape = orient(&shape, problem->is_transposed);
    for (int axis = 0; axis < KILN_CONV_AXES; axis++) {
        problem->layer_axes[axis] = shape.axes[axis];
    }
    problem->dtype = problem->common.types[0];
    problem->target_dtype = problem->common.operands[KILN_CORRELATION_TARGET].tensor.dtype;
    problem->element_bytes = (int32_t)kiln_dtype_size(problem->dtype);
    problem->accumulates = layer->accumulate != 0;
    problem->allows_tf32 = problem->layer.math == KILN_MATH_TF32;
    problem->source = layouts[parts[KILN_CORRELATION_SOURCE]];
    problem->weights = layouts[parts[KILN_CORRELATION_WEIGHTS]];
    problem->target = layouts[parts[KILN_CORRELATION_TARGET]];
    find_window_facts(problem);
    count_work(problem, &shape);
    if (!problem->is_empty) {
        kiln_correlation_list_zonings(problem);
    }
    return KILN_OK;
}
