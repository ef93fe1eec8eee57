#include "conv/fusion/pieces.h"

#include "conv/frames/frames.h"
#include "conv/fusion/frames.h"
#include "core/arithmetic.h"

#include <string.h>

/* A frame holds at most half of this, or of the caller's limit, and leaves the rest to its child.
 */
static const size_t USUAL_WORKSPACE_BYTES = 256000000;

static size_t usual_limit(const kiln_request *request) {
    return request->workspace_limit < USUAL_WORKSPACE_BYTES ? request->workspace_limit
                                                            : USUAL_WORKSPACE_BYTES;
}

int64_t kiln_samples_at_once(const kiln_request *request, int64_t bytes) {
    const int64_t batch = kiln_batch_of(kiln_layer_of(request));
    const int64_t room = (int64_t)usual_limit(request) / 2;
    if (bytes <= room) {
        return batch;
    }
    const int64_t most = kiln_max(room / (bytes / batch), 1);
    return kiln_ceil_div(batch, kiln_ceil_div(batch, most));
}

int kiln_cut_batch(const kiln_layer_problem *problem, int64_t samples, kiln_piece pieces[2]) {
    const int64_t batch = kiln_batch_of(problem);
    const int64_t turns = samples > 0 ? batch / samples : 1;
    pieces[0] = (kiln_piece){0, samples, turns};
    pieces[1] = (kiln_piece){turns * samples, batch - turns * samples, 1};
    return pieces[1].count > 0 ? 2 : 1;
}

/* The slot that an operand past the layer's own belongs to. */
static int slot_of(int operand) {
    return operand < KILN_FUSED_OUTPUTS ? (operand - KILN_LAYER_OPERANDS) / KILN_FURTHER_INPUTS
                                        : KILN_SLOT_AFTER;
}

kiln_view kiln_piece_of(const kiln_layer_problem *problem, int operand, kiln_piece piece) {
    const int anchor =
        operand < KILN_LAYER_OPERANDS ? operand : kiln_slot_operand(slot_of(operand));
    kiln_view view = kiln_operand_view(&problem->common, operand);
    if (view.tensor.rank > 1 && !kiln_is_weights(&problem->layer, anchor)) {
        const int64_t bytes = view.tensor.strides[0] * (int64_t)kiln_dtype_size(view.tensor.dtype);
        view.tensor.lengths[0] = piece.count;
        view.place.offset = piece.first * bytes;
        view.place.step = piece.turns > 1 ? piece.count * bytes : 0;
    }
    return view;
}

kiln_view kiln_hold_channels_last(kiln_schedule *schedule, const kiln_tensor *like,
                                  kiln_dtype dtype) {
    kiln_tensor packed =
        *like; /* stays if the packed one would be too large, and is then refused */
    (void)kiln_tensor_packed(&packed, dtype, like->rank, like->lengths, KILN_CHANNELS_LAST);
    packed.dtype = dtype;
    return kiln_hold_view(schedule, &packed);
}

kiln_request kiln_within_usual_workspace(const kiln_request *request,
                                         const kiln_schedule *schedule) {
    kiln_request within = *request;
    if (schedule->workspace_bytes <= USUAL_WORKSPACE_BYTES / 8 * 5) {
        within.workspace_limit = usual_limit(request);
    }
    return within;
}

static int part_of_slot(int slot) {
    return slot == KILN_SLOT_AFTER ? KILN_KEEP_AFTER : KILN_KEEP_BEFORE;
}

void kiln_keep_fused(const kiln_layer_problem *outer, kiln_piece piece, int kept,
                     kiln_problem *inner, kiln_place places[KILN_FUSED_OPERANDS]) {
    const kiln_problem *whole = &outer->common;
    for (int slot = 0; slot < KILN_CONV_SLOTS; slot++) {
        inner->functions[slot] = (kept & part_of_slot(slot)) != 0 ? whole->functions[slot] : NULL;
    }
    inner->needs = (kept & KILN_KEEP_STATISTICS) != 0 ? whole->needs : 0;
    for (int index = KILN_LAYER_OPERANDS; index < whole->operand_count; index++) {
        const kiln_operand *operand = &whole->operands[index];
        const int part =
            index >= KILN_FUSED_MEAN ? KILN_KEEP_STATISTICS : part_of_slot(slot_of(index));
        if (operand->name != NULL && (kept & part) != 0) {
            const kiln_view view = kiln_piece_of(outer, index, piece);
            (void)kiln_add_input(inner, index, operand->name, &view.tensor);
            inner->operands[index].is_output = operand->is_output;
            places[index] = view.place;
        }
    }
}

kiln_remainder kiln_remainder_of(const kiln_layer_problem *problem, kiln_piece piece, int kept) {
    kiln_remainder rest = {
        .accumulates = problem->layer.accumulate != 0, .piece = piece, .kept = kept};
    for (int operand = 0; operand < KILN_LAYER_OPERANDS; operand++) {
        rest.views[operand] = kiln_piece_of(problem, operand, piece);
    }
    return rest;
}

static bool is_the_same_layer(const kiln_layer_problem *outer, const kiln_remainder *rest) {
    bool is_same = rest->accumulates == (outer->layer.accumulate != 0);
    for (int operand = 0; operand < KILN_LAYER_OPERANDS && is_same; operand++) {
        const kiln_tensor *given = &outer->common.operands[operand].tensor;
        is_same = memcmp(&rest->views[operand].tensor, given, sizeof *given) == 0;
    }
    return is_same;
}

/* With nothing fused. A copy is quicker than a description, where it will do. */
static bool describe_remainder(const kiln_layer_problem *outer, const kiln_remainder *rest,
                               kiln_layer_problem *inner) {
    if (!outer->common.has_negative_stride && is_the_same_layer(outer, rest)) {
        kiln_problem *common = &inner->common;
        *inner = *outer;
        memset(&common->operands[KILN_LAYER_OPERANDS], 0,
               (size_t)(common->operand_count - KILN_LAYER_OPERANDS) * sizeof(kiln_operand));
        common->operand_count = KILN_LAYER_OPERANDS;
        common->frames = kiln_conv_frames;
        return true;
    }
    kiln_conv_layer layer = outer->layer;
    layer.accumulate = rest->accumulates;
    for (int operand = 0; operand < KILN_LAYER_OPERANDS; operand++) {
        layer.tensors[layer.direction->parts[operand]] = rest->views[operand].tensor;
    }
    return kiln_describe_layer(inner, &layer) == KILN_OK;
}

bool kiln_add_remainder(const kiln_request *request, kiln_schedule *schedule,
                        const kiln_remainder *rest) {
    const kiln_layer_problem *outer = kiln_layer_of(request);
    kiln_place places[KILN_FUSED_OPERANDS];
    for (int operand = 0; operand < KILN_LAYER_OPERANDS; operand++) {
        places[operand] = rest->views[operand].place;
    }
    kiln_layer_problem inner;
    if (!describe_remainder(outer, rest, &inner) ||
        schedule->microseconds + kiln_layer_least_microseconds(request->device, &inner) >=
            request->time_to_beat) {
        return false;
    }
    kiln_keep_fused(outer, rest->piece, rest->kept, &inner.common, places);
    if (kiln_is_fused(&inner.common)) {
        inner.common.frames = kiln_fusion_frames;
    }
    return kiln_add_main(request, schedule, &inner.common, places);
}
