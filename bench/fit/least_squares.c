#include "bench/fit/least_squares.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROUNDS = 25, MOST_DAMPINGS = 8 };

/* Wide, because a model that rounds counts up has flat steps. */
static const double DIFFERENCE = 0.02;
static const double LONGEST_STEP = 0.7;
static const double LEAST_GAIN = 1e-3;

typedef double row[FIT_MOST_UNKNOWNS + 1]; /* the last is the right-hand side */

typedef struct solver {
    const fit_system *system;
    double loss, damping;
    row normal[FIT_MOST_UNKNOWNS], damped[FIT_MOST_UNKNOWNS];
    double slopes[]; /* for each unknown, those of all residuals; then the residuals themselves */
} solver;

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t index = 0; index < count; index++) {
        sum += a[index] * b[index];
    }
    return sum;
}

static double *slopes_of(solver *self, size_t unknown) {
    return self->slopes + unknown * self->system->residuals;
}

/* Leaves the point's residuals after the slopes. */
static double loss_at(solver *self, const double *point) {
    const fit_system *system = self->system;
    double *residuals = slopes_of(self, system->unknowns);
    system->evaluate(system->context, point, residuals);
    return dot(residuals, residuals, system->residuals) +
           system->stiffness * dot(point, point, system->unknowns);
}

static void linearise(solver *self, double *point) {
    const fit_system *system = self->system;
    const size_t count = system->unknowns;
    const double *residuals = slopes_of(self, count);
    for (size_t unknown = 0; unknown < count; unknown++) {
        double *slopes = slopes_of(self, unknown);
        const double kept = point[unknown];
        point[unknown] += DIFFERENCE;
        system->evaluate(system->context, point, slopes);
        point[unknown] = kept;
        for (size_t index = 0; index < system->residuals; index++) {
            slopes[index] = (slopes[index] - residuals[index]) / DIFFERENCE;
        }
    }
    for (size_t first = 0; first < count; first++) {
        for (size_t second = 0; second <= count; second++) {
            self->normal[first][second] =
                dot(slopes_of(self, first), slopes_of(self, second), system->residuals);
        }
        self->normal[first][first] += system->stiffness;
        self->normal[first][count] += system->stiffness * point[first];
    }
}

/* The matrix is positive definite, so elimination needs no pivoting. */
static void take_step(solver *self, const double *point, double *next) {
    const size_t count = self->system->unknowns;
    row *rows = self->damped;
    for (size_t index = 0; index < count; index++) {
        memcpy(rows[index], self->normal[index], sizeof(row));
        rows[index][index] *= 1 + self->damping;
    }
    for (size_t pivot = 0; pivot < count; pivot++) {
        for (size_t other = 0; other < count; other++) {
            const double factor = other == pivot ? 0 : rows[other][pivot] / rows[pivot][pivot];
            for (size_t column = pivot; column <= count; column++) {
                rows[other][column] -= factor * rows[pivot][column];
            }
        }
    }
    for (size_t index = 0; index < count; index++) {
        const double step = -rows[index][count] / rows[index][index];
        next[index] = point[index] + fmin(fmax(step, -LONGEST_STEP), LONGEST_STEP);
    }
}

/* Whether it gained enough to go on. */
static bool improve(solver *self, double *point) {
    const double before = self->loss;
    linearise(self, point);
    for (int attempt = 0; attempt < MOST_DAMPINGS; attempt++) {
        double next[FIT_MOST_UNKNOWNS] = {0};
        take_step(self, point, next);
        const double loss = loss_at(self, next);
        if (loss < before) {
            memcpy(point, next, self->system->unknowns * sizeof *point);
            self->loss = loss;
            self->damping /= 4;
            return loss < before * (1 - LEAST_GAIN);
        }
        self->damping *= 5;
    }
    return false;
}

bool fit_minimise(const fit_system *system, double *point) {
    solver *self =
        bench_allocate(sizeof *self + (system->unknowns + 1) * system->residuals * sizeof(double));
    BENCH_TRY(self != NULL);
    self->system = system;
    self->damping = 0.05;
    self->loss = loss_at(self, point);
    for (int round = 0; round < MOST_ROUNDS && improve(self, point); round++) {
    }
    free(self);
    return true;
}
