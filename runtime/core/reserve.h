/* A plan's second schedule, for buffers that its first cannot address. */
#ifndef KILN_CORE_RESERVE_H
#define KILN_CORE_RESERVE_H

#include "core/algorithm.h"

typedef struct kiln_reserve {
    bool exists;
    /* Unless it is final, this only shows that the workspace will do, and the first run that needs
     * a reserve looks for a better one. */
    kiln_schedule first;
    bool is_final;
    _Atomic(kiln_schedule *) later;
} kiln_reserve;

void kiln_begin_reserve(kiln_reserve *reserve);

/* It takes more than `usual_bytes` of workspace only where nothing can do without. */
void kiln_choose_reserve(kiln_reserve *reserve, kiln_request request, size_t usual_bytes);

/* Of a reserve that exists. Many threads may ask at once. */
kiln_status kiln_reserve_schedule(kiln_reserve *reserve, const kiln_problem *problem,
                                  const kiln_device_info *device, size_t workspace_bytes,
                                  const kiln_schedule **schedule);

void kiln_free_reserve(kiln_reserve *reserve);

#endif
