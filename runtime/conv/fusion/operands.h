/* Where a convolution's problem keeps what is fused into it, in any direction. */
#ifndef KILN_CONV_FUSION_OPERANDS_H
#define KILN_CONV_FUSION_OPERANDS_H

#include "conv/fusion/args.h"
#include "conv/layer.h"

/* The functions' slots. A call's scalars are KILN_MAX_SCALARS for each, in this order. */
enum { KILN_SLOT_AFTER, KILN_SLOT_BEFORE, KILN_CONV_SLOTS = KILN_SLOT_BEFORE + 2 };

enum { KILN_FUSED_SCALARS = KILN_CONV_SLOTS * KILN_MAX_SCALARS };

/* What an instance must be able to do besides. */
enum { KILN_NEEDS_STATISTICS = 1 };

/* After the layer's operands come each slot's further inputs, and then these. One of rank 1 has a
 * value for each channel. */
enum {
    KILN_FUSED_OUTPUTS = KILN_LAYER_OPERANDS + KILN_CONV_SLOTS * KILN_FURTHER_INPUTS,
    KILN_FUSED_MEAN = KILN_FUSED_OUTPUTS + KILN_MAX_OUTPUTS - 1,
    KILN_FUSED_VARIANCE,
    KILN_FUSED_OPERANDS
};

_Static_assert(KILN_FUSED_OPERANDS <= KILN_MAX_OPERANDS, "a problem must hold every operand");

static inline int kiln_first_fused_input(int slot) {
    return KILN_LAYER_OPERANDS + slot * KILN_FURTHER_INPUTS;
}

/* The layer's operand that a slot's function is applied to. */
static inline int kiln_slot_operand(int slot) {
    return slot == KILN_SLOT_AFTER ? KILN_LAYER_RESULT : slot - KILN_SLOT_BEFORE;
}

static inline bool kiln_is_weights(const kiln_conv_layer *layer, int operand) {
    return layer->direction->parts[operand] == KILN_LAYER_W;
}

static inline int kiln_channel_axis(const kiln_conv_layer *layer, int operand) {
    return kiln_is_weights(layer, operand) ? 0 : 1;
}

static inline bool kiln_is_fused(const kiln_problem *problem) {
    return problem->needs != 0 || problem->functions[KILN_SLOT_AFTER] != NULL ||
           problem->functions[KILN_SLOT_BEFORE] != NULL ||
           problem->functions[KILN_SLOT_BEFORE + 1] != NULL;
}

/* Checks the fusion against a checked layer, and adds its functions and operands to the problem. */
kiln_status kiln_add_fusion(const kiln_conv_layer *layer, kiln_problem *problem,
                            const kiln_fusion *given);

/* Gives the call the buffers of the problem's fusion, and its scalars in `scalars`. */
kiln_status kiln_bind_fusion(const kiln_problem *problem, const kiln_fusion_buffers *given,
                             kiln_call *call, double scalars[KILN_FUSED_SCALARS]);

#endif
