/* The cost model of all batchnorm algorithms. */
#ifndef KILN_BATCHNORM_COST_H
#define KILN_BATCHNORM_COST_H

#include "batchnorm/walk.h"

/* How a kernel's blocks go through the slabs. */
typedef struct kiln_batchnorm_pace {
    int64_t blocks; /* resident at once */
    int64_t team_size;
    int64_t rounds;            /* of slabs that each of them takes */
    int64_t steps;             /* in a round */
    int64_t held_steps;        /* that stay on chip between the sweeps */
    bool is_multi_pass;        /* every round's first sweep comes before any second */
    double round_microseconds; /* off the memory system, besides adding up sums */
} kiln_batchnorm_pace;

double kiln_batchnorm_microseconds(const kiln_request *request, const kiln_schedule *schedule,
                                   const kiln_batchnorm_cut *cut, kiln_batchnorm_pace pace);

/* On the time of an instance that moves one element at a time, and 1 for others. */
double kiln_batchnorm_singles_factor(const kiln_device_info *device,
                                     const kiln_batchnorm_tuning *tuning);

#endif
