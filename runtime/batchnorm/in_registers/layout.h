/* How in_registers lays its teams over a problem. */
#ifndef KILN_BATCHNORM_IN_REGISTERS_LAYOUT_H
#define KILN_BATCHNORM_IN_REGISTERS_LAYOUT_H

#include "core/algorithm.h"

typedef struct kiln_batchnorm_layout {
    int32_t columns, vectors; /* in each */
    int32_t column_bits;
    int32_t group_threads; /* that the columns side by side have in a block */
    int32_t block_threads;
    int32_t members;
    int32_t steps;
    int32_t blocks; /* along x */
    double microseconds;
} kiln_batchnorm_layout;

static inline int32_t kiln_batchnorm_team_threads(const kiln_batchnorm_layout *layout) {
    return (layout->group_threads >> layout->column_bits) * layout->members;
}

/* Finds the fastest for the instance, whose vectors the data must consist of, or refuses. */
bool kiln_batchnorm_lay_out(const kiln_request *request, const kiln_instance *instance,
                            kiln_batchnorm_layout *best);

#endif
