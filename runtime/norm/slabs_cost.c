#include "norm/slabs.h"

#include "core/arithmetic.h"

double kiln_norm_cut_microseconds(const kiln_norm_slab_job *job, const kiln_norm_cut *cut) {
    const kiln_norm_problem *problem = kiln_norm_problem_of(job->request);
    const kiln_device_info *device = job->request->device;
    const int64_t blocks = job->samples * cut->slabs * cut->pieces * cut->ranges;
    const double elements = (double)(problem->axes.groups * problem->axes.values);
    const double again =
        cut->scope == KILN_NORM_ON_CHIP ? 0.5 * (1 - (double)cut->slots / (double)cut->steps) : 0.9;
    const double bytes =
        elements * ((double)kiln_norm_bytes_of_first(problem, KILN_NORM_DATA) +
                    again * (double)kiln_norm_bytes_of_first(problem, KILN_NORM_LOADED));
    const double waves =
        (double)kiln_ceil_div(blocks, device->compute_units * cut->blocks_per_unit);
    return (cut->scope == KILN_NORM_ON_CHIP ? 2 : 5) +
           (job->tuning->walk == KILN_NORM_GATHER ? 2 : 1) *
               (1 + 0.1 * job->tuning->takes_residual) *
               (kiln_memory_microseconds(device, bytes) + waves * (2 + 0.15 * (double)cut->steps)) +
           kiln_norm_merge_microseconds(job->request, cut->scope, job->samples * cut->ranges);
}
