/* What the algorithms that sweep their data twice through registers share on the host. */
#ifndef KILN_BATCHNORM_SWEEPS_H
#define KILN_BATCHNORM_SWEEPS_H

#include "batchnorm/walk.h"

extern const kiln_algorithm kiln_batchnorm_multi_pass;

/* Sets the state's blocks, one for each share, and the time of the two sweeps. */
void kiln_batchnorm_estimate_sweeps(const kiln_request *request, kiln_schedule *schedule,
                                    const kiln_batchnorm_cut *cut, const kiln_kernel *kernel,
                                    bool is_multi_pass);

#endif
