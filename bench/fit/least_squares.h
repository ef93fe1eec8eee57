/* Levenberg and Marquardt's method, with derivatives from differences. */
#ifndef BENCH_FIT_LEAST_SQUARES_H
#define BENCH_FIT_LEAST_SQUARES_H

#include "bench/message.h"

enum { FIT_MOST_UNKNOWNS = 256 };

typedef struct fit_system {
    size_t unknowns, residuals;
    void (*evaluate)(void *context, const double *point, double *residuals);
    void *context;
    /* What a step of 1 from 0 costs an unknown, so that one which explains nothing stays there. */
    double stiffness;
} fit_system;

/* Moves `point` to where the sum of squares is least. Unknowns should be of the order of 1. */
bool fit_minimise(const fit_system *system, double *point);

#endif
