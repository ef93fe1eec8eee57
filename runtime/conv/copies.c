#include "conv/copies.h"

#include "conv/patches.h"
#include "conv/plan.h"
#include "conv/sections.h"
#include "core/arithmetic.h"
#include "elementwise/child.h"

enum { VECTOR_BYTES = 16, MOST_SECTIONS = 128 };

/* With a weight gradient's partial sums, the workspace then stays under 256 MB. */
static const int64_t MOST_BYTES = 150000000;

typedef struct channel_counts {
    int64_t groups, channels, filters; /* the last two in one group */
} channel_counts;

/* One of the layer's tensors: the caller's, and what the inner problem gets in its place. */
typedef struct route {
    kiln_view given, inner;
    bool is_result, is_copied, is_padded;
} route;

typedef struct frame {
    const kiln_request *request;
    kiln_schedule *schedule;
    const kiln_conv_copying *how;
    const kiln_conv_layer *layer;
    channel_counts counts, padded;
    route routes[KILN_LAYER_OPERANDS]; /* of each part */
    bool accumulates;                  /* the inner problem */
    int64_t section_rows;              /* 0 where samples are copied whole */
} frame;

static int64_t element_bytes(const kiln_tensor *tensor) {
    return (int64_t)kiln_dtype_size(tensor->dtype);
}

/* Groups that are narrower than a vector stay as they are, for the kernels that take several. */
static channel_counts pad(channel_counts counts, int64_t vector) {
    if (counts.groups > 1 && kiln_min(counts.channels, counts.filters) < vector) {
        const int64_t common = kiln_gcd(vector, kiln_gcd(counts.channels, counts.filters));
        counts.groups = kiln_round_up(counts.groups, vector / common);
    } else {
        counts.channels = kiln_round_up(counts.channels, vector);
        counts.filters = kiln_round_up(counts.filters, vector);
    }
    return counts;
}

static void set_channels(kiln_tensor *tensor, kiln_layer_part part, channel_counts counts) {
    if (part == KILN_LAYER_W) {
        tensor->lengths[0] = counts.groups * counts.filters;
        tensor->lengths[1] = counts.channels;
    } else {
        tensor->lengths[1] =
            counts.groups * (part == KILN_LAYER_X ? counts.channels : counts.filters);
    }
}

/* Makes `fast` the fastest axis, 0 or 1, and the other the slowest. */
static void pack(kiln_tensor *tensor, int fast) {
    int64_t stride = tensor->lengths[fast];
    tensor->strides[fast] = 1;
    for (int axis = tensor->rank - 1; axis >= 2; axis--) {
        tensor->strides[axis] = stride;
        stride *= tensor->lengths[axis];
    }
    tensor->strides[1 - fast] = stride;
}

/* Whether a packed copy would be no better. An image may have gaps of whole vectors. */
static bool is_ready(const frame *own, kiln_layer_part part, const kiln_tensor *packed) {
    const kiln_view *given = &own->routes[part].given;
    const kiln_tensor *tensor = &given->tensor;
    bool is_packed = true;
    bool has_vectors = part != KILN_LAYER_W;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t stride = tensor->strides[axis];
        if (tensor->lengths[axis] > 1) {
            is_packed &= stride == packed->strides[axis];
            has_vectors &= axis == 1
                               ? stride == 1
                               : stride > 0 && stride * element_bytes(tensor) % VECTOR_BYTES == 0;
        }
    }
    return (is_packed || has_vectors) &&
           kiln_operand_alignment(own->request, given->place.operand) >= VECTOR_BYTES;
}

/* Merged taps fill whole vectors, so zero channels would only add work. */
static bool patches_fill_vectors(const kiln_conv_layer *layer) {
    const kiln_tensor *x = &layer->tensors[KILN_LAYER_X];
    const int64_t row_bytes = kiln_conv_wide_patch(layer) * x->lengths[1] * element_bytes(x);
    return row_bytes > 0 && row_bytes % VECTOR_BYTES == 0;
}

/* The kernels that end a weight gradient write any layout, but taps merge only in channels-last. */
static void find_route(frame *own, int operand) {
    const kiln_layer_part part = own->layer->direction->parts[operand];
    route *way = &own->routes[part];
    way->given = kiln_operand_view(own->request->problem, operand);
    way->is_result = operand == KILN_LAYER_RESULT;
    kiln_tensor *copy = &way->inner.tensor;
    *copy = way->given.tensor;
    set_channels(copy, part, own->padded);
    pack(copy, part == KILN_LAYER_W && own->how->transposes_weights ? 0 : 1);
    way->is_padded = kiln_element_count(copy) != kiln_element_count(&way->given.tensor);
    way->is_copied =
        way->is_padded ||
        !((part == KILN_LAYER_W && way->is_result && kiln_conv_wide_patch(own->layer) == 0) ||
          is_ready(own, part, copy));
}

static int64_t copied_bytes(const route *way) {
    const kiln_tensor *copy = &way->inner.tensor;
    return way->is_copied ? kiln_element_count(copy) * element_bytes(copy) : 0;
}

/* What the limit leaves for the copies of the images. */
static int64_t find_room(const frame *own) {
    const int64_t slack = 1024; /* each copy is rounded up */
    const size_t limit = own->request->workspace_limit;
    return (limit < (size_t)MOST_BYTES ? (int64_t)limit : MOST_BYTES) - slack -
           copied_bytes(&own->routes[KILN_LAYER_W]);
}

/* How many samples to take at a time, or 0 if not even one fits. */
static int64_t choose_piece(const frame *own, int64_t batch) {
    const int64_t room = find_room(own);
    const int64_t sample =
        (copied_bytes(&own->routes[KILN_LAYER_X]) + copied_bytes(&own->routes[KILN_LAYER_Y])) /
        batch;
    if (room < sample) {
        return 0;
    }
    return sample == 0 ? batch : kiln_ceil_div(batch, kiln_ceil_div(batch, room / sample));
}

static int64_t section_bytes(const frame *own, kiln_layer_part part, int64_t rows) {
    const route *way = &own->routes[part];
    const int64_t *lengths = way->inner.tensor.lengths;
    return copied_bytes(way) / (lengths[0] * lengths[2]) *
           kiln_conv_most_rows(own->layer, part, rows);
}

static int64_t section_rows(const frame *own, int64_t sections) {
    const kiln_conv_layer *layer = own->layer;
    return kiln_ceil_div(layer->tensors[kiln_conv_cut_part(layer)].lengths[2], sections);
}

static bool sections_fit(const frame *own, int64_t sections) {
    const int64_t rows = section_rows(own, sections);
    return section_bytes(own, KILN_LAYER_X, rows) + section_bytes(own, KILN_LAYER_Y, rows) <=
           find_room(own);
}

/* The rows of the fewest even sections that fit, or 0 if there would be too many. Those of a data
 * gradient are alike, and so can share a schedule, if they are whole strides. */
static int64_t choose_section_rows(const frame *own) {
    if (!sections_fit(own, MOST_SECTIONS)) {
        return 0;
    }
    int64_t too_few = 1;
    int64_t enough = MOST_SECTIONS;
    while (enough - too_few > 1) {
        const int64_t sections = (too_few + enough) / 2;
        *(sections_fit(own, sections) ? &enough : &too_few) = sections;
    }
    const int64_t rows = section_rows(own, enough);
    const int64_t stride = own->layer->strides[0];
    const bool cuts_x = kiln_conv_cut_part(own->layer) == KILN_LAYER_X;
    return cuts_x && rows > stride ? rows - rows % stride : rows;
}

/* Splits the axis that has the groups in two, of which the groups' comes last. The view then leaves
 * out the padding, since `counts` are those without it. */
static kiln_view by_group(kiln_view view, kiln_layer_part part, int64_t groups_here,
                          channel_counts counts) {
    kiln_tensor *tensor = &view.tensor;
    const int axis = part == KILN_LAYER_W ? 0 : 1;
    tensor->strides[tensor->rank] = tensor->lengths[axis] / groups_here * tensor->strides[axis];
    tensor->lengths[tensor->rank++] = counts.groups;
    counts.groups = 1;
    set_channels(tensor, part, counts);
    return view;
}

static bool add_copy(const frame *own, kiln_layer_part part, const route *way, bool is_inward) {
    const kiln_view given = by_group(way->given, part, own->counts.groups, own->counts);
    const kiln_view inner = by_group(way->inner, part, own->padded.groups, own->counts);
    return kiln_add_copy(own->request, own->schedule, is_inward ? &given : &inner,
                         is_inward ? &inner : &given);
}

static bool add_copy_in(const frame *own, kiln_layer_part part, const route *way) {
    const bool is_read = !way->is_result || own->layer->accumulate != 0;
    return !way->is_copied || !is_read || add_copy(own, part, way, true);
}

static bool add_copy_out(const frame *own, kiln_layer_part part, const route *way) {
    return !way->is_copied || !way->is_result || add_copy(own, part, way, false);
}

/* The padding of an input image is the end of each group, or the last groups. */
static bool add_zeros(const frame *own, kiln_layer_part part) {
    const route *way = &own->routes[part];
    kiln_view zeros = way->inner;
    if (part != KILN_LAYER_W) {
        zeros = by_group(zeros, part, own->padded.groups, own->padded);
        const bool has_more_groups = own->padded.groups > own->counts.groups;
        const int axis = has_more_groups ? zeros.tensor.rank - 1 : 1;
        const int64_t kept = has_more_groups ? own->counts.groups
                                             : way->given.tensor.lengths[1] / own->counts.groups;
        zeros.tensor.lengths[axis] -= kept;
        zeros.place.offset += kept * zeros.tensor.strides[axis] * element_bytes(&zeros.tensor);
    }
    const bool starts_sums =
        part == KILN_LAYER_W && own->accumulates && own->layer->accumulate == 0;
    const bool is_needed = way->is_result ? starts_sums : way->is_padded;
    return !is_needed || kiln_add_zeros(own->request, own->schedule, &zeros);
}

/* Some samples, and a section of them. A loop goes on to the next so many samples, and its inner
 * loop through the sections that are alike. */
typedef struct portion {
    int64_t first, count;
    kiln_conv_section section;
} portion;

static route take_portion(const frame *own, kiln_layer_part part, const portion *taken) {
    route way = own->routes[part];
    kiln_tensor *given = &way.given.tensor;
    const int64_t bytes = element_bytes(given);
    way.given.place.offset +=
        (taken->first * given->strides[0] + taken->section.first[part] * given->strides[2]) * bytes;
    way.given.place.step =
        taken->count < given->lengths[0] ? taken->count * given->strides[0] * bytes : 0;
    way.given.place.inner_step = taken->section.steps[part] * given->strides[2] * bytes;
    given->lengths[0] = way.inner.tensor.lengths[0] = taken->count;
    given->lengths[2] = way.inner.tensor.lengths[2] = taken->section.rows[part];
    way.inner = way.is_copied ? way.inner : way.given;
    return way;
}

static bool add_portion(const frame *own, const portion *taken) {
    kiln_conv_layer inner = *own->layer;
    const route ways[] = {
        [KILN_LAYER_X] = take_portion(own, KILN_LAYER_X, taken),
        [KILN_LAYER_Y] = take_portion(own, KILN_LAYER_Y, taken),
        [KILN_LAYER_W] = own->routes[KILN_LAYER_W],
    };
    kiln_place places[KILN_LAYER_OPERANDS];
    for (int operand = 0; operand < KILN_LAYER_OPERANDS; operand++) {
        const kiln_layer_part part = inner.direction->parts[operand];
        inner.tensors[part] = ways[part].inner.tensor;
        places[operand] = ways[part].inner.place;
    }
    inner.groups = own->padded.groups;
    inner.accumulate = own->accumulates;
    inner.pads[0] = taken->section.pad;
    inner.pads_end[0] = taken->section.pad_end;
    return add_copy_in(own, KILN_LAYER_X, &ways[KILN_LAYER_X]) &&
           add_copy_in(own, KILN_LAYER_Y, &ways[KILN_LAYER_Y]) &&
           own->how->add_main(own->request, own->schedule, &inner, places) &&
           add_copy_out(own, KILN_LAYER_X, &ways[KILN_LAYER_X]) &&
           add_copy_out(own, KILN_LAYER_Y, &ways[KILN_LAYER_Y]);
}

static bool add_pieces(const frame *own, int64_t first, int64_t count, int64_t turns) {
    const kiln_conv_layer *layer = own->layer;
    const int64_t rows = layer->tensors[kiln_conv_cut_part(layer)].lengths[2];
    const bool is_whole = own->section_rows == 0;
    int64_t row = 0;
    do {
        const kiln_conv_section section =
            is_whole ? kiln_conv_whole_section(layer)
                     : kiln_conv_find_sections(layer, row, own->section_rows);
        kiln_begin_nested_loop(own->schedule, turns, section.count);
        if (!add_portion(own, &(portion){first, count, section})) {
            return false;
        }
        row += section.count * own->section_rows;
    } while (!is_whole && row < rows);
    return true;
}

static bool add_children(frame *own, int64_t batch, int64_t piece) {
    const route *weights = &own->routes[KILN_LAYER_W];
    for (kiln_layer_part part = KILN_LAYER_X; part <= KILN_LAYER_W; part++) {
        route *way = &own->routes[part];
        if (part != KILN_LAYER_W) {
            way->inner.tensor.lengths[0] = piece;
        }
        if (part != KILN_LAYER_W && own->section_rows > 0) {
            way->inner.tensor.lengths[2] = kiln_conv_most_rows(own->layer, part, own->section_rows);
            pack(&way->inner.tensor, 1);
        }
        way->inner =
            way->is_copied ? kiln_hold_view(own->schedule, &way->inner.tensor) : way->given;
    }
    if (!add_zeros(own, KILN_LAYER_X) || !add_zeros(own, KILN_LAYER_Y) ||
        !add_zeros(own, KILN_LAYER_W) || !add_copy_in(own, KILN_LAYER_W, weights) ||
        !add_pieces(own, 0, piece, batch / piece) ||
        (batch % piece != 0 && !add_pieces(own, batch - batch % piece, batch % piece, 1))) {
        return false;
    }
    kiln_begin_loop(own->schedule, 1);
    return add_copy_out(own, KILN_LAYER_W, weights);
}

/* The share of x that the windows meet, as kiln_layer_least_microseconds() counts it. */
static double touched_share(const kiln_conv_layer *layer) {
    const kiln_tensor *tensors = layer->tensors;
    double share = 1;
    for (int axis = 2; axis < tensors[KILN_LAYER_X].rank; axis++) {
        const double covered = (double)tensors[KILN_LAYER_Y].lengths[axis] *
                               (double)tensors[KILN_LAYER_W].lengths[axis];
        const double length = (double)tensors[KILN_LAYER_X].lengths[axis];
        share *= covered < length ? covered / length : 1;
    }
    return share;
}

/* What an operand's copy and its padding are sure to add. Sections may skip rows, a broadcast is
 * read once, and pieces share their zeros. */
static double least_microseconds(const frame *own, kiln_layer_part part, double piece_share) {
    const route *way = &own->routes[part];
    const kiln_tensor *given = &way->given.tensor;
    const kiln_span span = own->request->problem->operands[way->given.place.operand].span;
    const int64_t elements = kiln_element_count(given);
    const int64_t bytes = elements * element_bytes(given);
    const double padding =
        (double)((kiln_element_count(&way->inner.tensor) - elements) * element_bytes(given));
    const bool writes_zeros = way->is_padded && !way->is_result;
    double moved = (double)bytes + (double)kiln_min(bytes, span.end - span.first);
    if (part != KILN_LAYER_W && way->is_padded) {
        moved += padding * (writes_zeros * piece_share + touched_share(own->layer));
    }
    return (1 + writes_zeros) * KILN_LAUNCH_MICROSECONDS +
           kiln_memory_microseconds(own->request->device, own->section_rows == 0 ? moved : 0);
}

/* A plan can often tell so without choosing any child. */
static bool is_beaten(const frame *own, double piece_share) {
    const kiln_request *request = own->request;
    double least = kiln_layer_least_microseconds(request->device, kiln_layer_of(request));
    for (kiln_layer_part part = KILN_LAYER_X; part <= KILN_LAYER_W; part++) {
        least += own->routes[part].is_copied ? least_microseconds(own, part, piece_share) : 0;
    }
    return least >= request->time_to_beat;
}

bool kiln_conv_schedule_copies(const kiln_request *request, kiln_schedule *schedule,
                               const kiln_conv_copying *how) {
    const kiln_conv_layer *layer = &kiln_layer_of(request)->layer;
    const kiln_tensor *x = &layer->tensors[KILN_LAYER_X];
    const kiln_tensor *w = &layer->tensors[KILN_LAYER_W];
    const channel_counts counts = {layer->groups, w->lengths[1], w->lengths[0] / layer->groups};
    if (request->is_hasty || kiln_element_count(x) == 0 || kiln_element_count(w) == 0) {
        return false; /* general instances gain nothing from a copy */
    }
    const int64_t vector = VECTOR_BYTES / element_bytes(&request->problem->operands[0].tensor);
    frame own = {request,
                 schedule,
                 how,
                 layer,
                 counts,
                 how->pads ? pad(counts, vector) : counts,
                 .accumulates = layer->accumulate != 0};
    if (how->pads && own.padded.filters == counts.filters && request->instance == NULL &&
        patches_fill_vectors(layer)) {
        return false;
    }
    bool changes = false;
    for (int operand = 0; operand < KILN_LAYER_OPERANDS; operand++) {
        find_route(&own, operand);
        const route *way = &own.routes[layer->direction->parts[operand]];
        changes |= how->pads ? way->is_padded : way->is_copied;
    }
    if (!changes) {
        return false;
    }
    const int64_t batch = x->lengths[0];
    route *weights = &own.routes[KILN_LAYER_W];
    if (weights->is_result && choose_piece(&own, batch) < batch) {
        /* The pieces add to one another in f32. */
        weights->inner.tensor.dtype = KILN_F32;
        weights->is_copied = own.accumulates = true;
    }
    const int64_t piece = choose_piece(&own, batch);
    own.section_rows = piece == 0 ? choose_section_rows(&own) : 0;
    if (piece == 0 && own.section_rows == 0) {
        return kiln_refuse(request, "the copies of a few rows do not fit in the workspace");
    }
    return !is_beaten(&own, (double)piece / (double)batch) &&
           add_children(&own, batch, kiln_max(piece, 1));
}
