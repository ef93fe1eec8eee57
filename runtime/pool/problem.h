/* A checked pooling problem, and the steps that its algorithms' host logic has in common. */
#ifndef KILN_POOL_PROBLEM_H
#define KILN_POOL_PROBLEM_H

#include "core/algorithm.h"
#include "platform/platform.h"
#include "pool/args.h"

typedef struct kiln_pool_problem {
    kiln_problem common;
    bool is_backward;
    kiln_pool_mode mode;
    kiln_pool_args args; /* all that does not depend on the instance */
    double outputs;
    double x_bytes, pooled_bytes; /* the least that must move */
} kiln_pool_problem;

typedef struct kiln_pool_state {
    kiln_pool_args args;
    int kernel; /* plain or full */
    int64_t blocks;
    bool is_narrow; /* whether the kernels take kiln_pool_narrow_args */
} kiln_pool_state;

/* Completes a problem that has its operation and direction. A backward one comes as the forward
 * descriptor that it is the gradient of. */
kiln_status kiln_pool_describe(kiln_pool_problem *problem, const kiln_pool_fwd_desc *desc);

/* Checks x and the window, and fills in the axes' geometry: all but strides and weights. */
kiln_status kiln_pool_place_windows(const char *name, const kiln_tensor *x,
                                    const kiln_pool_window *window,
                                    kiln_pool_axis axes[KILN_POOL_AXES]);

/* Which of the five axes is axis `axis` of a tensor of this rank. */
static inline int kiln_pool_axis_of(int rank, int axis) {
    return axis < KILN_POOL_FIRST ? axis : axis + KILN_POOL_AXES - rank;
}

static inline bool kiln_pool_selects(kiln_pool_mode mode) {
    return mode == KILN_POOL_MAX || mode == KILN_POOL_MIN || mode == KILN_POOL_ABSMAX;
}

static inline bool kiln_pool_is_absent(const kiln_pool_axis *axis) {
    return axis->length == 1 && axis->window == 1;
}

/* From a window's first tap to past its last. */
static inline int64_t kiln_pool_reach(const kiln_pool_axis *axis) {
    return (axis->window - 1) * axis->dilation.value + 1;
}

static inline void kiln_pool_swap_axes(kiln_pool_axis *axes, int one, int other) {
    const kiln_pool_axis kept = axes[one];
    axes[one] = axes[other];
    axes[other] = kept;
}

const char *kiln_pool_mode_name(kiln_pool_mode mode);

kiln_pool_count kiln_pool_make_count(int64_t value);

/* The most real taps that a window can have on this axis. */
int64_t kiln_pool_real_taps(const kiln_pool_axis *axis);

/* How many windows an element lies under on this axis, on average, but at least 1. */
double kiln_pool_overlap(const kiln_pool_axis *axis);

/* Whether x's channels lie closer together than the elements of its rows. */
bool kiln_pool_is_channels_last(const kiln_pool_axis *axes);

/* Folds axes that one window covers whole into the last, where x steps through them evenly. */
void kiln_pool_merge_whole_axes(kiln_pool_axis *axes);

/* Whether, after that, each plane is one window of one row. */
bool kiln_pool_is_global(const kiln_pool_axis *axes);

/* With one spatial axis, makes the batch or the channels the middle one. */
void kiln_pool_fill_absent_rows(kiln_pool_axis *axes, int place);

/* Refuses another mode than the instance's. */
bool kiln_pool_has_mode(const kiln_request *request, const kiln_schedule *schedule);

/* Which of a forward instance's kernels the problem needs: plain or full. */
int kiln_pool_choose_kernel(const kiln_request *request, const kiln_schedule *schedule);

/* Starts the schedule's state from the problem. */
kiln_pool_state *kiln_pool_begin(const kiln_request *request, kiln_schedule *schedule);

/* Refuses what tuned kernels cannot address: they use 32 bits within a plane, and y's offsets for
 * the indices too. */
bool kiln_pool_fits_tuned(const kiln_request *request, const kiln_pool_axis *axes);

/* Refuses unless the operand can move in aligned vectors of `elements` along `axis`, and records
 * the alignment that they need. */
bool kiln_pool_takes_vectors(const kiln_request *request, kiln_schedule *schedule,
                             const kiln_pool_axis *axes, int operand, int axis, int elements);

/* The same for every operand, along the channels. */
bool kiln_pool_takes_channel_vectors(const kiln_request *request, kiln_schedule *schedule,
                                     const kiln_pool_axis *axes, int elements);

/* The same two for kernels that move their last vector back to end with the axis. Where accesses
 * are loose, those need only a vector's length of contiguous elements. */
bool kiln_pool_covers(const kiln_request *request, kiln_schedule *schedule,
                      const kiln_pool_axis *axes, int operand, int axis, int elements);
bool kiln_pool_covers_channels(const kiln_request *request, kiln_schedule *schedule,
                               const kiln_pool_axis *axes, int elements);

/* Numbers the items in the order of x's memory, given how many places each axis has. */
void kiln_pool_number_items(kiln_pool_args *args, const int64_t places[KILN_POOL_AXES]);

void kiln_pool_set_buffers(kiln_pool_common *common, const kiln_call *call);

/* Launches one of the instance's kernels with the state's arguments and the call's pointers. */
kiln_status kiln_pool_launch(const kiln_schedule *schedule, const kiln_call *call, int kernel,
                             int64_t shares);

/* The instructions that one tap costs a thread of a forward kernel, for its whole vector. */
double kiln_pool_tap_instructions(const kiln_request *request, int vector, int kernel);

/* What each thread of a kernel does. */
typedef struct kiln_pool_demand {
    double threads;
    double instructions;
    double cache_bytes; /* that its loads touch in the L1 */
    double trips;       /* to memory, one after another */
    double extra_bytes; /* for all threads: memory traffic that costs as much as their detours */
} kiln_pool_demand;

/* The coefficients here and in the callers are a least-squares fit to sweeps on an H100. */
double kiln_pool_microseconds(const kiln_request *request, const kiln_kernel *kernel,
                              kiln_pool_demand demand);

#endif
