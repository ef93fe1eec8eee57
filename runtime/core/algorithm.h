/* The host side of a kernel algorithm. It is written once and serves all of a template's instances,
 * reading each one's record. */
#ifndef KILN_CORE_ALGORITHM_H
#define KILN_CORE_ALGORITHM_H

#include "core/error.h"
#include "core/problem.h"

#include <kiln/device.h>
#include <math.h>

#define KILN_STATE_BYTES 2048

/* What the planner asks of an instance. */
typedef struct kiln_request {
    const kiln_problem *problem;
    const kiln_device_info *device;
    size_t workspace_limit; /* the planner enforces it; an algorithm that can shrink should */
    int32_t split;          /* forced by the caller, or 0 */
    int32_t alignment;      /* that the buffers will have; the planner enforces it */
    double time_to_beat;    /* microseconds: the lowest estimate so far, or infinity */
    bool explain;           /* whether anybody will read a refusal's reason */
    const kiln_instance *instance; /* the only one to try, or NULL */
    bool is_hasty; /* the first schedule of general instances that applies will do */
} kiln_request;

/* One buffer's alignment in bytes. In a child plan it may be more than request->alignment. */
static inline int32_t kiln_operand_alignment(const kiln_request *request, int index) {
    const int32_t own = request->problem->operands[index].alignment;
    return own != 0 ? own : request->alignment;
}

typedef struct kiln_child kiln_child;

typedef struct kiln_loop {
    int32_t number;      /* among its schedule's */
    int32_t inner_turns; /* in each of the turns */
    int64_t turns;
} kiln_loop;

/* Only core/child.c reads and writes this. */
typedef struct kiln_children {
    kiln_child *first;
    size_t workspace_bytes; /* the most that one of them needs */
    kiln_loop loop;         /* that the next one joins */
} kiln_children;

/* How one instance would run one problem. The planner gives it the instance, its choices and a
 * split of 1, and zeroes the rest but for `state` and the alignments past the last operand. */
typedef struct kiln_schedule {
    const kiln_instance *instance;   /* in a frame's schedule, its main child's */
    int32_t choices[KILN_MAX_SLOTS]; /* which member of each slot the problem asks for */
    bool is_frame;
    kiln_children children;
    double microseconds; /* estimated; the lowest is chosen */
    size_t workspace_bytes;
    int32_t split;
    int32_t alignments[KILN_MAX_OPERANDS]; /* bytes, where a buffer needs more than its element's */
    /* The algorithm's own, usually kernel arguments less the pointers. Access it with KILN_STATE.
     */
    _Alignas(16) unsigned char state[KILN_STATE_BYTES];
} kiln_schedule;

#define KILN_STATE(type, schedule)                                                                 \
    ((type *)(schedule)->state + 0 * sizeof(char[sizeof(type) <= KILN_STATE_BYTES ? 1 : -1]))

struct kiln_algorithm {
    /* Optional: the conditions that all its instances share, which a plan then asks once for all.
     * It returns kiln_refuse(), or plain false if none could beat request->time_to_beat. */
    bool (*admits)(const kiln_request *request);
    /* Fills the schedule for schedule->instance, or returns kiln_refuse(). Every plan calls this
     * for every instance of its types, so refuse early and stay well under a microsecond. */
    bool (*schedule)(const kiln_request *request, kiln_schedule *schedule);
    /* The call has been checked, and some output has elements. */
    kiln_status (*launch)(const kiln_schedule *schedule, const kiln_call *call);
    bool takes_negative_strides; /* as the general instances do */
};

/* Is false. The reason completes "INSTANCE refuses: ". */
#define kiln_refuse(request, ...)                                                                  \
    ((request)->explain ? kiln_set_error(__VA_ARGS__) : (void)0, false)

/* Is true. A schedule function may return this, and leave the rest undone, once it knows that its
 * estimate would be no less than request->time_to_beat. The planner never keeps such a schedule. */
static inline bool kiln_concede(kiln_schedule *schedule) {
    schedule->microseconds = INFINITY;
    return true;
}

static inline bool kiln_has_conceded(const kiln_schedule *schedule) {
    return schedule->microseconds == INFINITY;
}

/* How many blocks of a kernel the whole device holds at once. */
int64_t kiln_resident_blocks(const kiln_device_info *device, const kiln_kernel *kernel);

/* Time to stream `bytes` through device memory at the share of its peak that good kernels reach. */
double kiln_memory_microseconds(const kiln_device_info *device, double bytes);

/* What one more kernel in a call costs, from its launch to its drain. */
#define KILN_LAUNCH_MICROSECONDS 2.0

#endif
