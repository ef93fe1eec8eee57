/* The host logic that Hopper's two correlation algorithms share. Each cuts the
 * problem into tiles, and calls kiln_hopper_arrange(). Unless that has conceded, it then describes
 * its source's map and tiles, and returns kiln_hopper_finish(). */
#ifndef KILN_CONV_CORRELATION_HOPPER_SCHEDULE_H
#define KILN_CONV_CORRELATION_HOPPER_SCHEDULE_H

#include "conv/correlation/hopper/args.h"
#include "conv/correlation/problem.h"
#include "conv/fusion/epilogue.h"
#include "conv/fusion/prologue.h"

/* How a gather would feed one tile, in all its phases. */
typedef struct kiln_hopper_cut {
    int axes[KILN_CONV_AXES]; /* the shape's, in the order of the kernel's */
    int64_t pixel_tiles;
    int64_t loads; /* for each panel of channels */
    int64_t load_bytes;
    int64_t most_load_steps;
    double outside_rows; /* of a load on average, that lie in the padding */
    int64_t plane_bytes; /* of a channels-first image, or 0 */
} kiln_hopper_cut;

/* How the blocks share the work, and their shared memory. */
typedef struct kiln_hopper_arrangement {
    int64_t panels, steps; /* the second for a whole tile */
    int64_t filter_tiles, tiles, clusters;
    int split_shift;
    int64_t spread_phases; /* that have blocks of their own: all, or 1 */
    int64_t source_stages, weights_stages;
    bool keeps_weights;
} kiln_hopper_arrangement;

typedef struct kiln_hopper_state {
    kiln_map_layout source, weights;
    kiln_hopper_arrangement arrangement;
    kiln_hopper_work work;
    kiln_prologue prologue;
    kiln_epilogue epilogue;
    int64_t source_span_bytes, weights_span_bytes;
    int32_t source_lengths[KILN_CONV_AXES];
} kiln_hopper_state;

/* Refuses what no tile of either algorithm can read, and is false if none could win. */
bool kiln_hopper_admits(const kiln_request *request);

/* Refuses what this tile cannot read or write. */
bool kiln_hopper_accepts(const kiln_request *request, const kiln_hopper_tuning *tuning);

/* Sets the arrangement and the time, or refuses. If it has not conceded, it also fills the work. */
bool kiln_hopper_arrange(const kiln_request *request, kiln_schedule *schedule,
                         const kiln_hopper_cut *cut);

/* Whether memory alone would take any tile too long. It is much quicker than an estimate. */
bool kiln_hopper_is_beaten(const kiln_request *request);

/* The same for one instance's products and its traffic in the L2, however it split the problem. No
 * cut fills more than that share of its tiles, and some load the source again for each tap. */
bool kiln_hopper_tile_is_beaten(const kiln_request *request, const kiln_instance *instance,
                                double fill, bool loads_each_tap);

double kiln_hopper_estimate(const kiln_request *request, const kiln_instance *instance,
                            const kiln_hopper_cut *cut, const kiln_hopper_arrangement *arrangement);

/* For kiln_hopper_arrange(): the first makes room for what is fused before the estimate, and the
 * second adds to that. Either may refuse. */
bool kiln_hopper_arrange_fusion(const kiln_request *request, const kiln_hopper_cut *cut,
                                kiln_hopper_arrangement *made);
bool kiln_hopper_schedule_fusion(const kiln_request *request, kiln_schedule *schedule,
                                 const kiln_hopper_cut *cut);

kiln_hopper_fusion kiln_hopper_bind_fusion(const kiln_schedule *schedule, const kiln_call *call);

/* A map of the source with only its first axis, the channels. */
kiln_map_layout kiln_hopper_begin_source(const kiln_correlation_problem *problem,
                                         const kiln_hopper_tuning *tuning);

bool kiln_hopper_finish(const kiln_request *request, kiln_schedule *schedule);

kiln_status kiln_hopper_launch(const kiln_schedule *schedule, const kiln_call *call);

#endif
