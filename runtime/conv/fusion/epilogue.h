/* The host side of an epilogue that applies a function or takes statistics, for any algorithm of
 * the forward pass or the data gradient. Each function does nothing for a plain problem. */
#ifndef KILN_CONV_FUSION_EPILOGUE_H
#define KILN_CONV_FUSION_EPILOGUE_H

#include "conv/fusion/args.h"
#include "core/algorithm.h"

/* Part of an algorithm's state. */
typedef struct kiln_epilogue {
    kiln_epilogue_args args; /* less the pointers and scalars */
    int32_t scalar_count;
    size_t parts_offset; /* in the workspace */
    int64_t channels;
    kiln_merge_parts_args merge; /* less the pointers */
} kiln_epilogue;

/* Whether the problem has statistics or sums for each channel, and so parts to merge. */
bool kiln_has_parts(const kiln_problem *problem);

/* What an instance's epilogue can do. */
typedef struct kiln_epilogue_kind {
    int32_t whole_inputs;
    bool last_is_whole; /* as in epilogue.j2 */
    bool is_exact;      /* it uses no fast maths, so that the result may be f32 */
    int64_t parts;      /* of each channel's statistics or sums */
} kiln_epilogue_kind;

/* Call it last, once the schedule has the time, the workspace and the result's alignment of the
 * plain problem. It adds to all three, or refuses operands that the epilogue cannot read. */
bool kiln_schedule_epilogue(const kiln_request *request, kiln_schedule *schedule,
                            kiln_epilogue_kind kind, kiln_epilogue *epilogue);

kiln_epilogue_args kiln_bind_epilogue(const kiln_epilogue *epilogue, const kiln_call *call);

/* After the algorithm's last kernel. It launches the merge of the parts, early. */
kiln_status kiln_finish_epilogue(const kiln_epilogue *epilogue, const kiln_call *call);

#endif
