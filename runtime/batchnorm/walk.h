/* What all batchnorm algorithms do on the host: cut the problem into slabs and tiles. */
#ifndef KILN_BATCHNORM_WALK_H
#define KILN_BATCHNORM_WALK_H

#include "batchnorm/args.h"
#include "core/algorithm.h"

/* A schedule's state. */
typedef struct kiln_batchnorm_state {
    kiln_batchnorm_args args;
    int64_t blocks;
    size_t links_offset;    /* on_chip: in the workspace, after the counters */
    size_t partials_offset; /* after the terms or the links */
} kiln_batchnorm_state;

/* What the cost models need to know of a cut. */
typedef struct kiln_batchnorm_cut {
    int64_t tiles;      /* in a slab */
    int64_t real_bytes; /* of a partial sum */
    double read_bytes;  /* of all data */
    double write_bytes;
    double tile_bytes; /* that a tile reads, on average */
    int threads;
    double piece_bytes; /* of x that a slab has in one place */
} kiln_batchnorm_cut;

/* Starts the state from the problem's settings and this geometry. */
void kiln_batchnorm_open_state(const kiln_request *request, kiln_schedule *schedule,
                               const kiln_batchnorm_geometry *geometry);

/* Fills in the state's arguments but for the team, or refuses the problem. */
bool kiln_batchnorm_cut_slabs(const kiln_request *request, kiln_schedule *schedule, int threads,
                              kiln_batchnorm_cut *cut);

/* Gives each slab `team_size` blocks, or refuses if each would have too long a way. */
bool kiln_batchnorm_set_team(const kiln_request *request, kiln_schedule *schedule,
                             const kiln_batchnorm_cut *cut, int64_t team_size);

/* The state's arguments with a call's pointers. */
kiln_batchnorm_args kiln_batchnorm_bind(const kiln_schedule *schedule, const kiln_call *call);

/* Launches one kernel on the state's blocks. One that starts early must await the previous one. */
kiln_status kiln_batchnorm_launch(const kiln_schedule *schedule, const kiln_call *call, int kernel);
kiln_status kiln_batchnorm_launch_early(const kiln_schedule *schedule, const kiln_call *call);

#endif
