/* Parts of a fused problem, for its frames: some of its samples, and some of what is fused. */
#ifndef KILN_CONV_FUSION_PIECES_H
#define KILN_CONV_FUSION_PIECES_H

#include "conv/fusion/operands.h"
#include "conv/plan.h"
#include "core/child.h"

static inline int64_t kiln_batch_of(const kiln_layer_problem *problem) {
    return problem->layer.tensors[KILN_LAYER_X].lengths[0];
}

/* `count` samples from `first` on, and as many more with each turn of a loop. */
typedef struct kiln_piece {
    int64_t first, count, turns;
} kiln_piece;

static inline kiln_piece kiln_whole_batch(const kiln_layer_problem *problem) {
    return (kiln_piece){0, kiln_batch_of(problem), 1};
}

/* How many samples a frame should take at a time, if it would hold `bytes` for all of them. */
int64_t kiln_samples_at_once(const kiln_request *request, int64_t bytes);

/* Gives the number of loops: one, or two if the last piece is shorter. */
int kiln_cut_batch(const kiln_layer_problem *problem, int64_t samples, kiln_piece pieces[2]);

/* An operand that has no samples is given whole. */
kiln_view kiln_piece_of(const kiln_layer_problem *problem, int operand, kiln_piece piece);

/* Room for a packed tensor with the lengths of `like`. */
kiln_view kiln_hold_channels_last(kiln_schedule *schedule, const kiln_tensor *like,
                                  kiln_dtype dtype);

/* The request for children that should stay within the usual workspace, with what is held so far.
 * If that alone is most of it, they are left free. */
kiln_request kiln_within_usual_workspace(const kiln_request *request,
                                         const kiln_schedule *schedule);

enum { KILN_KEEP_BEFORE = 1, KILN_KEEP_AFTER = 2, KILN_KEEP_STATISTICS = 4 };

/* Gives a plain problem those parts of the fusion, and their operands their places. */
void kiln_keep_fused(const kiln_layer_problem *outer, kiln_piece piece, int kept,
                     kiln_problem *inner, kiln_place places[KILN_FUSED_OPERANDS]);

/* What a frame leaves to its main child. */
typedef struct kiln_remainder {
    kiln_view views[KILN_LAYER_OPERANDS];
    bool accumulates;
    kiln_piece piece;
    int kept;
} kiln_remainder;

/* With the problem's own operands, for the frame to replace. */
kiln_remainder kiln_remainder_of(const kiln_layer_problem *problem, kiln_piece piece, int kept);

bool kiln_add_remainder(const kiln_request *request, kiln_schedule *schedule,
                        const kiln_remainder *rest);

#endif
