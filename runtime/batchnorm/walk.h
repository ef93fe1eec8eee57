/* What all batchnorm algorithms do on the host: cut the problem into slabs and tiles. */
#ifndef KILN_BATCHNORM_WALK_H
#define KILN_BATCHNORM_WALK_H

#include "batchnorm/args.h"
#include "core/algorithm.h"

/* A schedule's state. */
typedef struct kiln_batchnorm_state {
    kiln_batchnorm_args args;
    kiln_kernel
        kernel; /* as it is launched: the instance's first, unless an algorithm changes it */
    int64_t blocks, cluster_blocks;
    size_t links_offset;    /* on_chip: in the workspace, after the counters */
    size_t partials_offset; /* after the terms or the links */
} kiln_batchnorm_state;

/* The least that memory moves at once. */
enum { KILN_BN_BURST_BYTES = 64 };

/* A geometry but for its teams, and what the cost models need to know of it. */
typedef struct kiln_batchnorm_cut {
    kiln_batchnorm_geometry geometry;
    int64_t tiles;      /* in a slab */
    int64_t real_bytes; /* of a partial sum */
    double read_bytes;  /* of all data */
    double write_bytes;
    double tile_bytes; /* that a tile reads, on average */
    int threads;
    int operands_read;
    double piece_bytes;     /* of x that a slab has in one place */
    int64_t edge_alignment; /* of those pieces, in bytes, up to a burst */
} kiln_batchnorm_cut;

/* Starts the state from the problem's settings and this geometry. */
void kiln_batchnorm_open_state(const kiln_request *request, kiln_schedule *schedule,
                               const kiln_batchnorm_geometry *geometry);

/* A block adds up its threads' stretches of steps in plain order, so rounding error grows with
 * their number. The strided walk sums in double and has no such limit. */
enum { KILN_BN_MOST_STEPS = 1 << 14 };

/* Whether device/columns.h adds up its tiles by shuffles. */
static inline bool kiln_batchnorm_is_narrow(const kiln_batchnorm_cut *cut) {
    const uint32_t pitch = cut->geometry.pitch.value;
    return cut->geometry.are_channels_in_line && (pitch & (pitch - 1)) == 0;
}

/* Widths of a slab in the rows walk. Any other is the fewest channels that make whole vectors,
 * times 2 to that power. */
enum {
    KILN_BN_EVEN_WIDTH = -1,  /* equal slabs of at least the tuning's width */
    KILN_BN_LEAST_WIDTH = -2, /* that width, and a narrower last slab */
    KILN_BN_WHOLE_WIDTH = -3
};

/* Cuts the problem, or refuses it. */
bool kiln_batchnorm_cut_slabs(const kiln_request *request, kiln_schedule *schedule, int threads,
                              int width, kiln_batchnorm_cut *cut);

/* Starts the state with `team_size` blocks for each slab, or refuses if each would have too long a
 * way. */
bool kiln_batchnorm_set_team(const kiln_request *request, kiln_schedule *schedule,
                             const kiln_batchnorm_cut *cut, int64_t team_size);

/* The state's arguments with a call's pointers. */
kiln_batchnorm_args kiln_batchnorm_bind(const kiln_schedule *schedule, const kiln_call *call);

/* Launches the state's kernel, early. */
kiln_status kiln_batchnorm_launch(const kiln_schedule *schedule, const kiln_call *call);

#endif
