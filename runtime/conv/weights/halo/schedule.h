/* What the algorithms on the halo kernel call, once they have found a problem to be of their kind.
 * They do that first and once, and not for each form of the inputs that the frame would offer. */
#ifndef KILN_CONV_WEIGHTS_HALO_SCHEDULE_H
#define KILN_CONV_WEIGHTS_HALO_SCHEDULE_H

#include "conv/weights/halo/task.h"

bool kiln_halo_schedule(const kiln_request *request, kiln_schedule *schedule);
kiln_status kiln_halo_launch(const kiln_schedule *schedule, const kiln_call *call);

#endif
