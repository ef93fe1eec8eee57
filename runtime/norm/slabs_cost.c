/* The time of one cut of a group norm. In each sweep three things overlap: the device's memory, the
 * instructions of its busiest unit, and one block's chain of steps. Blocks that start together
 * sweep together. Over several rounds they drift apart, and then the two sweeps overlap as well.
 * The coefficients were fitted on an H200, over the better cuts of some sixty problems. */
#include "norm/slabs.h"

#include "core/arithmetic.h"
#include "core/costs.h"

KILN_COEFFICIENT(START_MICROSECONDS, 0.411);
KILN_COEFFICIENT(SECOND_PASS_MICROSECONDS, 1.51);
KILN_COEFFICIENT(PART_MICROSECONDS, 0.00622);      /* of merging one between the passes */
KILN_COEFFICIENT(FETCH_MICROSECONDS, 0.000785);    /* of a block's, for each part that it merges */
KILN_COEFFICIENT(CROWDED_PASS_MICROSECONDS, 1.94); /* where a unit has several blocks */
KILN_COEFFICIENT(EXPOSED_SHARE, 0.551);            /* of a pause, if its block is alone on a unit */
KILN_COEFFICIENT(TAIL_SHARE, 0.121); /* of a block's life, once the blocks have drifted */

/* Between a block's sweeps. */
KILN_COEFFICIENT(PAUSE_MICROSECONDS, 1.28);
KILN_COEFFICIENT(GROUP_CHANNEL_MICROSECONDS, 0.00259);
KILN_COEFFICIENT(CLUSTER_MICROSECONDS, 0.28);
KILN_COEFFICIENT(MEMBER_MICROSECONDS, 0.0275);
KILN_COEFFICIENT(SKEW_SHARE, 0.039); /* of a block's loading, each time that a cluster doubles */

/* Of a unit's time, for a block of 256 threads. */
KILN_COEFFICIENT(BLOCK_MICROSECONDS, 0.792);
KILN_COEFFICIENT(LARGE_BLOCK_FACTOR, 1.49);
KILN_COEFFICIENT(CHANNEL_MICROSECONDS, 0.00317);
KILN_COEFFICIENT(STEP_MICROSECONDS, 0.00299);
KILN_COEFFICIENT(ELEMENT_MICROSECONDS, 0.00105);
KILN_COEFFICIENT(ACTIVATION_MICROSECONDS, 0.00494);
KILN_COEFFICIENT(RELOAD_MICROSECONDS, 0.00668);
KILN_COEFFICIENT(BACKWARD_FACTOR, 4.5);
KILN_COEFFICIENT(FLEXIBLE_MICROSECONDS, 0.0045); /* more, for each element */
KILN_COEFFICIENT(GATHER_MICROSECONDS, 0.023);

/* What a step waits for, when no other block hides it. */
KILN_COEFFICIENT(LATENCY_MICROSECONDS, 0.0973);
KILN_COEFFICIENT(TRIP_MICROSECONDS, 0.106);

KILN_COEFFICIENT(READ_FACTOR, 0.817);
KILN_COEFFICIENT(WRITE_FACTOR, 1.03);
KILN_COEFFICIENT(CACHE_REACH, 0.788); /* in L2s: half of so many bytes are found there again */
KILN_COEFFICIENT(RUN_BYTES, 9.51);    /* that each run of adjacent channels wastes */
KILN_COEFFICIENT(SPLIT_SECTOR_SHARE, 2.27);
KILN_COEFFICIENT(SPLIT_LINE_SHARE, 0.134);
KILN_COEFFICIENT(CROWD_SHARE, 0.0174);
KILN_COEFFICIENT(RELOAD_SHARE, 0.136);
KILN_COEFFICIENT(RAGGED_SHARE, 0.0362);

typedef struct load {
    double fill;        /* how many times over the blocks fill the device */
    double rounds;      /* of blocks, one after another */
    double unit_blocks; /* that the busiest unit runs */
    double again;       /* the share of the steps that is loaded twice */
} load;

/* Microseconds. */
typedef struct sweep {
    double memory, unit, chain;
} sweep;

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

/* The memory's time over the least. Runs of adjacent bytes may split sectors and lines, more blocks
 * make more streams, reloads mix with the results, and the last round may be too small to keep the
 * memory busy. */
static double waste(const kiln_norm_slab_job *job, const kiln_norm_cut *cut, load own) {
    const kiln_device_info *device = job->request->device;
    const int64_t run =
        job->x_bytes *
        (job->has_channels_fastest ? cut->block_channels : cut->lanes * job->access_positions);
    const bool is_dense = job->has_channels_fastest && cut->block_channels == job->channels;
    const double split = SPLIT_SECTOR_SHARE(device) * (double)(32 - kiln_min(run & -run, 32)) +
                         SPLIT_LINE_SHARE(device) * (double)(128 - kiln_min(run & -run, 128));
    const double again = cut->scope == KILN_NORM_ON_CHIP ? own.again : 0;
    const double gap = job->has_channels_fastest ? RUN_BYTES(device) : 0;
    return (is_dense ? 1 : 1 + (gap + split) / (double)run) *
           (1 + RELOAD_SHARE(device) * again +
            CROWD_SHARE(device) * (double)(cut->blocks_per_unit - 1) +
            RAGGED_SHARE(device) * (own.rounds / fmax(own.fill, 1) - 1));
}

/* That the results read from memory. */
static double reloaded_bytes(const kiln_norm_slab_job *job, const kiln_norm_cut *cut, load own) {
    const kiln_device_info *device = job->request->device;
    const double reloaded = own.again * job->loaded_bytes;
    const double between =
        cut->scope == KILN_NORM_ON_CHIP ? reloaded / fmax(own.fill, 1) : reloaded;
    const double reach = CACHE_REACH(device) * (double)device->l2_bytes;
    return reloaded * between * between / (between * between + reach * reach + 1);
}

static double memory_microseconds(const kiln_norm_slab_job *job, double read, double written,
                                  double waste_factor) {
    const kiln_device_info *device = job->request->device;
    const double bytes = read * READ_FACTOR(device) + written * WRITE_FACTOR(device);
    return kiln_memory_microseconds(device, bytes * waste_factor + job->scattered_bytes / 2);
}

/* Of a unit's time. A forward pass's sums need no activation. */
static double step_microseconds(const kiln_norm_slab_job *job, bool of_results, double again) {
    const kiln_device_info *device = job->request->device;
    const bool is_backward = kiln_norm_problem_of(job->request)->settings.is_backward;
    const bool activates = job->has_costly_activation && (of_results || is_backward);
    const double generality = job->tuning->walk == KILN_NORM_GATHER ? GATHER_MICROSECONDS(device)
                              : job->tuning->takes_residual         ? FLEXIBLE_MICROSECONDS(device)
                                                                    : 0;
    const double element =
        ELEMENT_MICROSECONDS(device) * (is_backward ? BACKWARD_FACTOR(device) : 1) +
        (activates ? ACTIVATION_MICROSECONDS(device) : 0) + generality;
    const double reload = again * (is_backward ? 2 : 1) * RELOAD_MICROSECONDS(device);
    return (STEP_MICROSECONDS(device) + job->tuning->vector * element + reload) *
           job->kernel->threads / 256;
}

static sweep find_sweep(const kiln_norm_slab_job *job, const kiln_norm_cut *cut, load own,
                        bool of_results) {
    const kiln_device_info *device = job->request->device;
    const double read = of_results ? reloaded_bytes(job, cut, own) : job->loaded_bytes;
    const double written = of_results ? job->bytes - job->loaded_bytes : 0;
    const double step = step_microseconds(job, of_results, of_results ? own.again : 0);
    const double trips =
        (of_results ? own.again : 1) / (double)kiln_max(job->tuning->ahead, job->tuning->depth);
    const double starts = !of_results ? 1 : cut->scope == KILN_NORM_ON_CHIP ? 0 : 0.5;
    const double block =
        (BLOCK_MICROSECONDS(device) + (double)cut->block_channels * CHANNEL_MICROSECONDS(device)) *
        (job->kernel->threads > 256 ? LARGE_BLOCK_FACTOR(device) : 1);
    return (sweep){
        .memory = memory_microseconds(job, read, written, waste(job, cut, own)),
        .unit = own.unit_blocks * (starts * block + (double)cut->steps * step),
        .chain = (double)cut->steps *
                 (step + LATENCY_MICROSECONDS(device) + trips * TRIP_MICROSECONDS(device)),
    };
}

static double pause_microseconds(const kiln_norm_slab_job *job, const kiln_norm_cut *cut, load own,
                                 double loading) {
    const kiln_device_info *device = job->request->device;
    const double members = (double)(cut->pieces * cut->ranges);
    const double channels = (double)kiln_min(job->group_channels, cut->block_channels);
    const double pause = PAUSE_MICROSECONDS(device) + channels * GROUP_CHANNEL_MICROSECONDS(device);
    const double between = pause + SECOND_PASS_MICROSECONDS(device) +
                           (cut->blocks_per_unit > 1 ? CROWDED_PASS_MICROSECONDS(device) : 0);
    if (cut->scope == KILN_NORM_MERGED) {
        return between + members * PART_MICROSECONDS(device);
    }
    if (cut->scope == KILN_NORM_TWO_PASSES) {
        const double parts = members * (double)cut->slab_channels / (double)job->group_channels;
        return between + own.unit_blocks * parts * FETCH_MICROSECONDS(device);
    }
    const double meeting = CLUSTER_MICROSECONDS(device) + members * MEMBER_MICROSECONDS(device) +
                           SKEW_SHARE(device) * log2(members) * loading;
    return members > 1 ? pause + meeting : pause;
}

double kiln_norm_cut_microseconds(const kiln_norm_slab_job *job, const kiln_norm_cut *cut) {
    const kiln_device_info *device = job->request->device;
    const load own = find_load(job, cut);
    const sweep sums = find_sweep(job, cut, own, false);
    const sweep results = find_sweep(job, cut, own, true);
    const double pause = pause_microseconds(job, cut, own, sums.memory / fmax(own.fill, 1));
    const double pauses = cut->scope == KILN_NORM_ON_CHIP ? own.rounds : 1;
    const double together =
        KILN_OVERLAP(2, sums.memory, sums.unit, own.rounds * sums.chain) +
        KILN_OVERLAP(2, results.memory, results.unit, own.rounds * results.chain) + pauses * pause;
    const double life = sums.chain + pause + results.chain;
    const double apart =
        KILN_OVERLAP(2, sums.memory + results.memory, sums.unit + results.unit, own.rounds * life) +
        TAIL_SHARE(device) * life +
        EXPOSED_SHARE(device) * pauses * pause / (double)cut->blocks_per_unit;
    const double merge = kiln_norm_merge_microseconds(
        job->request, cut->scope, job->samples * cut->ranges, kiln_norm_publishes_tables(job, cut));
    return START_MICROSECONDS(device) + merge + apart + (together - apart) / sqrt(pauses);
}

double kiln_norm_least_microseconds(const kiln_norm_slab_job *job) {
    const kiln_device_info *device = job->request->device;
    const double elements = (double)(job->samples * job->channels * job->positions);
    const double unit_steps =
        elements / job->tuning->vector / job->kernel->threads / device->compute_units;
    const double step = step_microseconds(job, false, 0) + step_microseconds(job, true, 0);
    const double memory =
        memory_microseconds(job, job->loaded_bytes, job->bytes - job->loaded_bytes, 1);
    return START_MICROSECONDS(device) + KILN_OVERLAP(2, memory, unit_steps * step);
}
