/* Frames that hand any direction's instances the layout that they are tuned for: channels-last, in
 * whole and aligned vectors. Other operands go through packed copies in the workspace, a few
 * samples at a time. */
#ifndef KILN_CONV_FRAMES_COPIES_H
#define KILN_CONV_FRAMES_COPIES_H

#include "conv/layer.h"
#include "core/child.h"

typedef struct kiln_conv_copying {
    /* Describes a problem without frames for the other layer, and calls kiln_add_main(). */
    bool (*add_main)(const kiln_request *request, kiln_schedule *schedule,
                     const kiln_conv_layer *inner, const kiln_place *places);
    /* Zero channels and filters, or whole groups of them, fill the last vector. */
    bool pads;
    /* The weights' fast axis is to be K, not C. */
    bool transposes_weights;
} kiln_conv_copying;

/* The body of a kiln_frame. It is false where no operand would change. */
bool kiln_conv_schedule_copies(const kiln_request *request, kiln_schedule *schedule,
                               const kiln_conv_copying *how);

#endif
