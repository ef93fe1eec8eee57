/* What the tuned algorithms share: which problems they take, how a team meets, the workspace for
 * that and for dscale and dbias, and the launches. */
#ifndef KILN_NORM_PASSES_H
#define KILN_NORM_PASSES_H

#include "norm/problem.h"
#include "platform/platform.h"

typedef enum kiln_norm_scope {
    KILN_NORM_ON_CHIP,    /* one kernel, in which a team is a block or a cluster */
    KILN_NORM_TWO_PASSES, /* sums, then results; each block of the second merges the parts */
    KILN_NORM_MERGED      /* the same, with the merge as a kernel between them */
} kiln_norm_scope;

typedef struct kiln_norm_passes {
    kiln_norm_scope scope;
    int64_t members;    /* of a team */
    int64_t table_rows; /* of sums, for dscale and dbias */
    kiln_kernel kernel; /* with the threads and the shared memory of this problem */
    kiln_grid grid;
    bool has_early_tables; /* the kernel has filled them before it writes its results */

    /* kiln_norm_complete() fills these. The merge's pointers are left for the launch. */
    kiln_norm_merge_args merge;
    bool has_tables;
    size_t merged_offset, table_offsets[2];
} kiln_norm_passes;

/* Refuses what no walk of the instance could take. */
bool kiln_norm_suits(const kiln_request *request, const kiln_norm_tuning *tuning);

/* For a walk of whole vectors: refuses an axis that has gaps, or ends within one. */
bool kiln_norm_runs_in_vectors(const kiln_request *request, const kiln_norm_tuning *tuning,
                               const kiln_norm_axis *axis, const char *name);

/* Refuses another axis's stride that would misalign one. */
bool kiln_norm_keeps_vectors(const kiln_request *request, const kiln_norm_tuning *tuning,
                             const kiln_norm_axis *axis);

/* Asks that the first `operands` operands be aligned for such a walk. */
void kiln_norm_ask_alignment(const kiln_request *request, kiln_schedule *schedule, int operands);

/* Of shared memory, for one step of a block of `threads`. */
int64_t kiln_norm_slot_bytes(const kiln_norm_problem *problem, const kiln_norm_tuning *tuning,
                             int64_t threads);

/* 2^bits lanes of a wave share each of a block's `jobs`: as many as are `useful`, if it has them.
 */
int32_t kiln_norm_lane_bits(const kiln_device_info *device, int64_t threads, int64_t jobs,
                            int64_t useful);

/* How many teams run at once with so many blocks on each unit. */
int64_t kiln_norm_resident_teams(const kiln_device_info *device, int64_t blocks_per_unit,
                                 kiln_norm_scope scope, int64_t members);

/* With its z and y counting to `count`, or a little further. */
kiln_grid kiln_norm_grid(int64_t x, int64_t count);

/* Of one row of all the tables. */
int64_t kiln_norm_table_row_bytes(const kiln_norm_problem *problem);

size_t kiln_norm_workspace_bytes(const kiln_norm_problem *problem, kiln_norm_scope scope,
                                 int64_t members, int64_t table_rows);

/* What the merge kernel adds to a call; 0 if it has nothing to do. */
double kiln_norm_merge_microseconds(const kiln_request *request, kiln_norm_scope scope,
                                    int64_t table_rows, bool has_early_tables);

/* Whether it needs an exponential or the like. */
bool kiln_norm_has_costly_activation(const kiln_norm_problem *problem);

/* Lays out the workspace, and gives the schedule its size and the split. */
void kiln_norm_complete(const kiln_request *request, kiln_schedule *schedule,
                        kiln_norm_passes *passes);

/* A call is these two. The first ends with the sums if there are two passes, and the second then
 * has a grid of its own. `args` is the kernel's struct, of which `operands` and `team` are members.
 */
kiln_status kiln_norm_launch_first(const kiln_norm_passes *passes, const void *args,
                                   kiln_norm_operands *operands, kiln_norm_team *team,
                                   const kiln_call *call);
kiln_status kiln_norm_launch_rest(const kiln_norm_passes *passes, kiln_grid grid, const void *args,
                                  kiln_norm_team *team, const kiln_call *call);

#endif
