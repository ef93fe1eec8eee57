/* The frames that copy a correlation's operands to the layout that instances are tuned for. */
#ifndef KILN_CONV_CORRELATION_FRAMES_H
#define KILN_CONV_CORRELATION_FRAMES_H

#include "core/problem.h"

/* For a problem without functions. It ends with NULL. */
extern kiln_frame *const kiln_correlation_frames[];

#endif
