/* Looking a problem up in tuning files. */
#ifndef KILN_TUNINGS_TUNINGS_H
#define KILN_TUNINGS_TUNINGS_H

#include "core/algorithm.h"

#include <kiln/tunings.h>

/* Tuning files store this, so for a given problem it must never change. */
uint64_t kiln_problem_key(const kiln_problem *problem);

/* Schedules the instance of the first entry for the request that can be followed, if any. Appends
 * to `reason`, of KILN_MESSAGE_BYTES, what it followed and what it had to skip. `own` may be NULL.
 */
kiln_status kiln_choose_tuned(const kiln_request *request, const kiln_tunings *own,
                              kiln_schedule *schedule, char *reason, bool *is_found);

/* Orders entries by key, then device. */
int kiln_compare_entries(const void *first, const void *second);

#endif
