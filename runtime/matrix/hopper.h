/* The host logic of `hopper_threads` and `hopper_direct` that does not depend on the direction. */
#ifndef KILN_MATRIX_HOPPER_H
#define KILN_MATRIX_HOPPER_H

#include "matrix/hopper_args.h"
#include "matrix/schedule.h"

/* One operand, in elements. */
typedef struct kiln_matrix_hopper_side {
    int64_t places; /* in a group */
    int64_t vector; /* the longest along its panels' lines */
    int64_t step;   /* between neighbours there */
    int64_t span;
    bool splits_sectors; /* each tap brings a short run of channels that ends within one */
} kiln_matrix_hopper_side;

typedef struct kiln_matrix_hopper_work {
    kiln_matrix_hopper_side image, plain;
    int64_t groups;
    double depth; /* on average */
    int64_t most_depth;
    double read_bytes, written_bytes;
    bool has_runs;
    int64_t tiles;
    int32_t team; /* blocks in the cluster that shares a tile */
} kiln_matrix_hopper_work;

/* Whether memory and the products alone would take any instance too long. */
bool kiln_matrix_hopper_is_beaten(const kiln_request *request, double flops, double read_bytes,
                                  double written_bytes);

/* Sets the work's tiles and team, and the schedule's split and time. The image and the plain
 * operand are the problem's first two. */
bool kiln_matrix_hopper_schedule(const kiln_request *request, kiln_schedule *schedule,
                                 kiln_matrix_hopper_work *work);

/* The same two for `hopper_direct`. */
bool kiln_matrix_direct_is_beaten(const kiln_request *request, double flops);
bool kiln_matrix_direct_schedule(const kiln_request *request, kiln_schedule *schedule,
                                 kiln_matrix_hopper_work *work);

/* Of the widest copy that the side's vectors allow, in the problem's operand of that number. */
int32_t kiln_matrix_copy_bytes(const kiln_request *request, int operand,
                               const kiln_matrix_hopper_side *side);

/* Sets the work's tiles, or refuses. */
bool kiln_matrix_count_tiles(const kiln_request *request, const kiln_matrix_tuning *tile,
                             kiln_matrix_hopper_work *work);

/* All but the epilogue. A misaligned buffer gets narrower copies. */
kiln_matrix_hopper_args kiln_matrix_hopper_bind(const kiln_matrix_hopper_work *work,
                                                const char *image, const char *plain);

kiln_status kiln_matrix_hopper_launch(const kiln_schedule *schedule,
                                      const kiln_matrix_hopper_work *work, const void *args,
                                      kiln_stream stream);

#endif
