/* Finding the instance for a request in the dispatch table. */
#ifndef KILN_CORE_CHOOSE_H
#define KILN_CORE_CHOOSE_H

#include "core/algorithm.h"

/* The instance of that name and its row of the table, or NULL. */
const kiln_instance *kiln_find_instance(const kiln_operation *operation, const char *name,
                                        const kiln_table_row **row);

/* Schedules the instance, by itself or in one of the problem's frames, or refuses. */
bool kiln_try_instance(const kiln_request *request, const kiln_table_row *row,
                       const kiln_instance *instance, kiln_schedule *schedule);

/* Schedules the instance of that name, or fails with its reason for refusing. */
kiln_status kiln_choose_named(const kiln_request *request, const char *name,
                              kiln_schedule *schedule);

/* Schedules the instance or frame with the lowest estimate, and returns false if none applies and
 * beats request->time_to_beat. The caller frees the schedule's children. */
bool kiln_choose_cheapest(const kiln_request *request, kiln_schedule *schedule);

/* Fails with a message for a request to which no instance applies. */
kiln_status kiln_fail_to_choose(const kiln_request *request);

#endif
