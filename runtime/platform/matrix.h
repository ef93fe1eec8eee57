/* Matrix fragments: one product of 16-bit 16x16 blocks, summed in f32, on any chip's matrix cores.
 *
 *     sums[row][column] += sum over depth of left[depth][row] * right[depth][column]
 *
 * A fragment is one such block, spread over a wave's registers. In memory its depth is the slow
 * axis, as the positions of a channels-last tensor are; the other axis is called its place. A chunk
 * is 8 neighbouring places at one depth: 16 bytes, aligned to 16. The whole wave makes each call.
 *
 * matrix_layouts.h says which lane holds what:
 *
 * KILN_FRAGMENT_ELEMENTS, kiln_element_depth(side, index), kiln_element_place(side, index)
 *     A lane's elements, packed two to a word. For a kernel that fills a fragment itself.
 * KILN_LANE_SUMS, kiln_sum_row(index), kiln_sum_column(index)
 *     A lane's sums. Each aligned run of KILN_SUM_RUN indices lies in neighbouring columns.
 * KILN_NARROW_SUMS
 *     Columns 0 to 7 are among a lane's first this many sums. Reading no others can halve the work.
 * KILN_LANE_CHUNKS, kiln_chunk_depth(side, index), kiln_chunk_place(side, index)
 *     The chunks whose addresses a lane supplies to a load. The place is 0 or 8.
 *
 * Each platform's matrix_primitives.h supplies:
 *
 * kiln_gather_fragment(chunks)
 *     Loads from shared memory. Chunks may lie anywhere, so rows can be gathered or swizzled. It is
 *     fastest when the chunks of one place, at depths 0 to 7 or 8 to 15, are in different banks.
 * kiln_multiply_f16(&sums, left, right), kiln_multiply_bf16(&sums, left, right)
 *
 * and for matrix_slices.h:
 *
 * kiln_multiply_slices(dtype, &sums, left, right)
 * kiln_load_slice(side, is_depth_fast, first, pitch), kiln_round_to_tf32(bits)
 *     NVIDIA only. The first is ldmatrix, and counts in 16-bit elements.
 * kiln_pair_halves(low, high, half)
 *     AMD only. The lower halves of two words, or with `half` their upper ones, in one word.
 *
 * gfx1030 has no matrix cores, and cannot include this file. */
#ifndef KILN_PLATFORM_MATRIX_H
#define KILN_PLATFORM_MATRIX_H

#include "platform/kernel.h"

#include "matrix_primitives.h"

/* For a block whose depths are `pitch` elements apart. */
KILN_DEVICE kiln_fragment kiln_load_fragment(kiln_side side, const uint16_t *block, int pitch) {
    const void *chunks[KILN_LANE_CHUNKS];
    KILN_UNROLL
    for (int index = 0; index < KILN_LANE_CHUNKS; index++) {
        chunks[index] =
            block + kiln_chunk_depth(side, index) * pitch + kiln_chunk_place(side, index);
    }
    return kiln_gather_fragment(chunks);
}

#endif
