/* Pooling by its definition. A few channels go through each window together, so that finding the
 * cells is shared among them. */
#include <kiln/reference/pool.h>

enum { AXES = 3, GROUP = 16 };

/* Axes that x lacks come first, with length 1. */
typedef struct axis {
    int64_t length, outputs, window, stride, dilation, pad_begin, pad_end;
    int64_t x_stride, y_stride, index_stride;
} axis;

typedef struct job {
    const kiln_pool_fwd_desc *desc;
    const kiln_pool_fwd_buffers *buffers;
    axis axes[AXES];
    int64_t groups;
    bool selects;
} job;

typedef struct tally {
    double value, index;
    double magnitude;
    bool has_fraction;
} tally;

/* The windows at one place in up to GROUP channels. */
typedef struct windows {
    int64_t sample, channel, outputs[AXES];
    int channels;
    double real_cells;
    tally tallies[GROUP];
} windows;

static bool beats(const kiln_pool_fwd_desc *desc, double value, double best) {
    if (isnan(value) || isnan(best)) {
        return desc->nan == KILN_POOL_NAN_IGNORE ? !isnan(value) : !isnan(best);
    }
    return desc->mode == KILN_POOL_MIN ? value < best : value > best;
}

static void take_cell(const job *work, windows *at, int64_t offset, double index) {
    const kiln_pool_fwd_desc *desc = work->desc;
    const bool is_absolute = desc->mode == KILN_POOL_ABSMAX || desc->mode == KILN_POOL_NORM1;
    for (int channel = 0; channel < at->channels; channel++) {
        tally *own = &at->tallies[channel];
        double value = kiln_reference_load(work->buffers->x, desc->x.dtype,
                                           offset + channel * desc->x.strides[1]);
        value = is_absolute ? fabs(value) : value;
        if (!work->selects) {
            own->has_fraction |= !(fabs(value) < 0x1p53) || value != (double)(int64_t)value;
            value *= desc->mode == KILN_POOL_NORM2 ? value : 1;
            own->value += value;
            own->magnitude += fabs(value);
        } else if (at->real_cells == 0 || beats(desc, value, own->value)) {
            own->value = value;
            own->index = index;
        }
    }
    at->real_cells++;
}

/* Visits the real cells in row-major order, from axis `level` inwards. */
static void visit(const job *work, windows *at, int level, int64_t offset, double index) {
    const axis *along = &work->axes[level];
    const int64_t start = at->outputs[level] * along->stride - along->pad_begin;
    const int64_t skipped = start < 0 ? (-start - 1) / along->dilation + 1 : 0;
    for (int64_t tap = skipped; tap < along->window; tap++) {
        const int64_t place = start + tap * along->dilation;
        if (place >= along->length) {
            return;
        }
        const double inner = work->desc->index_kind == KILN_POOL_INDEX_PLANE
                                 ? index * (double)along->length + (double)place
                                 : index * (double)along->window + (double)tap;
        if (level + 1 < AXES) {
            visit(work, at, level + 1, offset + place * along->x_stride, inner);
        } else {
            take_cell(work, at, offset + place * along->x_stride, inner);
        }
    }
}

static double divisor_of(const job *work, const windows *at) {
    if (work->desc->divisor == KILN_POOL_EXCLUDE_PAD) {
        return at->real_cells;
    }
    double cells = 1;
    for (int level = 0; level < AXES; level++) {
        const axis *along = &work->axes[level];
        const int64_t room =
            along->pad_begin + along->length + along->pad_end - at->outputs[level] * along->stride;
        const int64_t fitting = (room - 1) / along->dilation + 1;
        cells *= (double)(fitting < along->window ? fitting : along->window);
    }
    return cells;
}

static kiln_reference_value conclude(const job *work, const tally *own, double terms,
                                     double divisor) {
    if (work->selects) {
        return (kiln_reference_value){own->value, 0};
    }
    const kiln_dtype dtype = work->desc->x.dtype;
    const double roundoff = kiln_reference_roundoff(dtype);
    const bool is_exact = !own->has_fraction && kiln_reference_sum_is_exact(dtype, own->magnitude);
    const double bound =
        is_exact ? 0 : kiln_reference_sum_bound(dtype, terms, own->value, own->magnitude);
    if (work->desc->mode == KILN_POOL_NORM2) {
        const double root = sqrt(own->value);
        return (kiln_reference_value){root, root > 0 ? bound / root + 2 * roundoff * root : 0};
    }
    /* A kernel may multiply by the reciprocal. A small whole quotient must survive that. */
    const double quotient = own->value / divisor;
    const bool is_whole = fabs(quotient) <= 256 && quotient == (double)(int)quotient;
    const bool divides_exactly = divisor == 1 || (is_exact && is_whole && divisor <= 0x1p24);
    return (kiln_reference_value){
        quotient, bound / divisor + (divides_exactly ? 0 : 5 * roundoff * fabs(quotient))};
}

static void pool_windows(const job *work, windows *at) {
    const kiln_pool_fwd_desc *desc = work->desc;
    at->real_cells = 0;
    memset(at->tallies, 0, sizeof at->tallies);
    visit(work, at, 0, at->sample * desc->x.strides[0] + at->channel * desc->x.strides[1], 0);
    const double divisor = desc->mode == KILN_POOL_AVG ? divisor_of(work, at) : 1;
    int64_t y_offset = at->sample * desc->y.strides[0];
    int64_t index_offset = at->sample * desc->indices.strides[0];
    for (int level = 0; level < AXES; level++) {
        y_offset += at->outputs[level] * work->axes[level].y_stride;
        index_offset += at->outputs[level] * work->axes[level].index_stride;
    }
    kiln_reference_value *y = work->buffers->y;
    kiln_reference_value *indices = work->buffers->indices;
    for (int member = 0; member < at->channels; member++) {
        const int64_t channel = at->channel + member;
        const tally *own = &at->tallies[member];
        y[y_offset + channel * desc->y.strides[1]] = conclude(work, own, at->real_cells, divisor);
        if (desc->indices.dtype != KILN_NO_DTYPE) {
            indices[index_offset + channel * desc->indices.strides[1]] =
                (kiln_reference_value){own->index, 0};
        }
    }
}

/* An item is a sample, a group of channels and an output on the first axis. */
static void pool_item(void *context, int64_t item) {
    const job *work = context;
    const int64_t group = item / work->axes[0].outputs;
    windows at = {
        .sample = group / work->groups,
        .channel = group % work->groups * GROUP,
        .outputs = {item % work->axes[0].outputs},
    };
    const int64_t channels_left = work->desc->x.lengths[1] - at.channel;
    at.channels = channels_left < GROUP ? (int)channels_left : GROUP;
    for (at.outputs[1] = 0; at.outputs[1] < work->axes[1].outputs; at.outputs[1]++) {
        for (at.outputs[2] = 0; at.outputs[2] < work->axes[2].outputs; at.outputs[2]++) {
            pool_windows(work, &at);
        }
    }
}

static axis describe_axis(const kiln_pool_fwd_desc *desc, int entry) {
    const kiln_pool_window *window = &desc->window;
    if (entry < 0) {
        return (axis){.length = 1, .outputs = 1, .window = 1, .stride = 1, .dilation = 1};
    }
    return (axis){
        .length = desc->x.lengths[entry + 2],
        .outputs = desc->y.lengths[entry + 2],
        .window = window->lengths[entry],
        .stride = window->strides[entry] > 0 ? window->strides[entry] : 1,
        .dilation = window->dilations[entry] > 0 ? window->dilations[entry] : 1,
        .pad_begin = window->pads_begin[entry],
        .pad_end = window->pads_end[entry],
        .x_stride = desc->x.strides[entry + 2],
        .y_stride = desc->y.strides[entry + 2],
        .index_stride = desc->indices.strides[entry + 2],
    };
}

kiln_status kiln_reference_pool_fwd(const kiln_pool_fwd_desc *desc,
                                    const kiln_pool_fwd_buffers *buffers) {
    job work = {
        .desc = desc,
        .buffers = buffers,
        .groups = (desc->x.lengths[1] + GROUP - 1) / GROUP,
        .selects = desc->mode == KILN_POOL_MAX || desc->mode == KILN_POOL_MIN ||
                   desc->mode == KILN_POOL_ABSMAX,
    };
    for (int level = 0; level < AXES; level++) {
        work.axes[level] = describe_axis(desc, level - AXES + desc->x.rank - 2);
    }
    kiln_reference_parallel(desc->x.lengths[0] * work.groups * work.axes[0].outputs, pool_item,
                            &work);
    return KILN_OK;
}
