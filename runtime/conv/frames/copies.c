#include "conv/frames/copies.h"

#include "conv/frames/routes.h"
#include "conv/frames/sections.h"
#include "core/arithmetic.h"
#include "elementwise/child.h"

static bool add_copy(const kiln_routes *own, kiln_schedule *schedule, kiln_layer_part part,
                     const kiln_route *way, bool is_inward) {
    const kiln_view given = kiln_view_by_group(way->given, part, own->counts.groups, own->counts);
    const kiln_view inner = kiln_view_by_group(way->inner, part, own->padded.groups, own->counts);
    if (way->self_padded_length != 0) {
        return kiln_add_padding_copy(own->request, schedule, &given, &inner,
                                     way->self_padded_length);
    }
    return kiln_add_copy(own->request, schedule, is_inward ? &given : &inner,
                         is_inward ? &inner : &given);
}

static bool add_copy_in(const kiln_routes *own, kiln_schedule *schedule, kiln_layer_part part,
                        const kiln_route *way) {
    const bool is_read = !way->is_result || own->layer->accumulate != 0;
    return !way->is_copied || !is_read || add_copy(own, schedule, part, way, true);
}

static bool add_copy_out(const kiln_routes *own, kiln_schedule *schedule, kiln_layer_part part,
                         const kiln_route *way) {
    return !way->is_copied || !way->is_result || add_copy(own, schedule, part, way, false);
}

/* The padding of an input image is the end of each group, or the last groups. Its zeros are whole
 * vectors, of which the copy then overwrites the start. */
static bool add_zeros(const kiln_routes *own, kiln_schedule *schedule, kiln_layer_part part) {
    const kiln_route *way = &own->of[part];
    kiln_view zeros = way->inner;
    if (part != KILN_LAYER_W) {
        zeros = kiln_view_by_group(zeros, part, own->padded.groups, own->padded);
        const bool has_more_groups = own->padded.groups > own->counts.groups;
        const int axis = has_more_groups ? zeros.tensor.rank - 1 : 1;
        const int64_t step_bytes = zeros.tensor.strides[axis] * kiln_element_bytes(&zeros.tensor);
        int64_t kept = has_more_groups ? own->counts.groups
                                       : way->given.tensor.lengths[1] / own->counts.groups;
        kept -= kept % (KILN_COPY_VECTOR_BYTES / kiln_gcd(KILN_COPY_VECTOR_BYTES, step_bytes));
        zeros.tensor.lengths[axis] -= kept;
        zeros.place.offset += kept * step_bytes;
    }
    const bool starts_sums =
        part == KILN_LAYER_W && own->accumulates && own->layer->accumulate == 0;
    const bool is_needed = way->is_result ? starts_sums : kiln_needs_zeros(way);
    return !is_needed || kiln_add_zeros(own->request, schedule, &zeros);
}

/* Some samples, and a section of them. A loop goes on to the next so many samples, and its inner
 * loop through the sections that are alike. */
typedef struct portion {
    int64_t first, count;
    kiln_conv_section section;
} portion;

static kiln_route take_portion(const kiln_routes *own, kiln_layer_part part, const portion *taken) {
    kiln_route way = own->of[part];
    kiln_tensor *given = &way.given.tensor;
    const int64_t bytes = kiln_element_bytes(given);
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

static bool add_portion(const kiln_routes *own, kiln_schedule *schedule, const portion *taken) {
    kiln_conv_layer inner = *own->layer;
    const kiln_route ways[] = {
        [KILN_LAYER_X] = take_portion(own, KILN_LAYER_X, taken),
        [KILN_LAYER_Y] = take_portion(own, KILN_LAYER_Y, taken),
        [KILN_LAYER_W] = own->of[KILN_LAYER_W],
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
    return add_copy_in(own, schedule, KILN_LAYER_X, &ways[KILN_LAYER_X]) &&
           add_copy_in(own, schedule, KILN_LAYER_Y, &ways[KILN_LAYER_Y]) &&
           own->how->add_main(own->request, schedule, &inner, places) &&
           add_copy_out(own, schedule, KILN_LAYER_X, &ways[KILN_LAYER_X]) &&
           add_copy_out(own, schedule, KILN_LAYER_Y, &ways[KILN_LAYER_Y]);
}

static bool add_pieces(const kiln_routes *own, kiln_schedule *schedule, int64_t first,
                       int64_t count, int64_t turns) {
    const kiln_conv_layer *layer = own->layer;
    const int64_t rows = layer->tensors[kiln_conv_cut_part(layer)].lengths[2];
    const bool is_whole = own->section_rows == 0;
    int64_t row = 0;
    do {
        const kiln_conv_section section =
            is_whole ? kiln_conv_whole_section(layer)
                     : kiln_conv_find_sections(layer, row, own->section_rows);
        kiln_begin_nested_loop(schedule, turns, section.count);
        if (!add_portion(own, schedule, &(portion){first, count, section})) {
            return false;
        }
        row += section.count * own->section_rows;
    } while (!is_whole && row < rows);
    return true;
}

static bool add_children(kiln_routes *own, kiln_schedule *schedule) {
    const int64_t batch = own->layer->tensors[KILN_LAYER_X].lengths[0];
    const int64_t piece = own->piece;
    const kiln_route *weights = &own->of[KILN_LAYER_W];
    for (kiln_layer_part part = KILN_LAYER_X; part <= KILN_LAYER_W; part++) {
        kiln_route *way = &own->of[part];
        if (part != KILN_LAYER_W) {
            way->inner.tensor.lengths[0] = piece;
        }
        if (part != KILN_LAYER_W && own->section_rows > 0) {
            way->inner.tensor.lengths[2] = kiln_conv_most_rows(own->layer, part, own->section_rows);
            kiln_pack(&way->inner.tensor, 1);
        }
        way->inner = way->is_copied ? kiln_hold_view(schedule, &way->inner.tensor) : way->given;
    }
    if (!add_zeros(own, schedule, KILN_LAYER_X) || !add_zeros(own, schedule, KILN_LAYER_Y) ||
        !add_zeros(own, schedule, KILN_LAYER_W) ||
        !add_copy_in(own, schedule, KILN_LAYER_W, weights) ||
        !add_pieces(own, schedule, 0, piece, batch / piece) ||
        (batch % piece != 0 &&
         !add_pieces(own, schedule, batch - batch % piece, batch % piece, 1))) {
        return false;
    }
    kiln_begin_loop(schedule, 1);
    return add_copy_out(own, schedule, KILN_LAYER_W, weights);
}

bool kiln_conv_schedule_copies(const kiln_request *request, kiln_schedule *schedule,
                               const kiln_conv_copying *how) {
    kiln_routes routes;
    return kiln_find_routes(request, how, &routes) && add_children(&routes, schedule);
}
