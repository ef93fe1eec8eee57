/* Turns axes into the walks and tilings of args.h. */
#ifndef KILN_ELEMENTWISE_WALK_H
#define KILN_ELEMENTWISE_WALK_H

#include "elementwise/problem.h"

/* The lengths must multiply to less than 2^31. */
void kiln_elementwise_make_periods(const int64_t lengths[KILN_EW_MAX_RANK],
                                   kiln_divisor periods[KILN_EW_MAX_RANK - 1]);

kiln_elementwise_walk kiln_elementwise_make_walk(const kiln_elementwise_axes *axes, int operand);

/* The axis along which some operand is contiguous although it moves along axis 0 too, or else 0. */
int kiln_elementwise_crossed_axis(const kiln_elementwise_problem *problem);

/* Whether the first output's lines, which follow each other along `axis`, start inside sectors of
 * the L2. Tiles then write parts of sectors, which costs far more than reading one twice. */
bool kiln_elementwise_is_ragged(const kiln_elementwise_problem *problem, int axis);

/* Cuts the two axes into tiles of these lengths and sets the number of blocks, or refuses. */
bool kiln_elementwise_make_tiling(const kiln_request *request, kiln_schedule *schedule,
                                  const int tile_axes[2], const int64_t tile[2],
                                  kiln_elementwise_tiling *tiling);

#endif
