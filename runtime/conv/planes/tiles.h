/* Cutting a channels-first depthwise layer into tiles, for any direction. */
#ifndef KILN_CONV_PLANES_TILES_H
#define KILN_CONV_PLANES_TILES_H

#include "conv/depthwise.h"
#include "conv/planes/args.h"

/* Fills `tiles` but for its pointers, and sets the schedule's time; or refuses. */
bool kiln_planes_cut(const kiln_request *request, kiln_schedule *schedule,
                     const kiln_depthwise_layer *layer, kiln_planes_tiles *tiles);

#endif
