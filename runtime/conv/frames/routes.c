#include "conv/frames/routes.h"

#include "conv/frames/patches.h"
#include "conv/frames/sections.h"
#include "conv/plan.h"
#include "core/arithmetic.h"
#include "elementwise/child.h"

enum { VECTOR_BYTES = KILN_COPY_VECTOR_BYTES, MOST_SECTIONS = 128 };

/* With a weight gradient's partial sums, the workspace then stays under 256 MB. */
static const int64_t MOST_BYTES = 150000000;

/* Groups that are narrower than a vector stay as they are, for the kernels that take several. */
static kiln_channel_counts pad(kiln_channel_counts counts, int64_t vector) {
    if (counts.groups > 1 && kiln_min(counts.channels, counts.filters) < vector) {
        const int64_t common = kiln_gcd(vector, kiln_gcd(counts.channels, counts.filters));
        counts.groups = kiln_round_up(counts.groups, vector / common);
    } else {
        counts.channels = kiln_round_up(counts.channels, vector);
        counts.filters = kiln_round_up(counts.filters, vector);
    }
    return counts;
}

void kiln_set_channels(kiln_tensor *tensor, kiln_layer_part part, kiln_channel_counts counts) {
    if (part == KILN_LAYER_W) {
        tensor->lengths[0] = counts.groups * counts.filters;
        tensor->lengths[1] = counts.channels;
    } else {
        tensor->lengths[1] =
            counts.groups * (part == KILN_LAYER_X ? counts.channels : counts.filters);
    }
}

kiln_view kiln_view_by_group(kiln_view view, kiln_layer_part part, int64_t groups_here,
                             kiln_channel_counts counts) {
    kiln_tensor *tensor = &view.tensor;
    const int axis = part == KILN_LAYER_W ? 0 : 1;
    tensor->strides[tensor->rank] = tensor->lengths[axis] / groups_here * tensor->strides[axis];
    tensor->lengths[tensor->rank++] = counts.groups;
    counts.groups = 1;
    kiln_set_channels(tensor, part, counts);
    return view;
}

void kiln_pack(kiln_tensor *tensor, int fast) {
    int64_t stride = tensor->lengths[fast];
    tensor->strides[fast] = 1;
    for (int axis = tensor->rank - 1; axis >= 2; axis--) {
        tensor->strides[axis] = stride;
        stride *= tensor->lengths[axis];
    }
    tensor->strides[1 - fast] = stride;
}

/* Whether a packed copy would be no better. An image may have gaps of whole vectors. */
static bool is_ready(const kiln_routes *own, kiln_layer_part part, const kiln_tensor *packed) {
    const kiln_view *given = &own->of[part].given;
    const kiln_tensor *tensor = &given->tensor;
    bool is_packed = true;
    bool has_vectors = part != KILN_LAYER_W;
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t stride = tensor->strides[axis];
        if (tensor->lengths[axis] > 1) {
            is_packed &= stride == packed->strides[axis];
            has_vectors &=
                axis == 1 ? stride == 1
                          : stride > 0 && stride * kiln_element_bytes(tensor) % VECTOR_BYTES == 0;
        }
    }
    return (is_packed || has_vectors) &&
           kiln_operand_alignment(own->request, given->place.operand) >= VECTOR_BYTES;
}

/* Merged taps fill whole vectors, so zero channels would only add work. */
static bool patches_fill_vectors(const kiln_conv_layer *layer) {
    const kiln_tensor *x = &layer->tensors[KILN_LAYER_X];
    const int64_t row_bytes = kiln_conv_wide_patch(layer) * x->lengths[1] * kiln_element_bytes(x);
    return row_bytes > 0 && row_bytes % VECTOR_BYTES == 0;
}

/* An input whose only padding is the end of each group may get that with its copy. */
static int64_t find_self_padded_length(const kiln_routes *own, kiln_layer_part part) {
    const kiln_route *way = &own->of[part];
    if (!way->is_padded || way->is_result || own->padded.groups != own->counts.groups) {
        return 0;
    }
    const kiln_tensor *copy = &way->inner.tensor;
    const int64_t groups = own->counts.groups;
    const int64_t length = copy->lengths[1] / (part == KILN_LAYER_W ? 1 : groups);
    const kiln_view given = kiln_view_by_group(way->given, part, groups, own->counts);
    const kiln_view inner = kiln_view_by_group(way->inner, part, groups, own->counts);
    const bool pads_itself = copy->strides[1] == 1 &&
                             copy->lengths[0] == way->given.tensor.lengths[0] &&
                             kiln_has_padding_copy(own->request, &given, &inner, length);
    return pads_itself ? length : 0;
}

/* The kernels that end a weight gradient write any layout, but taps merge only in channels-last. */
static void find_route(kiln_routes *own, int operand) {
    const kiln_layer_part part = own->layer->direction->parts[operand];
    kiln_route *way = &own->of[part];
    way->given = kiln_operand_view(own->request->problem, operand);
    way->is_result = operand == KILN_LAYER_RESULT;
    kiln_tensor *copy = &way->inner.tensor;
    way->inner = way->given;
    kiln_set_channels(copy, part, own->padded);
    kiln_pack(copy, part == KILN_LAYER_W && own->how->transposes_weights ? 0 : 1);
    way->is_padded = kiln_element_count(copy) != kiln_element_count(&way->given.tensor);
    way->is_copied =
        way->is_padded ||
        !((part == KILN_LAYER_W && way->is_result && kiln_conv_wide_patch(own->layer) == 0) ||
          is_ready(own, part, copy));
    way->self_padded_length = find_self_padded_length(own, part);
}

static int64_t copied_bytes(const kiln_route *way) {
    const kiln_tensor *copy = &way->inner.tensor;
    return way->is_copied ? kiln_element_count(copy) * kiln_element_bytes(copy) : 0;
}

/* What the limit leaves for the copies of the images. */
static int64_t find_room(const kiln_routes *own) {
    const int64_t slack = 1024; /* each copy is rounded up */
    const size_t limit = own->request->workspace_limit;
    return (limit < (size_t)MOST_BYTES ? (int64_t)limit : MOST_BYTES) - slack -
           copied_bytes(&own->of[KILN_LAYER_W]);
}

/* How many samples to take at a time, or 0 if not even one fits. */
static int64_t choose_piece(const kiln_routes *own, int64_t batch) {
    const int64_t room = find_room(own);
    const int64_t sample =
        (copied_bytes(&own->of[KILN_LAYER_X]) + copied_bytes(&own->of[KILN_LAYER_Y])) / batch;
    if (room < sample) {
        return 0;
    }
    return sample == 0 ? batch : kiln_ceil_div(batch, kiln_ceil_div(batch, room / sample));
}

static int64_t section_bytes(const kiln_routes *own, kiln_layer_part part, int64_t rows) {
    const kiln_route *way = &own->of[part];
    const int64_t *lengths = way->inner.tensor.lengths;
    return copied_bytes(way) / (lengths[0] * lengths[2]) *
           kiln_conv_most_rows(own->layer, part, rows);
}

static int64_t section_rows(const kiln_routes *own, int64_t sections) {
    const kiln_conv_layer *layer = own->layer;
    return kiln_ceil_div(layer->tensors[kiln_conv_cut_part(layer)].lengths[2], sections);
}

static bool sections_fit(const kiln_routes *own, int64_t sections) {
    const int64_t rows = section_rows(own, sections);
    return section_bytes(own, KILN_LAYER_X, rows) + section_bytes(own, KILN_LAYER_Y, rows) <=
           find_room(own);
}

/* The rows of the fewest even sections that fit, or 0 if there would be too many. Those of a data
 * gradient are alike, and so can share a schedule, if they are whole strides. */
static int64_t choose_section_rows(const kiln_routes *own) {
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
static double least_microseconds(const kiln_routes *own, kiln_layer_part part, double piece_share) {
    const kiln_route *way = &own->of[part];
    const kiln_tensor *given = &way->given.tensor;
    const kiln_span span = own->request->problem->operands[way->given.place.operand].span;
    const int64_t elements = kiln_element_count(given);
    const int64_t bytes = elements * kiln_element_bytes(given);
    const double padding =
        (double)((kiln_element_count(&way->inner.tensor) - elements) * kiln_element_bytes(given));
    double moved = (double)bytes + (double)kiln_min(bytes, span.end - span.first);
    if (part != KILN_LAYER_W && way->is_padded) {
        moved += padding * (!way->is_result * piece_share + touched_share(own->layer));
    }
    return (1 + kiln_needs_zeros(way)) * KILN_LAUNCH_MICROSECONDS +
           kiln_memory_microseconds(own->request->device, own->section_rows == 0 ? moved : 0);
}

/* A plan can often tell so without choosing any child. */
static bool is_beaten(const kiln_routes *own, double piece_share) {
    const kiln_request *request = own->request;
    double least = kiln_layer_least_microseconds(request->device, kiln_layer_of(request));
    for (kiln_layer_part part = KILN_LAYER_X; part <= KILN_LAYER_W; part++) {
        least += own->of[part].is_copied ? least_microseconds(own, part, piece_share) : 0;
    }
    return least >= request->time_to_beat;
}

/* Chooses the piece and the sections, or refuses. */
static bool cut_to_fit(kiln_routes *own, int64_t batch) {
    kiln_route *weights = &own->of[KILN_LAYER_W];
    if (weights->is_result && choose_piece(own, batch) < batch) {
        /* The pieces add to one another in f32. */
        weights->inner.tensor.dtype = KILN_F32;
        weights->is_copied = own->accumulates = true;
    }
    const int64_t piece = choose_piece(own, batch);
    own->piece = kiln_max(piece, 1);
    own->section_rows = piece == 0 ? choose_section_rows(own) : 0;
    return piece > 0 || own->section_rows > 0 ||
           kiln_refuse(own->request, "the copies of a few rows do not fit in the workspace");
}

bool kiln_find_routes(const kiln_request *request, const kiln_conv_copying *how, kiln_routes *own) {
    const kiln_conv_layer *layer = &kiln_layer_of(request)->layer;
    const kiln_tensor *x = &layer->tensors[KILN_LAYER_X];
    const kiln_tensor *w = &layer->tensors[KILN_LAYER_W];
    const kiln_channel_counts counts = {layer->groups, w->lengths[1],
                                        w->lengths[0] / layer->groups};
    if (request->is_hasty || kiln_element_count(x) == 0 || kiln_element_count(w) == 0) {
        return false; /* general instances gain nothing from a copy */
    }
    const int64_t vector = VECTOR_BYTES / kiln_element_bytes(&request->problem->operands[0].tensor);
    own->request = request;
    own->how = how;
    own->layer = layer;
    own->counts = counts;
    own->padded = how->pads ? pad(counts, vector) : counts;
    own->accumulates = layer->accumulate != 0;
    const bool needs_channels = own->padded.channels != counts.channels &&
                                (request->instance != NULL || !patches_fill_vectors(layer));
    if (how->pads && !needs_channels && own->padded.filters == counts.filters &&
        own->padded.groups == counts.groups) {
        return false;
    }
    bool changes = false;
    for (int operand = 0; operand < KILN_LAYER_OPERANDS; operand++) {
        find_route(own, operand);
        const kiln_route *way = &own->of[layer->direction->parts[operand]];
        changes |= how->pads ? way->is_padded : way->is_copied;
    }
    return changes && cut_to_fit(own, x->lengths[0]) &&
           !is_beaten(own, (double)own->piece / (double)x->lengths[0]);
}
