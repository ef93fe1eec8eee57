/* Pooling by its definition: forward, each window reduces its cells, and backward it adds to them.
 * A few channels go through each window together, so that finding the cells is shared among them.
 */
#include <kiln/reference/pool.h>

enum { AXES = 3, GROUP = 16 };

/* Axes that x lacks come first, with length 1. */
typedef struct axis {
    int64_t length, outputs, window, stride, dilation, pad_begin, pad_end;
    int64_t x_stride;
} axis;

typedef struct job {
    const kiln_pool_fwd_desc *desc; /* backward, x and y describe dx and dy */
    const kiln_pool_fwd_buffers *buffers;
    const kiln_pool_bwd_buffers *gradients; /* in their place, backward */
    axis axes[AXES];
    int members; /* channels in a group */
    int64_t groups;
    double overlap; /* the most windows over one element */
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

static bool has_fraction(double value) {
    return !(fabs(value) < 0x1p53) || value != (double)(int64_t)value;
}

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
            own->has_fraction |= has_fraction(value);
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

/* Until the planes are finished, an element's bound is the magnitude of its terms. */
static void give_to_cell(const job *work, const windows *at, int64_t offset, double index) {
    kiln_reference_value *dx = work->gradients->dx;
    for (int channel = 0; channel < at->channels; channel++) {
        const tally *own = &at->tallies[channel];
        if (!work->selects || own->index == index) {
            kiln_reference_value *element = &dx[offset + channel * work->desc->x.strides[1]];
            element->value += own->value;
            element->bound += fabs(own->value);
        }
    }
}

static int64_t taps_in_leading_pad(const axis *along, int64_t start) {
    return start < 0 ? (-start - 1) / along->dilation + 1 : 0;
}

/* Visits the real cells in row-major order, from axis `level` inwards. */
static void visit(const job *work, windows *at, int level, int64_t offset, double index) {
    const axis *along = &work->axes[level];
    const int64_t start = at->outputs[level] * along->stride - along->pad_begin;
    for (int64_t tap = taps_in_leading_pad(along, start); tap < along->window; tap++) {
        const int64_t place = start + tap * along->dilation;
        if (place >= along->length) {
            return;
        }
        const double inner = work->desc->index_kind == KILN_POOL_INDEX_PLANE
                                 ? index * (double)along->length + (double)place
                                 : index * (double)along->window + (double)tap;
        if (level + 1 < AXES) {
            visit(work, at, level + 1, offset + place * along->x_stride, inner);
        } else if (work->gradients != NULL) {
            give_to_cell(work, at, offset + place * along->x_stride, inner);
        } else {
            take_cell(work, at, offset + place * along->x_stride, inner);
        }
    }
}

static double divisor_of(const job *work, const windows *at) {
    const bool counts_pads = work->desc->divisor == KILN_POOL_INCLUDE_PAD;
    double cells = 1;
    for (int level = 0; work->desc->mode == KILN_POOL_AVG && level < AXES; level++) {
        const axis *along = &work->axes[level];
        const int64_t start = at->outputs[level] * along->stride - along->pad_begin;
        const int64_t room = along->length + (counts_pads ? along->pad_end : 0) - start;
        const int64_t fitting = (room - 1) / along->dilation + 1;
        const int64_t skipped = counts_pads ? 0 : taps_in_leading_pad(along, start);
        cells *= (double)((fitting < along->window ? fitting : along->window) - skipped);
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

static int64_t plane_offset(const kiln_tensor *tensor, const windows *at) {
    return at->sample * tensor->strides[0] + at->channel * tensor->strides[1];
}

/* Of one of the windows, in y or in the indices. */
static int64_t window_offset(const kiln_tensor *tensor, const windows *at, int member) {
    int64_t offset = plane_offset(tensor, at) + member * tensor->strides[1];
    for (int place = 2; place < tensor->rank; place++) {
        offset += at->outputs[place + AXES - tensor->rank] * tensor->strides[place];
    }
    return offset;
}

static void pool_windows(const job *work, windows *at) {
    const kiln_pool_fwd_desc *desc = work->desc;
    at->real_cells = 0;
    memset(at->tallies, 0, sizeof at->tallies);
    visit(work, at, 0, plane_offset(&desc->x, at), 0);
    const double divisor = divisor_of(work, at);
    kiln_reference_value *y = work->buffers->y;
    kiln_reference_value *indices = work->buffers->indices;
    for (int member = 0; member < at->channels; member++) {
        const tally *own = &at->tallies[member];
        y[window_offset(&desc->y, at, member)] = conclude(work, own, at->real_cells, divisor);
        if (desc->indices.dtype != KILN_NO_DTYPE) {
            indices[window_offset(&desc->indices, at, member)] =
                (kiln_reference_value){own->index, 0};
        }
    }
}

static void scatter_windows(const job *work, windows *at) {
    const kiln_pool_fwd_desc *desc = work->desc;
    const double divisor = divisor_of(work, at);
    for (int member = 0; member < at->channels; member++) {
        tally *own = &at->tallies[member];
        own->value = kiln_reference_load(work->gradients->dy, desc->y.dtype,
                                         window_offset(&desc->y, at, member));
        own->has_fraction |= has_fraction(own->value) || divisor != 1;
        own->value /= divisor;
        if (work->selects) {
            own->index = kiln_reference_load(work->gradients->indices, desc->indices.dtype,
                                             window_offset(&desc->indices, at, member));
        }
    }
    visit(work, at, 0, plane_offset(&desc->x, at), 0);
}

static windows open_group(const job *work, int64_t group) {
    windows at = {.sample = group / work->groups, .channel = group % work->groups * work->members};
    const int64_t channels_left = work->desc->x.lengths[1] - at.channel;
    at.channels = channels_left < work->members ? (int)channels_left : work->members;
    return at;
}

/* Goes through the windows that have at->outputs[0]. */
static void walk_slice(const job *work, windows *at, void (*step)(const job *, windows *)) {
    for (at->outputs[1] = 0; at->outputs[1] < work->axes[1].outputs; at->outputs[1]++) {
        for (at->outputs[2] = 0; at->outputs[2] < work->axes[2].outputs; at->outputs[2]++) {
            step(work, at);
        }
    }
}

/* An item is a sample, a group of channels and an output on the first axis. */
static void pool_item(void *context, int64_t item) {
    const job *work = context;
    windows at = open_group(work, item / work->axes[0].outputs);
    at.outputs[0] = item % work->axes[0].outputs;
    walk_slice(work, &at, pool_windows);
}

static void clear_element(const job *work, const tally *plane, kiln_reference_value *element) {
    (void)work, (void)plane;
    *element = (kiln_reference_value){0, 0};
}

/* A kernel may multiply by a reciprocal for each axis, which takes five roundings. */
static void bound_element(const job *work, const tally *plane, kiln_reference_value *element) {
    const kiln_dtype dtype = work->desc->x.dtype;
    const double magnitude = element->bound;
    const bool averages = work->desc->mode == KILN_POOL_AVG;
    if ((!averages && work->overlap == 1) ||
        (!plane->has_fraction && kiln_reference_sum_is_exact(dtype, magnitude))) {
        element->bound = 0;
        return;
    }
    element->bound = kiln_reference_sum_bound(dtype, work->overlap, element->value, magnitude) +
                     (averages ? 5 * kiln_reference_roundoff(dtype) * magnitude : 0);
}

static void walk_dx(const job *work, const windows *at, int level, int64_t offset,
                    void (*step)(const job *, const tally *, kiln_reference_value *)) {
    kiln_reference_value *dx = work->gradients->dx;
    for (int member = 0; level == AXES && member < at->channels; member++) {
        step(work, &at->tallies[member], &dx[offset + member * work->desc->x.strides[1]]);
    }
    for (int64_t place = 0; level < AXES && place < work->axes[level].length; place++) {
        walk_dx(work, at, level + 1, offset + place * work->axes[level].x_stride, step);
    }
}

/* An item is a sample and a group of channels. */
static void scatter_item(void *context, int64_t item) {
    const job *work = context;
    windows at = open_group(work, item);
    walk_dx(work, &at, 0, plane_offset(&work->desc->x, &at), clear_element);
    for (at.outputs[0] = 0; at.outputs[0] < work->axes[0].outputs; at.outputs[0]++) {
        walk_slice(work, &at, scatter_windows);
    }
    walk_dx(work, &at, 0, plane_offset(&work->desc->x, &at), bound_element);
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
    };
}

static job describe_job(const kiln_pool_fwd_desc *desc, int members) {
    job work = {
        .desc = desc,
        .members = members,
        .groups = (desc->x.lengths[1] + members - 1) / members,
        .overlap = 1,
        .selects = desc->mode == KILN_POOL_MAX || desc->mode == KILN_POOL_MIN ||
                   desc->mode == KILN_POOL_ABSMAX,
    };
    for (int level = 0; level < AXES; level++) {
        const axis along = describe_axis(desc, level - AXES + desc->x.rank - 2);
        const int64_t starts = (along.window - 1) * along.dilation / along.stride + 1;
        work.axes[level] = along;
        work.overlap *= fmin((double)starts, fmin((double)along.window, (double)along.outputs));
    }
    return work;
}

kiln_status kiln_reference_pool_fwd(const kiln_pool_fwd_desc *desc,
                                    const kiln_pool_fwd_buffers *buffers) {
    job work = describe_job(desc, GROUP);
    work.buffers = buffers;
    kiln_reference_parallel(desc->x.lengths[0] * work.groups * work.axes[0].outputs, pool_item,
                            &work);
    return KILN_OK;
}

kiln_status kiln_reference_pool_bwd(const kiln_pool_bwd_desc *desc,
                                    const kiln_pool_bwd_buffers *buffers) {
    const kiln_pool_fwd_desc forward = {
        .x = desc->dx,
        .y = desc->dy,
        .indices = desc->indices,
        .window = desc->window,
        .mode = desc->mode,
        .index_kind = desc->index_kind,
        .divisor = desc->divisor,
    };
    /* Whole planes are the smallest work that can go on side by side, so groups are small. */
    job work = describe_job(&forward, GROUP / 4);
    work.gradients = buffers;
    kiln_reference_parallel(desc->dx.lengths[0] * work.groups, scatter_item, &work);
    return KILN_OK;
}
