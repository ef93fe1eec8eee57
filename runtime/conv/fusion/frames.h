/* Frames that run a fused convolution as child plans, wherever that beats the instances which have
 * the same compiled in. Each takes one part off, and leaves the rest to its main child. */
#ifndef KILN_CONV_FUSION_FRAMES_H
#define KILN_CONV_FUSION_FRAMES_H

#include "core/problem.h"

extern kiln_frame *const kiln_fusion_frames[];

#endif
