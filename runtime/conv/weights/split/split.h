/* Split-K, for every algorithm: each sum is cut into parts, a kernel writes each part's f32 sums to
 * the workspace, and the merge kernel adds them into dw. An algorithm's schedule function calls
 *
 *     split = kiln_conv_choose_split(request, wanted);
 *     kiln_conv_set_split(request, schedule, split, order, reach)
 *
 * and its launch function hands kiln_conv_bind_output() to its kernel, then kiln_conv_merge(). */
#ifndef KILN_CONV_WEIGHTS_SPLIT_H
#define KILN_CONV_WEIGHTS_SPLIT_H

#include "conv/weights/problem.h"
#include "conv/weights/split/merge.h"

/* What every algorithm's state begins with. */
typedef struct kiln_conv_state {
    kiln_conv_output output; /* less its pointer */
    bool merges;
    kiln_conv_merge_args merge;
    kiln_dtype redone_dtype; /* see kiln_conv_redo_nans(); KILN_NO_DTYPE without it */
    kiln_conv_shape shape;   /* for plain sums only */
} kiln_conv_state;

/* The order of the sums in a partial, slowest first. A partial is packed and aligned to 16 bytes.
 */
typedef enum kiln_conv_order {
    KILN_CONV_FILTER_TAP_CHANNEL, /* as in a channels-last dw */
    KILN_CONV_FILTER_CHANNEL_TAP, /* as in a channels-first one */
    KILN_CONV_TAP_FILTER_CHANNEL,
    KILN_CONV_TAP_CHANNEL_FILTER
} kiln_conv_order;

/* What a kernel can write. With a single part and a dw within its reach, there is no merge. */
typedef enum kiln_conv_reach {
    KILN_CONV_PARTIALS_ONLY,
    KILN_CONV_PACKED_DW, /* also dw's type, if dw is laid out as a partial and is overwritten */
    KILN_CONV_STRIDED_DW /* any kiln_conv_output */
} kiln_conv_reach;

/* The caller's split if there is one. Otherwise `wanted`, or as many parts as the workspace may
 * hold, and at least 1. No split passes KILN_MAX_GRID_YZ unless the caller's does. */
int64_t kiln_conv_choose_split(const kiln_request *request, int64_t wanted);

/* Sets the schedule's split, workspace, alignment of dw and kiln_conv_state, or refuses. It adds
 * the time of storing and merging the partials to the schedule's. */
bool kiln_conv_set_split(const kiln_request *request, kiln_schedule *schedule, int64_t split,
                         kiln_conv_order order, kiln_conv_reach reach);

/* An algorithm that multiplies x by zeros outside dy calls this next, and the merge then redoes the
 * sums that are NaN (device/nan.h). With no merge, that is left to the algorithm's own kernel. The
 * order must be KILN_CONV_FILTER_TAP_CHANNEL. */
void kiln_conv_redo_nans(const kiln_request *request, kiln_schedule *schedule);

/* The time of the partials, for an algorithm that weighs one split against another. */
double kiln_conv_merge_microseconds(const kiln_request *request, int64_t split);

/* What it costs more that dw's order is not that of the sums. */
double kiln_conv_scatter_microseconds(const kiln_request *request, kiln_conv_order order);

/* The merge on Hopper, where it is ready before the kernel ends. */
double kiln_conv_early_merge_microseconds(const kiln_request *request, int64_t split,
                                          kiln_conv_order order);

kiln_conv_inputs kiln_conv_bind_inputs(const kiln_schedule *schedule, const kiln_call *call);
kiln_conv_output kiln_conv_bind_output(const kiln_schedule *schedule, const kiln_call *call);

/* Launches the merge, if the schedule has one. */
kiln_status kiln_conv_merge(const kiln_schedule *schedule, const kiln_call *call);

#endif
