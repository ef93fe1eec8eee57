/* Child plans: other problems that run as parts of a schedule, such as a change of layout before a
 * convolution. elementwise/child.h adds the common ones.
 *
 * A child costs a choice among its operation's instances, about a microsecond for an elementwise
 * one. So children belong in a frame, which a plan schedules once, rather than in an algorithm,
 * which it schedules for each instance:
 *
 *     static bool through_a_copy(const kiln_request *request, kiln_schedule *schedule) {
 *         kiln_view views[] = {kiln_operand_view(request->problem, X), ...};
 *         const kiln_view copy = kiln_hold_view(schedule, packed_tensor);
 *         ... `inner` is the problem as it would be with the copy, and has no frames ...
 *         return kiln_add_copy(request, schedule, &views[X], &copy) &&
 *                kiln_add_main(request, schedule, &inner.common, places);
 *     }
 *
 * Children run in the order in which they were added, so a frame has no launch function. */
#ifndef KILN_CORE_CHILD_H
#define KILN_CORE_CHILD_H

#include "core/algorithm.h"

enum { KILN_IN_WORKSPACE = -1, KILN_NO_OPERAND = -2 };

/* Where a child finds one of its buffers in its parent's call. */
typedef struct kiln_place {
    int operand;        /* of the parent, or KILN_IN_WORKSPACE */
    int64_t offset;     /* bytes */
    int64_t step;       /* more bytes with each turn of a loop */
    int64_t inner_step; /* and with each inner turn */
} kiln_place;

typedef struct kiln_view {
    kiln_tensor tensor;
    kiln_place place;
} kiln_view;

kiln_view kiln_operand_view(const kiln_problem *problem, int index);

/* Adds so much to the schedule's workspace, for all its children to share. Hold all of it before
 * adding them, so that each knows how much of the caller's limit is left. */
kiln_place kiln_hold_bytes(kiln_schedule *schedule, size_t bytes);

/* The same for a tensor with no negative stride. */
kiln_view kiln_hold_view(kiln_schedule *schedule, const kiln_tensor *tensor);

/* The children that are added from here to the next call run `turns` times over, as the body of a
 * loop. A problem can so be taken in pieces, through a small workspace. */
void kiln_begin_loop(kiln_schedule *schedule, int64_t turns);

/* The same, with so many inner turns in each turn. */
void kiln_begin_nested_loop(kiln_schedule *schedule, int64_t turns, int32_t inner_turns);

/* Chooses an instance for a checked problem, and adds its time, its workspace and its needs of
 * alignment to the schedule. `places` has one for each of its operands. Its scalars start at this
 * index in the parent's.
 *
 * Is false, and the caller should then be too, if no instance of this build applies or the schedule
 * can no longer beat request->time_to_beat. */
bool kiln_add_child(const kiln_request *request, kiln_schedule *schedule, kiln_problem *problem,
                    const kiln_place *places, int first_scalar);

/* The same for the child that does a frame's main work, as a problem of the same operation. Its
 * instance and split are the plan's: the ones that the caller or a tuning file may name. A second
 * main child, for a shorter last piece, takes the first one's instance if that applies. */
bool kiln_add_main(const kiln_request *request, kiln_schedule *schedule, kiln_problem *problem,
                   const kiln_place *places);

/* Runs all the children. An algorithm that has some calls this from its launch function. */
kiln_status kiln_launch_children(const kiln_schedule *schedule, const kiln_call *call);

/* The rest is for the planner. */

struct kiln_child {
    kiln_child *next;
    const char *function; /* its name, if it has one */
    bool is_main;
    bool is_empty; /* it writes nothing */
    kiln_loop loop;
    int first_scalar;
    int operand_count;
    kiln_place places[KILN_MAX_OPERANDS];
    kiln_schedule schedule;
};

/* Readies the device for all of a schedule's kernels. */
kiln_status kiln_prepare(const kiln_schedule *schedule);

/* Runs an instance's schedule or a frame's. */
kiln_status kiln_launch(const kiln_schedule *schedule, const kiln_call *call);

void kiln_free_children(kiln_schedule *schedule);

#endif
