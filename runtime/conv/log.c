#include "conv/log.h"

#include "conv/fusion/operands.h"
#include "core/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The bench takes further operands in the order of the calls below. It gives one whose name is
 * already taken a prefix, as in x.scale. */
typedef struct speller {
    kiln_line line;
    int count;
    const char *taken[KILN_MAX_OPERANDS];
    char per_channel[1024], channel_sums[1024]; /* names, each after a comma */
} speller;

static bool take_name(speller *own, const char *name) {
    for (int index = 0; index < own->count; index++) {
        if (strcmp(own->taken[index], name) == 0) {
            return false;
        }
    }
    own->taken[own->count++] = name;
    return true;
}

static void list_once(char list[1024], const char *name) {
    const size_t length = strlen(name);
    for (const char *comma = strchr(list, ','); comma != NULL; comma = strchr(comma + 1, ',')) {
        if (strcspn(comma + 1, ",") == length && memcmp(comma + 1, name, length) == 0) {
            return;
        }
    }
    snprintf(list + strlen(list), 1024 - strlen(list), ",%s", name);
}

/* Operands `first` to `end` - 1 go with the layer's operand `anchor`. */
static void spell_further(speller *own, int first, int end, int anchor) {
    static const kiln_tensor for_each_channel = {.dtype = KILN_F32, .rank = 1, .strides = {1}};
    const kiln_operand *operands = own->line.problem->operands;
    for (int index = first; index < end && operands[index].name != NULL; index++) {
        const kiln_operand *operand = &operands[index];
        const bool has_channels = operand->tensor.rank == 1;
        char name[128];
        snprintf(name, sizeof name, "%s.%s",
                 anchor == KILN_LAYER_RESULT ? "after" : operands[anchor].name, operand->name);
        kiln_spell_operand(&own->line, take_name(own, operand->name) ? operand->name : name,
                           &operand->tensor,
                           has_channels ? &for_each_channel : &operands[anchor].tensor);
        if (has_channels && index < KILN_FUSED_MEAN) {
            list_once(operand->is_output ? own->channel_sums : own->per_channel, operand->name);
        }
    }
}

static void spell_fusion(speller *own) {
    const kiln_problem *problem = own->line.problem;
    for (int index = 0; index < KILN_LAYER_OPERANDS; index++) {
        take_name(own, problem->operands[index].name);
    }
    kiln_spell_if(&own->line, problem->operands[KILN_FUSED_MEAN].name != NULL, "--statistics");
    spell_further(own, KILN_FUSED_MEAN, KILN_FUSED_OPERANDS, KILN_LAYER_RESULT);
    for (int slot = 0; slot < KILN_CONV_SLOTS; slot++) {
        const kiln_function *function = problem->functions[slot];
        const int anchor = kiln_slot_operand(slot);
        if (function != NULL && slot == KILN_SLOT_AFTER) {
            kiln_spell(&own->line, "--after %s", function->name);
        } else if (function != NULL) {
            kiln_spell(&own->line, "--before %s=%s", problem->operands[anchor].name,
                       function->name);
        }
        spell_further(own, kiln_first_fused_input(slot), kiln_first_fused_input(slot + 1), anchor);
        if (slot == KILN_SLOT_AFTER) {
            spell_further(own, KILN_FUSED_OUTPUTS, KILN_FUSED_MEAN, anchor);
        }
    }
    if (own->per_channel[0] != '\0') {
        kiln_spell(&own->line, "--per-channel %s", own->per_channel + 1);
    }
    if (own->channel_sums[0] != '\0') {
        kiln_spell(&own->line, "--channel-sum %s", own->channel_sums + 1);
    }
}

kiln_status kiln_log_conv(const kiln_problem *problem, const kiln_conv_layer *layer) {
    int x = 0;
    while (layer->direction->parts[x] != KILN_LAYER_X) {
        x++;
    }
    speller own;
    kiln_line *line = &own.line;
    if (!kiln_begin_line(line, problem, x)) {
        return KILN_OK;
    }
    const kiln_tensor *w = &layer->tensors[KILN_LAYER_W];
    kiln_spell(line, "--filters %" PRId64, w->lengths[0]);
    if (layer->groups > 1) {
        kiln_spell(line, "--groups %" PRId64, layer->groups);
    }
    kiln_spell_window(line, w->rank - 2, w->lengths + 2, layer->strides, layer->dilations,
                      layer->pads, layer->pads_end);
    kiln_spell_if(line, layer->math == KILN_MATH_TF32, "--math tf32");
    kiln_spell_if(line, layer->accumulate != 0, "--accumulate");
    kiln_spell_data(line, 0, KILN_LAYER_OPERANDS);
    own.count = 0;
    own.per_channel[0] = own.channel_sums[0] = '\0';
    spell_fusion(&own);
    return kiln_end_line(line);
}
