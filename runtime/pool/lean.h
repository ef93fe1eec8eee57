/* The steps common to the templates that take kiln_pool_lean_args. */
#ifndef KILN_POOL_LEAN_H
#define KILN_POOL_LEAN_H

#include "pool/problem.h"

typedef struct kiln_pool_lean_state {
    kiln_pool_lean_args args;
    const kiln_kernel *kernel;
    int64_t blocks;
} kiln_pool_lean_state;

/* How a template divides a problem among threads. */
typedef struct kiln_pool_division {
    int kernel;
    int channels;                   /* that a thread takes together */
    int thread_items;               /* or 0 for one */
    int64_t places[KILN_POOL_AXES]; /* on the axes with windows */
} kiln_pool_division;

/* Refuses if the backward instance lacks the kernel for the problem's mode, and names it if not. */
bool kiln_pool_find_bwd_kernel(const kiln_request *request, const kiln_schedule *schedule,
                               int *kernel);

/* Refuses what such kernels cannot address. */
bool kiln_pool_fits_lean(const kiln_request *request, const kiln_pool_axis *axes);

double kiln_pool_count_items(const int64_t places[KILN_POOL_AXES]);

/* For fewer than 2^31 items, with so many places on each axis. */
void kiln_pool_make_lean_args(kiln_pool_lean_args *args, const kiln_request *request,
                              const kiln_pool_axis *axes, const int64_t places[KILN_POOL_AXES]);

/* Fills the schedule's state, with a thread for each item, or refuses. */
bool kiln_pool_schedule_lean(const kiln_request *request, kiln_schedule *schedule,
                             const kiln_pool_axis *axes, kiln_pool_division division);

/* Estimates the time of that schedule, from what one of its threads does. */
void kiln_pool_estimate_lean(const kiln_request *request, kiln_schedule *schedule,
                             kiln_pool_demand demand);

kiln_status kiln_pool_launch_lean(const kiln_schedule *schedule, const kiln_call *call);

#endif
