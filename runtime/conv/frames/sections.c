#include "conv/frames/sections.h"

#include "core/arithmetic.h"

static int64_t rows_of(const kiln_conv_layer *layer, kiln_layer_part part) {
    return layer->tensors[part].lengths[2];
}

static int64_t reach_of(const kiln_conv_layer *layer) {
    return (rows_of(layer, KILN_LAYER_W) - 1) * layer->dilations[0] + 1;
}

/* The inputs from the first window's start to the last one's end. */
static int64_t span_of(const kiln_conv_layer *layer, int64_t outputs) {
    return (outputs - 1) * layer->strides[0] + reach_of(layer);
}

kiln_layer_part kiln_conv_cut_part(const kiln_conv_layer *layer) {
    return layer->direction->parts[KILN_LAYER_RESULT] == KILN_LAYER_X ? KILN_LAYER_X : KILN_LAYER_Y;
}

kiln_conv_section kiln_conv_whole_section(const kiln_conv_layer *layer) {
    return (kiln_conv_section){.rows = {rows_of(layer, KILN_LAYER_X), rows_of(layer, KILN_LAYER_Y)},
                               .pad = layer->pads[0],
                               .pad_end = layer->pads_end[0],
                               .count = 1};
}

/* Windows that lie wholly in the padding get no inputs. */
static kiln_conv_section under_outputs(const kiln_conv_layer *layer, int64_t first, int64_t rows) {
    const int64_t start = first * layer->strides[0] - layer->pads[0];
    const int64_t begin = kiln_clamp(start, 0, rows_of(layer, KILN_LAYER_X));
    const int64_t end = kiln_clamp(start + span_of(layer, rows), 0, rows_of(layer, KILN_LAYER_X));
    return (kiln_conv_section){.first = {end > begin ? begin : 0, first},
                               .rows = {end - begin, rows},
                               .pad = end > begin ? begin - start : 0};
}

/* The first window starts at or before the first input, even if it ends before it. */
static kiln_conv_section over_inputs(const kiln_conv_layer *layer, int64_t first, int64_t rows) {
    const int64_t stride = layer->strides[0];
    const int64_t last_output = rows_of(layer, KILN_LAYER_Y) - 1;
    const int64_t padded = first + layer->pads[0];
    const int64_t reaching = kiln_ceil_div(kiln_max(padded - reach_of(layer) + 1, 0), stride);
    const int64_t begin = kiln_min(kiln_min(reaching, padded / stride), last_output);
    const int64_t last = kiln_min((padded + rows - 1) / stride, last_output);
    return (kiln_conv_section){
        .first = {first, begin}, .rows = {rows, last - begin + 1}, .pad = padded - begin * stride};
}

static kiln_conv_section find_section(const kiln_conv_layer *layer, int64_t first, int64_t rows) {
    kiln_conv_section found = kiln_conv_cut_part(layer) == KILN_LAYER_X
                                  ? over_inputs(layer, first, rows)
                                  : under_outputs(layer, first, rows);
    const int64_t span = span_of(layer, found.rows[KILN_LAYER_Y]);
    found.pad_end = kiln_max(span - found.pad - found.rows[KILN_LAYER_X], 0);
    return found;
}

static bool continues(const kiln_conv_section *run, const kiln_conv_section *next) {
    bool is_like = next->pad == run->pad && next->pad_end == run->pad_end;
    for (kiln_layer_part part = KILN_LAYER_X; part <= KILN_LAYER_Y; part++) {
        is_like &= next->rows[part] == run->rows[part] &&
                   (run->count == 1 ||
                    next->first[part] == run->first[part] + run->count * run->steps[part]);
    }
    return is_like;
}

kiln_conv_section kiln_conv_find_sections(const kiln_conv_layer *layer, int64_t first,
                                          int64_t rows) {
    const int64_t end = rows_of(layer, kiln_conv_cut_part(layer));
    kiln_conv_section run = find_section(layer, first, kiln_min(rows, end - first));
    for (run.count = 1; first + (run.count + 1) * rows <= end; run.count++) {
        const kiln_conv_section next = find_section(layer, first + run.count * rows, rows);
        if (!continues(&run, &next)) {
            break;
        }
        for (kiln_layer_part part = KILN_LAYER_X; part <= KILN_LAYER_Y && run.count == 1; part++) {
            run.steps[part] = next.first[part] - run.first[part];
        }
    }
    return run;
}

int64_t kiln_conv_most_rows(const kiln_conv_layer *layer, kiln_layer_part part, int64_t rows) {
    if (part != kiln_conv_cut_part(layer)) {
        rows = part == KILN_LAYER_X ? span_of(layer, rows)
                                    : (rows + reach_of(layer) - 2) / layer->strides[0] + 2;
    }
    return kiln_min(rows, rows_of(layer, part));
}
