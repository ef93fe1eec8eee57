/* A dilated window may spend most of its taps on padding. An axis of stride 1 can then be cut into
 * zones: equal stretches of targets, each a phase with only the taps that meet its sources. */
#ifndef KILN_CONV_CORRELATION_ZONES_H
#define KILN_CONV_CORRELATION_ZONES_H

#include "conv/correlation/problem.h"

/* Fills problem->zonings, from the coarsest on. Each spares more products than the one before. */
void kiln_correlation_list_zonings(kiln_correlation_problem *problem);

/* Cuts a copy of a problem as one of its zonings says. Only hopper_im2col understands the result.
 */
void kiln_correlation_cut_zones(kiln_correlation_problem *copy, kiln_correlation_zoning zoning);

/* What is left of an axis's only phase for so many targets from `first` on. */
kiln_correlation_phase kiln_correlation_clip_phase(const kiln_correlation_axis *axis,
                                                   kiln_correlation_phase whole, int64_t first,
                                                   int64_t length);

#endif
