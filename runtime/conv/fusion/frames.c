/* The functions before come off first, then the statistics, then the function after, so a plan
 * meets each remainder once. The order changes only where an input's copy is too large to make
 * whole, and what would remain cannot be run in pieces. */
#include "conv/fusion/frames.h"

#include "batchnorm/child.h"
#include "conv/frames/copies.h"
#include "conv/fusion/pieces.h"
#include "core/arithmetic.h"
#include "elementwise/child.h"

static bool has_before(const kiln_problem *problem) {
    return problem->functions[KILN_SLOT_BEFORE] != NULL ||
           problem->functions[KILN_SLOT_BEFORE + 1] != NULL;
}

static bool is_channel_sum(const kiln_problem *problem, int number) {
    return problem->operands[KILN_FUSED_OUTPUTS + number].tensor.rank == 1;
}

static int count_channel_sums(const kiln_problem *problem) {
    int count = 0;
    for (int number = 0; number < KILN_MAX_OUTPUTS - 1; number++) {
        count += is_channel_sum(problem, number);
    }
    return count;
}

static int64_t bytes_of(const kiln_tensor *tensor, kiln_dtype dtype) {
    return kiln_element_count(tensor) * (int64_t)kiln_dtype_size(dtype);
}

/* What is left for the main child, if a later pass is sure to move so many bytes. */
static kiln_request less_a_pass(const kiln_request *request, int64_t bytes) {
    kiln_request rest = *request;
    rest.time_to_beat -=
        KILN_LAUNCH_MICROSECONDS + kiln_memory_microseconds(request->device, (double)bytes);
    return rest;
}

/* Applies a slot's function to a piece. `outputs` has a view for each of the function's. */
static bool add_function(const kiln_request *request, kiln_schedule *schedule, int slot,
                         kiln_piece piece, const kiln_view *input, const kiln_view *outputs) {
    const kiln_layer_problem *problem = kiln_layer_of(request);
    const kiln_function *function = problem->common.functions[slot];
    function = function != NULL ? function : &kiln_defined_function_copy;
    const int axis = kiln_channel_axis(&problem->layer, kiln_slot_operand(slot));
    kiln_view views[KILN_MAX_INPUTS + KILN_MAX_OUTPUTS] = {*input};
    for (int number = 1; number < (int)function->input_count; number++) {
        const kiln_view own =
            kiln_piece_of(problem, kiln_first_fused_input(slot) + number - 1, piece);
        views[number] = own;
        if (own.tensor.rank == 1) {
            views[number].tensor = input->tensor;
            views[number].tensor.dtype = own.tensor.dtype;
            for (int other = 0; other < input->tensor.rank; other++) {
                views[number].tensor.strides[other] = other == axis ? own.tensor.strides[0] : 0;
            }
        }
    }
    for (size_t number = 0; number < function->output_count; number++) {
        views[function->input_count + number] = outputs[number];
    }
    return kiln_add_function(request, schedule, function, views, slot * KILN_MAX_SCALARS);
}

/* Whether the pieces of a batch can be run one by one, with all but the functions before. Those of
 * a weight gradient add to one another. */
static bool rest_takes_pieces(const kiln_layer_problem *problem) {
    const kiln_problem *common = &problem->common;
    if (common->needs != 0 || count_channel_sums(common) > 0) {
        return false;
    }
    return !kiln_is_weights(&problem->layer, KILN_LAYER_RESULT) ||
           (common->functions[KILN_SLOT_AFTER] == NULL &&
            common->operands[KILN_LAYER_RESULT].tensor.dtype == KILN_F32);
}

/* Of the copies of the inputs that have samples. */
static int64_t bytes_before(const kiln_layer_problem *problem) {
    int64_t bytes = 0;
    for (int operand = 0; operand < KILN_LAYER_RESULT; operand++) {
        const kiln_tensor *tensor = &problem->common.operands[operand].tensor;
        if (problem->common.functions[KILN_SLOT_BEFORE + operand] != NULL &&
            !kiln_is_weights(&problem->layer, operand)) {
            bytes += bytes_of(tensor, tensor->dtype);
        }
    }
    return bytes;
}

static bool can_take_off_before(const kiln_request *request) {
    const kiln_layer_problem *problem = kiln_layer_of(request);
    const int64_t bytes = bytes_before(problem);
    const int64_t batch = kiln_batch_of(problem);
    return has_before(&problem->common) &&
           (rest_takes_pieces(problem) || ((size_t)bytes < request->workspace_limit &&
                                           kiln_samples_at_once(request, bytes) == batch));
}

/* `copies` has the values of the functions before, for each input that has one. */
static bool add_pieces_before(const kiln_request *request, kiln_schedule *schedule,
                              const kiln_view *copies, kiln_piece piece, bool accumulates) {
    const kiln_layer_problem *problem = kiln_layer_of(request);
    kiln_remainder rest = kiln_remainder_of(problem, piece, KILN_KEEP_AFTER | KILN_KEEP_STATISTICS);
    rest.accumulates = accumulates;
    kiln_begin_loop(schedule, piece.turns);
    for (int operand = 0; operand < KILN_LAYER_RESULT; operand++) {
        const int slot = KILN_SLOT_BEFORE + operand;
        if (problem->common.functions[slot] == NULL) {
            continue;
        }
        const kiln_view given = rest.views[operand];
        rest.views[operand] = copies[operand];
        rest.views[operand].tensor.lengths[0] = given.tensor.lengths[0];
        if (!kiln_is_weights(&problem->layer, operand) &&
            !add_function(request, schedule, slot, piece, &given, &rest.views[operand])) {
            return false;
        }
    }
    return kiln_add_remainder(request, schedule, &rest);
}

static bool without_before(const kiln_request *asked, kiln_schedule *schedule) {
    if (!can_take_off_before(asked)) {
        return false;
    }
    const kiln_layer_problem *problem = kiln_layer_of(asked);
    kiln_piece pieces[2];
    const int piece_count =
        kiln_cut_batch(problem, kiln_samples_at_once(asked, bytes_before(problem)), pieces);
    kiln_view copies[KILN_LAYER_RESULT];
    for (int operand = 0; operand < KILN_LAYER_RESULT; operand++) {
        if (problem->common.functions[KILN_SLOT_BEFORE + operand] != NULL) {
            const kiln_tensor given = kiln_piece_of(problem, operand, pieces[0]).tensor;
            copies[operand] = kiln_hold_channels_last(schedule, &given, given.dtype);
        }
    }
    const kiln_request request = kiln_within_usual_workspace(asked, schedule);
    const kiln_view second = kiln_operand_view(&problem->common, 1);
    const kiln_view result = kiln_operand_view(&problem->common, KILN_LAYER_RESULT);
    const bool has_weights_function = kiln_is_weights(&problem->layer, 1) &&
                                      problem->common.functions[KILN_SLOT_BEFORE + 1] != NULL;
    const bool starts_sums = kiln_is_weights(&problem->layer, KILN_LAYER_RESULT) &&
                             pieces[0].count < kiln_batch_of(problem) &&
                             problem->layer.accumulate == 0;
    bool is_added = (!has_weights_function || add_function(&request, schedule, KILN_SLOT_BEFORE + 1,
                                                           pieces[0], &second, &copies[1])) &&
                    (!starts_sums || kiln_add_zeros(&request, schedule, &result));
    for (int index = 0; index < piece_count && is_added; index++) {
        is_added = add_pieces_before(&request, schedule, copies, pieces[index],
                                     starts_sums || problem->layer.accumulate != 0);
    }
    return is_added;
}

static bool without_statistics(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_layer_problem *problem = kiln_layer_of(request);
    if (problem->common.needs == 0 || can_take_off_before(request)) {
        return false;
    }
    const kiln_view result = kiln_operand_view(&problem->common, KILN_LAYER_RESULT);
    const kiln_view mean = kiln_operand_view(&problem->common, KILN_FUSED_MEAN);
    const kiln_view variance = kiln_operand_view(&problem->common, KILN_FUSED_VARIANCE);
    const kiln_request main = less_a_pass(request, bytes_of(&result.tensor, result.tensor.dtype));
    const kiln_remainder rest =
        kiln_remainder_of(problem, kiln_whole_batch(problem), KILN_KEEP_BEFORE | KILN_KEEP_AFTER);
    return kiln_add_remainder(&main, schedule, &rest) &&
           kiln_add_channel_moments(request, schedule, &result,
                                    kiln_channel_axis(&problem->layer, KILN_LAYER_RESULT), &mean,
                                    &variance);
}

/* What without_after() keeps in the workspace. */
typedef struct held_after {
    /* Of one piece: the f32 sums, and the values of each further output that is to be summed. */
    kiln_view values[KILN_MAX_OUTPUTS];
    /* Where there are several pieces, a row of channel sums for each. */
    kiln_view subtotals[KILN_MAX_OUTPUTS - 1];
    int64_t samples, piece_count;
} held_after;

static kiln_view piece_totals(const kiln_layer_problem *problem, const held_after *held, int number,
                              kiln_piece piece) {
    if (held->piece_count == 1) {
        return kiln_operand_view(&problem->common, KILN_FUSED_OUTPUTS + number);
    }
    const kiln_view *rows = &held->subtotals[number];
    const int64_t channels = rows->tensor.lengths[1];
    kiln_view row = {{KILN_F32, 1, {channels}, {1}}, rows->place};
    row.place.step = channels * (int64_t)sizeof(float);
    row.place.offset += piece.first / held->samples * row.place.step;
    return row;
}

static bool add_pieces_after(const kiln_request *request, kiln_schedule *schedule,
                             const held_after *held, kiln_piece piece) {
    const kiln_layer_problem *problem = kiln_layer_of(request);
    kiln_remainder rest = kiln_remainder_of(problem, piece, KILN_KEEP_BEFORE);
    kiln_view *sums = &rest.views[KILN_LAYER_RESULT];
    kiln_view outputs[KILN_MAX_OUTPUTS] = {*sums};
    *sums = held->values[0];
    sums->tensor.lengths[0] = outputs[0].tensor.lengths[0];
    for (int number = 0; number < KILN_MAX_OUTPUTS - 1; number++) {
        outputs[1 + number] = is_channel_sum(&problem->common, number)
                                  ? (kiln_view){sums->tensor, held->values[1 + number].place}
                                  : kiln_piece_of(problem, KILN_FUSED_OUTPUTS + number, piece);
    }
    const kiln_request main = less_a_pass(request, piece.turns * bytes_of(&sums->tensor, KILN_F32));
    kiln_begin_loop(schedule, piece.turns);
    bool is_added = (!rest.accumulates || kiln_add_copy(request, schedule, &outputs[0], sums)) &&
                    kiln_add_remainder(&main, schedule, &rest) &&
                    add_function(request, schedule, KILN_SLOT_AFTER, piece, sums, outputs);
    const int axis = kiln_channel_axis(&problem->layer, KILN_LAYER_RESULT);
    for (int number = 0; number < KILN_MAX_OUTPUTS - 1 && is_added; number++) {
        if (is_channel_sum(&problem->common, number)) {
            const kiln_view totals = piece_totals(problem, held, number, piece);
            is_added =
                kiln_add_channel_sums(request, schedule, &outputs[1 + number], axis, &totals);
        }
    }
    return is_added;
}

static bool add_subtotals(const kiln_request *request, kiln_schedule *schedule,
                          const held_after *held) {
    const kiln_problem *problem = request->problem;
    kiln_begin_loop(schedule, 1);
    for (int number = 0; number < KILN_MAX_OUTPUTS - 1 && held->piece_count > 1; number++) {
        const kiln_view totals = kiln_operand_view(problem, KILN_FUSED_OUTPUTS + number);
        if (is_channel_sum(problem, number) &&
            !kiln_add_channel_sums(request, schedule, &held->subtotals[number], 1, &totals)) {
            return false;
        }
    }
    return true;
}

static held_after hold_after(const kiln_layer_problem *problem, kiln_schedule *schedule,
                             kiln_piece first) {
    const kiln_tensor largest = kiln_piece_of(problem, KILN_LAYER_RESULT, first).tensor;
    held_after held = {
        .values = {kiln_hold_channels_last(schedule, &largest, KILN_F32)},
        .samples = first.count,
        .piece_count = first.count > 0 ? kiln_ceil_div(kiln_batch_of(problem), first.count) : 1,
    };
    const kiln_tensor rows = {.rank = 2, .lengths = {held.piece_count, largest.lengths[1]}};
    for (int number = 0; number < KILN_MAX_OUTPUTS - 1; number++) {
        if (is_channel_sum(&problem->common, number)) {
            held.values[1 + number] = kiln_hold_channels_last(schedule, &largest, KILN_F32);
            if (held.piece_count > 1) {
                held.subtotals[number] = kiln_hold_channels_last(schedule, &rows, KILN_F32);
            }
        }
    }
    return held;
}

/* It also serves a 16-bit weight gradient with no function after, whose pieces must add in f32. */
static bool without_after(const kiln_request *asked, kiln_schedule *schedule) {
    const kiln_layer_problem *problem = kiln_layer_of(asked);
    if (problem->common.needs != 0 || can_take_off_before(asked)) {
        return false;
    }
    const kiln_tensor *result = &problem->common.operands[KILN_LAYER_RESULT].tensor;
    const int64_t bytes = bytes_of(result, KILN_F32) * (1 + count_channel_sums(&problem->common));
    const bool takes_pieces = !kiln_is_weights(&problem->layer, KILN_LAYER_RESULT);
    kiln_piece pieces[2];
    const int loops =
        kiln_cut_batch(problem, kiln_samples_at_once(asked, takes_pieces ? bytes : 0), pieces);
    const held_after held = hold_after(problem, schedule, pieces[0]);
    const kiln_request request = kiln_within_usual_workspace(asked, schedule);
    bool is_added = true;
    for (int index = 0; index < loops && is_added; index++) {
        is_added = add_pieces_after(&request, schedule, &held, pieces[index]);
    }
    return is_added && add_subtotals(&request, schedule, &held);
}

/* An epilogue's operands go with the result, so that must stay whole and unpadded. */
static bool add_fused_main(const kiln_request *request, kiln_schedule *schedule,
                           const kiln_conv_layer *layer, const kiln_place *places) {
    const kiln_layer_problem *outer = kiln_layer_of(request);
    const kiln_tensor *result = &layer->tensors[layer->direction->parts[KILN_LAYER_RESULT]];
    const kiln_tensor *given = &outer->common.operands[KILN_LAYER_RESULT].tensor;
    kiln_place all[KILN_FUSED_OPERANDS] = {places[0], places[1], places[KILN_LAYER_RESULT]};
    kiln_layer_problem inner;
    if (result->lengths[0] != given->lengths[0] || result->lengths[1] != given->lengths[1] ||
        kiln_describe_layer(&inner, layer) != KILN_OK) {
        return false;
    }
    kiln_keep_fused(outer, kiln_whole_batch(outer), KILN_KEEP_AFTER | KILN_KEEP_STATISTICS,
                    &inner.common, all);
    inner.common.frames = NULL;
    return kiln_add_main(request, schedule, &inner.common, all);
}

static bool copy(const kiln_request *request, kiln_schedule *schedule, bool pads) {
    const kiln_layer_problem *problem = kiln_layer_of(request);
    const kiln_conv_copying how = {.add_main = add_fused_main, .pads = pads};
    return !has_before(&problem->common) && !kiln_is_weights(&problem->layer, KILN_LAYER_RESULT) &&
           kiln_conv_schedule_copies(request, schedule, &how);
}

static bool fused_through_copies(const kiln_request *request, kiln_schedule *schedule) {
    return copy(request, schedule, false);
}

static bool fused_through_padded_copies(const kiln_request *request, kiln_schedule *schedule) {
    return copy(request, schedule, true);
}

kiln_frame *const kiln_fusion_frames[] = {
    fused_through_copies, fused_through_padded_copies,
    without_before,       without_statistics,
    without_after,        NULL,
};
