/* The host logic that the Hopper algorithms share: tiles, the split and its cost, and the launch.
 */
#ifndef KILN_CONV_WEIGHTS_HOPPER_SCHEDULE_H
#define KILN_CONV_WEIGHTS_HOPPER_SCHEDULE_H

#include "conv/weights/hopper/args.h"
#include "conv/weights/split/split.h"

/* Multiplications that a unit's tensor cores finish in a cycle. */
enum { KILN_CONV_HOPPER_PRODUCTS_PER_CYCLE = 2048 };

typedef struct kiln_conv_hopper_state {
    kiln_conv_state common;
    kiln_conv_hopper_work work;
    kiln_conv_hopper_geometry geometry;
    kiln_map_layout x, dy;
    kiln_grid grid, cluster;
    int64_t ahead_bytes[KILN_CONV_INPUTS]; /* that are prefetched */
} kiln_conv_hopper_state;

/* How an algorithm cuts a problem up. */
typedef struct kiln_conv_hopper_cut {
    int64_t column_tiles;
    int64_t steps;
    int64_t stage_bytes;
    int64_t tail_bytes;       /* that the ring keeps free after its last stage */
    double x_bytes, dy_bytes; /* that a block receives in a step, on average */
    double step_cycles;       /* of a unit that never waits for its data */
    bool has_patches;
} kiln_conv_hopper_cut;

/* The cut of an algorithm whose steps load a square panel for each 64 filters or columns. */
kiln_conv_hopper_cut kiln_conv_hopper_cut_panels(const kiln_conv_shape *shape,
                                                 const kiln_conv_hopper_tuning *tuning,
                                                 int64_t steps);

bool kiln_conv_hopper_check_alignment(const kiln_request *request);

/* Refuses inputs that no tensor map describes. Then every length and pad fits in 30 bits. */
bool kiln_conv_hopper_accepts(const kiln_request *request);

/* The blocks of one tile share its steps out. Neighbours form teams, each of which makes one part.
 */
typedef struct kiln_conv_hopper_split {
    int64_t blocks, team;
    double microseconds;
} kiln_conv_hopper_split;

/* The fastest split for a grid of tiles that is x by y. Its time may be infinite if it could not
 * beat the request's. */
kiln_conv_hopper_split kiln_conv_hopper_choose_split(const kiln_request *request,
                                                     const kiln_conv_hopper_tuning *tuning,
                                                     const kiln_conv_hopper_cut *cut,
                                                     kiln_grid tiles);

/* Chooses the split, and fills in all of the schedule but the geometry and the maps, or
 * concedes. */
bool kiln_conv_hopper_arrange(const kiln_request *request, kiln_schedule *schedule,
                              const kiln_conv_hopper_cut *cut);

kiln_status kiln_conv_hopper_launch(const kiln_schedule *schedule, const kiln_call *call);

#endif
