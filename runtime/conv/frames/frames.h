/* The frames that give a convolution's instances a form of the problem that suits them better. */
#ifndef KILN_CONV_FRAMES_FRAMES_H
#define KILN_CONV_FRAMES_FRAMES_H

#include "core/problem.h"

/* For a problem without functions. It ends with NULL. */
extern kiln_frame *const kiln_conv_frames[];

#endif
