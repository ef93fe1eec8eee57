/* Host logic that the algorithms for depthwise layers and small groups share. */
#ifndef KILN_CONV_CORRELATION_GROUPED_LAYER_H
#define KILN_CONV_CORRELATION_GROUPED_LAYER_H

#include "conv/correlation/grouped/args.h"
#include "conv/correlation/problem.h"
#include "conv/fusion/epilogue.h"

/* Refuses all but channels-last images in whole vectors of so many elements, and a problem that is
 * empty or whose coordinates or weights need more than 32 bits. It sets the schedule's alignments.
 */
bool kiln_grouped_check_layout(const kiln_request *request, kiln_schedule *schedule,
                               int source_vector, int target_vector);

/* Fills in what is the problem's own, down to `accumulates`. */
void kiln_grouped_describe(const kiln_correlation_problem *problem, kiln_grouped_layer *layer);

/* How many of so many vectors of filters a tile should have. */
int64_t kiln_grouped_choose_lanes(int64_t vectors, int vector_bytes, int64_t most);

/* Gives a run its steps, from those in pixels, or refuses. */
bool kiln_grouped_set_steps(const kiln_request *request, kiln_grouped_layer *layer,
                            int64_t source_spacing, int64_t target_spacing);

/* `layer` is the first member of the kernel's argument. */
kiln_status kiln_grouped_launch(const kiln_schedule *schedule, const kiln_call *call,
                                const kiln_epilogue *epilogue, int64_t blocks,
                                kiln_grouped_layer *layer);

#endif
