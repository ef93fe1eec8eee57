#include "conv/frames/frames.h"

#include "conv/frames/copies.h"
#include "conv/frames/patches.h"
#include "conv/plan.h"

static bool add_layer(const kiln_request *request, kiln_schedule *schedule,
                      const kiln_conv_layer *layer, const kiln_place *places,
                      kiln_frame *const *frames) {
    kiln_layer_problem inner;
    if (kiln_describe_layer(&inner, layer) != KILN_OK) {
        return false;
    }
    inner.common.frames = frames;
    return kiln_add_main(request, schedule, &inner.common, places);
}

static bool with_merged_taps(const kiln_request *request, kiln_schedule *schedule) {
    static const kiln_place places[] = {{.operand = 0}, {.operand = 1}, {.operand = 2}};
    kiln_conv_layer merged = kiln_layer_of(request)->layer;
    return kiln_conv_merge_taps(&merged) && add_layer(request, schedule, &merged, places, NULL);
}

static bool add_main(const kiln_request *request, kiln_schedule *schedule,
                     const kiln_conv_layer *layer, const kiln_place *places) {
    static kiln_frame *const frames[] = {with_merged_taps, NULL};
    kiln_conv_layer merged = *layer;
    if (request->instance == NULL && kiln_conv_wide_patch(layer) > 0 &&
        kiln_conv_merge_taps(&merged)) {
        return add_layer(request, schedule, &merged, places, NULL);
    }
    return add_layer(request, schedule, layer, places, frames);
}

/* Hopper reads TF32 only with the depth fast, and a data gradient's depth is K. */
static bool copy(const kiln_request *request, kiln_schedule *schedule, bool pads) {
    const kiln_conv_layer *layer = &kiln_layer_of(request)->layer;
    const kiln_conv_copying how = {
        .add_main = add_main,
        .pads = pads,
        .transposes_weights = layer->direction->parts[KILN_LAYER_RESULT] == KILN_LAYER_X &&
                              layer->math == KILN_MATH_TF32 && layer->groups == 1,
    };
    return kiln_conv_schedule_copies(request, schedule, &how);
}

static bool through_copies(const kiln_request *request, kiln_schedule *schedule) {
    return copy(request, schedule, false);
}

static bool through_padded_copies(const kiln_request *request, kiln_schedule *schedule) {
    return copy(request, schedule, true);
}

kiln_frame *const kiln_conv_frames[] = {with_merged_taps, through_copies, through_padded_copies,
                                        NULL};
