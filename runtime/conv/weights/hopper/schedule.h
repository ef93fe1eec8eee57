/* The host logic that the Hopper algorithms share: tiles, the split and its cost, and the launch.
 */
#ifndef KILN_CONV_WEIGHTS_HOPPER_SCHEDULE_H
#define KILN_CONV_WEIGHTS_HOPPER_SCHEDULE_H

#include "conv/weights/hopper/args.h"
#include "conv/weights/split/split.h"

typedef struct kiln_conv_hopper_range {
    int64_t first, bytes;
} kiln_conv_hopper_range;

typedef struct kiln_conv_hopper_state {
    kiln_conv_state common;
    kiln_conv_hopper_work work;
    kiln_conv_hopper_geometry geometry;
    kiln_map_layout x, dy;
    kiln_grid grid, cluster;
    kiln_conv_hopper_range ahead[KILN_CONV_INPUTS]; /* that is prefetched */
    int32_t unused_bytes;                           /* of the ring */
} kiln_conv_hopper_state;

/* How an algorithm cuts a problem up. */
typedef struct kiln_conv_hopper_cut {
    int64_t filters, channels; /* that a group's tiles cover */
    int64_t phases;            /* see kiln_conv_im2col_phases; otherwise 1 */
    int64_t column_tiles;
    int64_t steps;
    int64_t stage_bytes;
    int64_t tail_bytes;       /* that the ring keeps free after its last stage */
    double x_bytes, dy_bytes; /* that a block receives in a step, on average */
    double step_cycles;       /* of a unit that never waits for its data */
    bool has_patches;
} kiln_conv_hopper_cut;

/* What so many multiplications take a unit's tensor cores. */
static inline double kiln_conv_hopper_cycles(const kiln_conv_problem *problem, int64_t products) {
    return (double)(products * problem->element_bytes) / 4096;
}

/* What a step takes longer where its x is TF32 that must be turned. */
double kiln_conv_hopper_turning_cycles(const kiln_request *request,
                                       const kiln_conv_hopper_cut *cut);

/* A map with no axes yet. */
static inline kiln_map_layout kiln_conv_hopper_begin_map(const kiln_conv_problem *problem) {
    const bool is_tf32 = problem->dtype == KILN_F32;
    return (kiln_map_layout){.has_words = is_tf32, .rounds_to_tf32 = is_tf32};
}

/* A cut that has only its filters, channels and phases yet, which are the plain ones. */
static inline kiln_conv_hopper_cut kiln_conv_hopper_begin_cut(const kiln_conv_shape *shape) {
    return (kiln_conv_hopper_cut){
        .filters = shape->filters, .channels = shape->channels, .phases = 1};
}

/* Finishes the cut of an algorithm whose steps load square panels: as many pixels as channels. */
void kiln_conv_hopper_cut_panels(const kiln_conv_problem *problem,
                                 const kiln_conv_hopper_tuning *tuning, int64_t steps,
                                 kiln_conv_hopper_cut *cut);

/* Refuses exact f32, and misaligned inputs. */
bool kiln_conv_hopper_check_inputs(const kiln_request *request);

/* Refuses inputs that no tensor map of so many phases describes. Then every length and pad fits in
 * 30 bits. */
bool kiln_conv_hopper_accepts(const kiln_request *request, int64_t phases);

/* The blocks of one tile share its steps out. Neighbours form teams, each of which makes one part.
 */
typedef struct kiln_conv_hopper_split {
    int64_t blocks, team;
    double microseconds;
} kiln_conv_hopper_split;

/* A kernel of a few steps and no split admits the next one at once, and leaves it what shared
 * memory it can. Before a merge, or in teams, that loses time. */
static inline bool kiln_conv_hopper_is_brief(int64_t steps, int64_t blocks, bool merges) {
    return steps <= KILN_CONV_HOPPER_MOST_STAGES && blocks == 1 && !merges;
}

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
