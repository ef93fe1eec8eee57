/* The directions of convolution whose result is an image: the forward pass and the data gradient.
 * Either is a matrix product for each group. Its rows are the result's channels, its columns are
 * pixels, and its depth is the pairs of a tap and a channel of the image that is read.
 *
 * A task takes a few pixels of one lattice: those of a data gradient that lie whole strides apart,
 * and so are reached by the same taps. A forward pass has a single lattice. */
#include "products.h"

#include <stdlib.h>

enum { PIXELS = 8 * PANEL_RIGHT_STEP, DEPTH = 64, AXES = KILN_CONV_MAX_AXES };

static const int64_t OUTSIDE = INT64_MIN;

typedef struct job {
    bool is_gradient;
    const kiln_tensor *read, *w, *result;
    const void *read_data, *w_data;
    kiln_reference_value *result_data;
    int64_t strides[AXES], dilations[AXES], pads[AXES];
    int64_t groups, accumulate, math;

    int axes;
    int64_t rows, channels, taps; /* of one group */
    int height;                   /* the rows, rounded up for the panels */
    int64_t spacings[AXES];       /* of a lattice's pixels */
    int64_t lattices, tasks_per_lattice;
    double *weights; /* [group][tap][channel][height] */
    _Atomic bool has_fractional_weights, lacks_memory;
} job;

typedef struct pixel {
    int64_t sample, place[AXES];
} pixel;

typedef struct task {
    int count;
    pixel pixels[PIXELS];
    int64_t tap_count;
    int64_t *taps;    /* that reach the lattice */
    int64_t *offsets; /* [tap][pixel], into the image that is read */
    double *left;     /* [DEPTH][height] */
    double *sums;     /* [height][PIXELS], then the squares of each row, then of each pixel */
    double right[DEPTH * PIXELS];
} task;

static int64_t count_pieces(int64_t length, int64_t piece) {
    return (length + piece - 1) / piece;
}

static void split_tap(const job *work, int64_t tap, int64_t *places) {
    for (int axis = work->axes - 1; axis >= 0; axis--) {
        places[axis] = tap % work->w->lengths[2 + axis];
        tap /= work->w->lengths[2 + axis];
    }
}

static void widen_weights(void *context, int64_t item) {
    job *work = context;
    const kiln_tensor *w = work->w;
    const int64_t group = item / work->taps;
    int64_t places[AXES] = {0};
    split_tap(work, item % work->taps, places);
    int64_t first = group * (w->lengths[0] / work->groups) * w->strides[0];
    for (int axis = 0; axis < work->axes; axis++) {
        first += places[axis] * w->strides[2 + axis];
    }
    const int64_t row_stride = w->strides[work->is_gradient ? 1 : 0];
    const int64_t channel_stride = w->strides[work->is_gradient ? 0 : 1];
    for (int64_t channel = 0; channel < work->channels; channel++) {
        double *values = work->weights + (item * work->channels + channel) * work->height;
        for (int64_t row = 0; row < work->rows; row++) {
            const int64_t offset = first + row * row_stride + channel * channel_stride;
            values[row] = kiln_reference_load(work->w_data, w->dtype, offset);
        }
        if (!kiln_reference_is_whole((panel){values, 1, work->height}, w->dtype, work->math)) {
            work->has_fractional_weights = true;
        }
    }
}

static void list_pixels(const job *work, int64_t index, task *own) {
    const int64_t *lengths = work->result->lengths + 2;
    int64_t lattice = index % work->lattices;
    int64_t firsts[AXES] = {0};
    for (int axis = 0; axis < work->axes; axis++) {
        firsts[axis] = lattice % work->spacings[axis];
        lattice /= work->spacings[axis];
    }
    for (own->count = 0; own->count < PIXELS; own->count++) {
        pixel *next = &own->pixels[own->count];
        next->sample = index / work->lattices * PIXELS + own->count;
        for (int axis = work->axes - 1; axis >= 0; axis--) {
            const int64_t count = count_pieces(lengths[axis] - firsts[axis], work->spacings[axis]);
            next->place[axis] = firsts[axis] + next->sample % count * work->spacings[axis];
            next->sample /= count;
        }
        if (next->sample >= work->result->lengths[0]) {
            return;
        }
    }
}

/* Whether the tap joins the pixel to another, and where that is read unless it is OUTSIDE. */
static bool follow_tap(const job *work, const pixel *from, const int64_t *tap, int64_t *offset) {
    *offset = from->sample * work->read->strides[0];
    for (int axis = 0; axis < work->axes; axis++) {
        const int64_t shift = tap[axis] * work->dilations[axis] - work->pads[axis];
        const int64_t stride = work->strides[axis];
        const int64_t place = from->place[axis];
        if (work->is_gradient && (place - shift) % stride != 0) {
            return false;
        }
        const int64_t other = work->is_gradient ? (place - shift) / stride : place * stride + shift;
        const bool is_inside =
            *offset != OUTSIDE && other >= 0 && other < work->read->lengths[2 + axis];
        *offset = is_inside ? *offset + other * work->read->strides[2 + axis] : OUTSIDE;
    }
    return true;
}

static void list_taps(const job *work, task *own) {
    for (int64_t tap = 0; tap < work->taps; tap++) {
        int64_t places[AXES] = {0};
        split_tap(work, tap, places);
        int64_t *offsets = own->offsets + own->tap_count * PIXELS;
        int index = 0;
        while (index < own->count &&
               follow_tap(work, &own->pixels[index], places, &offsets[index])) {
            index++;
        }
        if (index == own->count) {
            own->taps[own->tap_count++] = tap;
        }
    }
}

static void fill_row(const job *work, task *own, int64_t group, int64_t term, int row) {
    const int64_t tap = term / work->channels;
    const int64_t channel = term % work->channels;
    const int64_t line = (group * work->taps + own->taps[tap]) * work->channels + channel;
    memcpy(own->left + (int64_t)row * work->height, work->weights + line * work->height,
           (size_t)work->height * sizeof(double));
    const kiln_dtype dtype = work->read->dtype;
    const int64_t within = (group * work->channels + channel) * work->read->strides[1];
    for (int index = 0; index < own->count; index++) {
        const int64_t offset = own->offsets[tap * PIXELS + index];
        own->right[row * PIXELS + index] =
            offset == OUTSIDE ? 0 : kiln_reference_load(work->read_data, dtype, offset + within);
    }
}

static int64_t count_sums(const job *work) {
    return (int64_t)work->height * PIXELS + work->height + PIXELS;
}

/* The product of a row's norm and a pixel's bounds their magnitude (Cauchy and Schwarz). */
static void sum_group(const job *work, task *own, int64_t group) {
    const kiln_tensor *result = work->result;
    const int64_t terms = own->tap_count * work->channels;
    double *row_squares = own->sums + (int64_t)work->height * PIXELS;
    double *pixel_squares = row_squares + work->height;
    product_sums kind = {work->w->dtype, work->math, (double)terms, !work->has_fractional_weights};
    memset(own->sums, 0, (size_t)count_sums(work) * sizeof(double));
    for (int64_t first = 0; first < terms; first += DEPTH) {
        const int depth = terms - first < DEPTH ? (int)(terms - first) : DEPTH;
        const panel left = {own->left, depth, work->height};
        const panel right = {own->right, depth, PIXELS};
        for (int row = 0; row < depth; row++) {
            fill_row(work, own, group, first + row, row);
        }
        kiln_reference_multiply_panels(left, right, own->sums);
        kiln_reference_add_squares(left, row_squares);
        kiln_reference_add_squares(right, pixel_squares);
        kind.are_whole = kind.are_whole && kiln_reference_is_whole(right, kind.dtype, kind.math);
    }
    for (int index = 0; index < own->count; index++) {
        int64_t offset = own->pixels[index].sample * result->strides[0];
        for (int axis = 0; axis < work->axes; axis++) {
            offset += own->pixels[index].place[axis] * result->strides[2 + axis];
        }
        for (int64_t row = 0; row < work->rows; row++) {
            kiln_reference_value *output =
                work->result_data + offset + (group * work->rows + row) * result->strides[1];
            *output = kiln_reference_judge_sum(&kind, work->accumulate != 0 ? output->value : 0,
                                               own->sums[row * PIXELS + index],
                                               sqrt(row_squares[row] * pixel_squares[index]));
        }
    }
}

static void run_task(void *context, int64_t index) {
    job *work = context;
    task own = {0};
    list_pixels(work, index, &own);
    if (own.count == 0) {
        return;
    }
    own.taps = calloc((size_t)work->taps * (1 + PIXELS), sizeof(int64_t));
    own.left = malloc((size_t)((int64_t)DEPTH * work->height + count_sums(work)) * sizeof(double));
    if (own.taps != NULL && own.left != NULL) {
        own.offsets = own.taps + work->taps;
        own.sums = own.left + (int64_t)DEPTH * work->height;
        list_taps(work, &own);
        for (int64_t group = 0; group < work->groups; group++) {
            sum_group(work, &own, group);
        }
    } else {
        work->lacks_memory = true;
    }
    free(own.taps);
    free(own.left);
}

/* Is false for a result with no elements. */
static bool measure(job *work) {
    const kiln_tensor *result = work->result;
    int64_t pixels = result->lengths[0];
    work->groups += work->groups == 0;
    work->axes = result->rank - 2;
    work->rows = result->lengths[1] / work->groups;
    work->channels = work->read->lengths[1] / work->groups;
    work->height = (int)count_pieces(work->rows, PANEL_LEFT_STEP) * PANEL_LEFT_STEP;
    work->taps = work->lattices = 1;
    for (int axis = 0; axis < work->axes; axis++) {
        const int64_t length = result->lengths[2 + axis];
        const bool has_one_window = work->is_gradient && work->read->lengths[2 + axis] == 1;
        work->strides[axis] = work->strides[axis] == 0 || has_one_window ? 1 : work->strides[axis];
        work->dilations[axis] += work->dilations[axis] == 0;
        const int64_t spacing = work->is_gradient ? work->strides[axis] : 1;
        work->spacings[axis] = spacing < length ? spacing : length;
        work->taps *= work->w->lengths[2 + axis];
        work->lattices *= work->spacings[axis];
        pixels *= count_pieces(length, spacing);
    }
    work->tasks_per_lattice = count_pieces(pixels, PIXELS);
    return pixels > 0 && work->rows > 0;
}

static kiln_status convolve(job *work, const int64_t *strides, const int64_t *dilations,
                            const int64_t *pads) {
    memcpy(work->strides, strides, sizeof work->strides);
    memcpy(work->dilations, dilations, sizeof work->dilations);
    memcpy(work->pads, pads, sizeof work->pads);
    if (!measure(work)) {
        return KILN_OK;
    }
    const int64_t lines = work->groups * work->taps * work->channels;
    work->weights = calloc((size_t)(lines + 1) * (size_t)work->height, sizeof(double));
    if (work->weights == NULL) {
        return KILN_OUT_OF_MEMORY;
    }
    kiln_reference_parallel(work->groups * work->taps, widen_weights, work);
    kiln_reference_parallel(work->lattices * work->tasks_per_lattice, run_task, work);
    free(work->weights);
    return work->lacks_memory ? KILN_OUT_OF_MEMORY : KILN_OK;
}

kiln_status kiln_reference_conv_fwd(const kiln_conv_fwd_desc *desc,
                                    const kiln_conv_fwd_buffers *buffers) {
    job work = {
        .read = &desc->x,
        .w = &desc->w,
        .result = &desc->y,
        .read_data = buffers->x,
        .w_data = buffers->w,
        .result_data = buffers->y,
        .groups = desc->groups,
        .accumulate = desc->accumulate,
        .math = desc->math,
    };
    return convolve(&work, desc->strides, desc->dilations, desc->pads);
}

kiln_status kiln_reference_conv_bwd_data(const kiln_conv_bwd_data_desc *desc,
                                         const kiln_conv_bwd_data_buffers *buffers) {
    job work = {
        .is_gradient = true,
        .read = &desc->dy,
        .w = &desc->w,
        .result = &desc->dx,
        .read_data = buffers->dy,
        .w_data = buffers->w,
        .result_data = buffers->dx,
        .groups = desc->groups,
        .accumulate = desc->accumulate,
        .math = desc->math,
    };
    return convolve(&work, desc->strides, desc->dilations, desc->pads);
}
