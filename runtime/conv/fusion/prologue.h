/* The host side of a function that a kernel applies to its first input as it reads it, for any
 * algorithm of the forward pass or the data gradient. */
#ifndef KILN_CONV_FUSION_PROLOGUE_H
#define KILN_CONV_FUSION_PROLOGUE_H

#include "conv/fusion/args.h"
#include "core/algorithm.h"

/* Part of an algorithm's state. */
typedef struct kiln_prologue {
    const kiln_function *function; /* or NULL */
    int32_t choice;
} kiln_prologue;

/* Refuses operands that a prologue cannot read. */
bool kiln_schedule_prologue(const kiln_request *request, const kiln_schedule *schedule,
                            kiln_prologue *prologue);

kiln_prologue_args kiln_bind_prologue(const kiln_prologue *prologue, const kiln_call *call);

#endif
