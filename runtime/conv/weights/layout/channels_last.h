/* The frame of every algorithm that reads channels-last inputs.
 *
 * Its schedule function sees only problems that are not empty and whose x and dy are channels-last.
 * Its state begins with a kiln_conv_state, and it takes x, dy and the workspace from the call that
 * its launch function is given. The frame is then free to hand it repacked copies of inputs that
 * it would refuse as they are. */
#ifndef KILN_CONV_WEIGHTS_LAYOUT_CHANNELS_LAST_H
#define KILN_CONV_WEIGHTS_LAYOUT_CHANNELS_LAST_H

#include "conv/weights/split/split.h"

/* A problem as it would be with copies of its inputs. */
typedef struct kiln_conv_repacking {
    size_t
        bytes; /* of the copies: 0 if none would change anything, SIZE_MAX if too large to make */
    double microseconds;         /* to make them */
    double reading_microseconds; /* of the inputs afterwards: no algorithm estimates less */
    kiln_conv_copy copies[KILN_CONV_INPUTS];
    kiln_conv_problem problem;
} kiln_conv_repacking;

/* Each is worked out when the first instance asks for it. They are indexed by whether the buffers
 * are misaligned, and whether channels are padded. */
struct kiln_conv_repackings {
    bool is_known[2][2];
    kiln_conv_repacking forms[2][2];
};

bool kiln_conv_schedule_channels_last(const kiln_algorithm *inner, const kiln_request *request,
                                      kiln_schedule *schedule);
kiln_status kiln_conv_launch_channels_last(const kiln_algorithm *inner,
                                           const kiln_schedule *schedule, const kiln_call *call);

/* Defines the kiln_algorithm `name` from two such functions. */
#define KILN_CONV_CHANNELS_LAST_ALGORITHM(name, schedule_function, launch_function)                \
    static const kiln_algorithm name##_inner = {.schedule = (schedule_function),                   \
                                                .launch = (launch_function)};                      \
    static bool name##_schedule(const kiln_request *asked, kiln_schedule *made) {                  \
        return kiln_conv_schedule_channels_last(&name##_inner, asked, made);                       \
    }                                                                                              \
    static kiln_status name##_launch(const kiln_schedule *made, const kiln_call *call) {           \
        return kiln_conv_launch_channels_last(&name##_inner, made, call);                          \
    }                                                                                              \
    const kiln_algorithm name = {.schedule = name##_schedule, .launch = name##_launch}

#endif
