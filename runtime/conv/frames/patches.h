/* Layers whose windows lie side by side, such as patch embeddings. In channels-last order a
 * window's row of taps is one run of memory, so the same buffers are also a layer with more
 * channels and fewer taps. Matrix kernels do that one far better. */
#ifndef KILN_CONV_FRAMES_PATCHES_H
#define KILN_CONV_FRAMES_PATCHES_H

#include "conv/layer.h"

/* The width of windows that lie side by side, if no tuned kernel takes them unmerged, or else 0. */
int64_t kiln_conv_wide_patch(const kiln_conv_layer *layer);

/* Makes a checked layer that other one, or is false and leaves it alone. */
bool kiln_conv_merge_taps(kiln_conv_layer *layer);

#endif
