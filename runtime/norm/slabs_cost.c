/* The time of one cut of a group norm. Three things overlap: the device's memory, the instructions
 * of its busiest unit, and one block's chain of steps. The coefficients were fitted on an H200,
 * over every cut of some eighty problems. */
#include "norm/slabs.h"

#include "core/arithmetic.h"
#include "core/costs.h"

KILN_COEFFICIENT(START_MICROSECONDS, 2.47);
KILN_COEFFICIENT(SECOND_PASS_MICROSECONDS, 0.66);
KILN_COEFFICIENT(PART_MICROSECONDS, 0.0059); /* of merging one between the passes */

/* Between a block's sweeps. Other blocks on its unit hide some of this. */
KILN_COEFFICIENT(PAUSE_MICROSECONDS, 0.7);
KILN_COEFFICIENT(CLUSTER_MICROSECONDS, 0.82);
KILN_COEFFICIENT(MEMBER_MICROSECONDS, 0.178);

/* Of a unit's time, for a block of 256 threads. */
KILN_COEFFICIENT(BLOCK_MICROSECONDS, 0.71);
KILN_COEFFICIENT(CHANNEL_MICROSECONDS, 0.001);
KILN_COEFFICIENT(STEP_MICROSECONDS, 0.033);
KILN_COEFFICIENT(ELEMENT_MICROSECONDS, 0.0005);
KILN_COEFFICIENT(ACTIVATION_MICROSECONDS, 0.005);
KILN_COEFFICIENT(RELOAD_MICROSECONDS, 0.028);
KILN_COEFFICIENT(FLEXIBLE_FACTOR, 1.6);
KILN_COEFFICIENT(GATHER_FACTOR, 4.9);

KILN_COEFFICIENT(ALONE_FACTOR, 1.41); /* a block's steps, when nothing hides their latency */
KILN_COEFFICIENT(TRIP_MICROSECONDS, 0.455);

KILN_COEFFICIENT(MEMORY_FACTOR, 1.29);
KILN_COEFFICIENT(CACHE_REACH, 3.4); /* in L2s: half of so many bytes are found there again */
KILN_COEFFICIENT(RUN_BYTES, 18.4);  /* that each run of adjacent bytes wastes */
KILN_COEFFICIENT(SPLIT_SECTOR_SHARE, 0.44);

typedef struct load {
    double fill;        /* how many times over the blocks fill the device */
    double rounds;      /* of blocks, one after another */
    double unit_blocks; /* that the busiest unit runs */
    double again;       /* the share of the steps that is loaded twice */
} load;

static load find_load(const kiln_norm_slab_job *job, const kiln_norm_cut *cut) {
    const double blocks = (double)kiln_norm_cut_blocks(job, cut);
    const double per_unit = (double)cut->blocks_per_unit;
    load found = {.fill = blocks /
                          (double)kiln_norm_cut_resident_blocks(job, cut, cut->blocks_per_unit)};
    found.rounds = found.fill <= 1 ? 1 : fmin(ceil(found.fill), found.fill + 0.5);
    found.unit_blocks = job->tuning->ahead == 0 ? ceil(blocks / job->request->device->compute_units)
                                                : ceil(fmax(found.fill, 1) * per_unit);
    found.again = cut->scope == KILN_NORM_ON_CHIP ? 1 - (double)cut->slots / (double)cut->steps : 1;
    return found;
}

static double waste(const kiln_norm_slab_job *job, const kiln_norm_cut *cut) {
    const kiln_device_info *device = job->request->device;
    const int64_t run =
        job->x_bytes *
        (job->has_channels_fastest ? cut->block_channels : cut->lanes * job->access_positions);
    const int64_t aligned = kiln_min(run & -run, 32);
    if (job->has_channels_fastest && cut->block_channels == job->channels) {
        return 1;
    }
    return 1 +
           (RUN_BYTES(device) + SPLIT_SECTOR_SHARE(device) * (double)(32 - aligned)) / (double)run;
}

static double memory_microseconds(const kiln_norm_slab_job *job, const kiln_norm_cut *cut,
                                  load own) {
    const kiln_device_info *device = job->request->device;
    const double reloaded = own.again * job->loaded_bytes;
    const double between =
        cut->scope == KILN_NORM_ON_CHIP ? reloaded / fmax(own.fill, 1) : reloaded;
    const double missed = between / (CACHE_REACH(device) * (double)device->l2_bytes + between + 1);
    const double bytes = (job->bytes + reloaded * missed) * waste(job, cut) + job->scattered_bytes;
    return MEMORY_FACTOR(device) * kiln_memory_microseconds(device, bytes);
}

/* Both sweeps of one step. */
static double step_microseconds(const kiln_norm_slab_job *job, load own) {
    const kiln_device_info *device = job->request->device;
    const kiln_norm_settings *settings = &kiln_norm_problem_of(job->request)->settings;
    const double sweeps = settings->is_backward ? 2 : 1;
    const double element = ELEMENT_MICROSECONDS(device) +
                           (settings->activation != NULL ? ACTIVATION_MICROSECONDS(device) : 0);
    const double factor = job->tuning->walk == KILN_NORM_GATHER ? GATHER_FACTOR(device)
                          : job->tuning->takes_residual         ? FLEXIBLE_FACTOR(device)
                                                                : 1;
    return factor * (STEP_MICROSECONDS(device) + job->tuning->vector * sweeps * element) +
           own.again * sweeps * RELOAD_MICROSECONDS(device);
}

static double meeting_microseconds(const kiln_norm_slab_job *job, const kiln_norm_cut *cut,
                                   load own) {
    const kiln_device_info *device = job->request->device;
    const double members = (double)(cut->pieces * cut->ranges);
    double pause = PAUSE_MICROSECONDS(device);
    double once =
        kiln_norm_merge_microseconds(job->request, cut->scope, job->samples * cut->ranges);
    if (cut->scope != KILN_NORM_ON_CHIP) {
        once += SECOND_PASS_MICROSECONDS(device) + members * PART_MICROSECONDS(device);
    } else if (members > 1) {
        pause += CLUSTER_MICROSECONDS(device) + members * MEMBER_MICROSECONDS(device);
    }
    return once + own.rounds * pause / sqrt((double)cut->blocks_per_unit);
}

double kiln_norm_cut_microseconds(const kiln_norm_slab_job *job, const kiln_norm_cut *cut) {
    const kiln_device_info *device = job->request->device;
    const load own = find_load(job, cut);
    const double step = step_microseconds(job, own);
    const double block = BLOCK_MICROSECONDS(device) * (cut->scope == KILN_NORM_ON_CHIP ? 1 : 1.5) +
                         (double)cut->block_channels * CHANNEL_MICROSECONDS(device) +
                         (double)cut->steps * step;
    const double trips = (1 + own.again) / (double)kiln_max(cut->ahead, job->tuning->depth);
    const double chain =
        (double)cut->steps * (ALONE_FACTOR(device) * step + trips * TRIP_MICROSECONDS(device));
    return START_MICROSECONDS(device) + meeting_microseconds(job, cut, own) +
           KILN_OVERLAP(2, memory_microseconds(job, cut, own),
                        own.unit_blocks * block * job->kernel->threads / 256, own.rounds * chain);
}

double kiln_norm_least_microseconds(const kiln_norm_slab_job *job) {
    const kiln_device_info *device = job->request->device;
    const double elements = (double)(job->samples * job->channels * job->positions);
    const double unit_steps = elements / job->tuning->vector / 256 / device->compute_units;
    const double memory =
        MEMORY_FACTOR(device) * kiln_memory_microseconds(device, job->bytes + job->scattered_bytes);
    return START_MICROSECONDS(device) +
           KILN_OVERLAP(2, memory, unit_steps * step_microseconds(job, (load){.again = 0}));
}
