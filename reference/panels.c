#include "panels.h"

#include <stddef.h>
#include <stdlib.h> /* defines __GLIBC__, whose loader picks the clone */

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define ALSO_WITH_FMA __attribute__((target_clones("fma", "default")))
#else
#define ALSO_WITH_FMA
#endif

enum { LANES = 4, VECTORS = PANEL_RIGHT_STEP / LANES };

typedef double lanes __attribute__((vector_size(LANES * sizeof(double)), aligned(8), may_alias));

/* Twelve vectors of sums stay in registers while the rows go by. */
ALSO_WITH_FMA static void multiply_strips(const panel *left, const panel *right, int first_left,
                                          int first_right, double *sums) {
    lanes block[PANEL_LEFT_STEP * VECTORS] = {{0}};
    const double *factors = left->values + first_left;
    const double *values = right->values + first_right;
    for (int row = 0; row < left->depth; row++) {
#pragma GCC unroll 12
        for (int index = 0; index < PANEL_LEFT_STEP * VECTORS; index++) {
            block[index] += factors[index / VECTORS] * ((const lanes *)values)[index % VECTORS];
        }
        factors += left->width;
        values += right->width;
    }
#pragma GCC unroll 12
    for (int index = 0; index < PANEL_LEFT_STEP * VECTORS; index++) {
        double *line = sums + (ptrdiff_t)(first_left + index / VECTORS) * right->width;
        ((lanes *)(line + first_right))[index % VECTORS] += block[index];
    }
}

void kiln_reference_multiply_panels(panel left, panel right, double *sums) {
    for (int first_right = 0; first_right < right.width; first_right += PANEL_RIGHT_STEP) {
        for (int first_left = 0; first_left < left.width; first_left += PANEL_LEFT_STEP) {
            multiply_strips(&left, &right, first_left, first_right, sums);
        }
    }
}

ALSO_WITH_FMA static void add_squares(panel source, double *restrict squares) {
    for (int row = 0; row < source.depth; row++) {
        const double *values = source.values + (ptrdiff_t)row * source.width;
        for (int column = 0; column < source.width; column++) {
            squares[column] += values[column] * values[column];
        }
    }
}

void kiln_reference_add_squares(panel source, double *squares) {
    add_squares(source, squares);
}
