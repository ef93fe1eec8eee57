/* Slices: how a wave multiplies operands that lie in shared memory with either axis fast.
 *
 * A slice is 16 places of an operand, as deep as the chip likes to take them at once. A wave loads
 * `count` of them side by side, and adds the product of a left and a right one to a kiln_sums. Both
 * the depths within a slice and the places among the `count` are in whatever order loads fastest.
 * The first order changes no product, and kiln_slice_place() tells the second.
 *
 * kiln_load_slices(slices, layout, first)
 *     `first` is the element at the wave's first place and the slice's first depth.
 * kiln_slice_place(layout, slice, index)
 *     Which of the wave's places is row, or column, `index` of the products of one slice.
 *
 * f32 slices are multiplied in true f32 on CDNA, and rounded to TF32 on NVIDIA's chips. */
#ifndef KILN_PLATFORM_MATRIX_SLICES_H
#define KILN_PLATFORM_MATRIX_SLICES_H

#include "platform/matrix.h"

/* All constants. Lines of shared memory are aligned to 16 bytes. */
typedef struct kiln_slice_layout {
    kiln_side side;
    bool is_depth_fast;
    int bytes; /* of an element */
    int pitch; /* in elements */
    int count;
} kiln_slice_layout;

KILN_DEVICE const uint16_t *kiln_slice_start(kiln_slice_layout layout, const void *first,
                                             int slice) {
    const int elements = 16 * slice * (layout.is_depth_fast ? layout.pitch : 1);
    return (const uint16_t *)first + elements * (layout.bytes / 2);
}

#ifdef KILN_MATRIX_MMA

/* ldmatrix transposes only 16-bit elements, so these are plain reads. Each fills registers that
 * are neighbours in the instruction: two places of the left side, or one of the right. */
KILN_DEVICE kiln_slice kiln_read_slow_tf32(kiln_slice_layout layout, const uint32_t *first) {
    const int place = kiln_lane() / 4;
    kiln_slice slice;
    KILN_UNROLL
    for (int half = 0; half < 2; half++) {
        const uint32_t *line = first + (kiln_lane() % 4 + 4 * half) * layout.pitch;
        if (layout.side == KILN_LEFT) {
            kiln_load_shared(&slice.words[2 * half], line + 2 * place, 8);
        } else {
            kiln_load_shared(&slice.words[half], line + place, 4);
            kiln_load_shared(&slice.words[2 + half], line + 8 + place, 4);
        }
    }
    return slice;
}

KILN_DEVICE int kiln_slice_place(kiln_slice_layout layout, int slice, int index) {
    const bool is_paired = layout.bytes == 4 && !layout.is_depth_fast && layout.side == KILN_LEFT;
    return 16 * slice + (is_paired ? index % 8 * 2 + index / 8 : index);
}

KILN_DEVICE void kiln_load_slices(kiln_slice *slices, kiln_slice_layout layout, const void *first) {
    KILN_UNROLL
    for (int slice = 0; slice < layout.count; slice++) {
        const uint16_t *own = kiln_slice_start(layout, first, slice);
        if (layout.bytes == 4 && !layout.is_depth_fast) {
            slices[slice] = kiln_read_slow_tf32(layout, (const uint32_t *)own);
        } else {
            slices[slice] = kiln_load_slice(layout.side, layout.is_depth_fast, own,
                                            layout.pitch * layout.bytes / 2);
        }
        KILN_UNROLL
        for (int word = 0; word < KILN_SLICE_WORDS && layout.bytes == 4; word++) {
            slices[slice].words[word] = kiln_round_to_tf32(slices[slice].words[word]);
        }
    }
}

#else

/* gfx950's transposing read takes twice the instructions of reading runs of four places, so it is
 * for the waves that have no such runs. */
KILN_DEVICE bool kiln_reads_transposed(kiln_slice_layout layout) {
    return layout.bytes == 2 && !layout.is_depth_fast && layout.count % 4 != 0 &&
           KILN_HAS_TRANSPOSING_READ != 0;
}

/* Where the depth is slow, one read gives a lane this many neighbouring places, and it hands each
 * to another slice. */
KILN_DEVICE int kiln_slice_run(kiln_slice_layout layout) {
    if (layout.is_depth_fast || kiln_reads_transposed(layout)) {
        return 1;
    }
    return layout.count % 4 == 0 ? 4 : 2 - layout.count % 2;
}

KILN_DEVICE int kiln_slice_place(kiln_slice_layout layout, int slice, int index) {
    const uint32_t run = (uint32_t)kiln_slice_run(layout);
    return (int)(((uint32_t)slice / run * 16 + (uint32_t)index) * run + (uint32_t)slice % run);
}

KILN_DEVICE void kiln_read_fast(kiln_slice *slice, kiln_slice_layout layout, const void *first) {
    const char *own = (const char *)first + kiln_lane() % 16 * layout.pitch * layout.bytes +
                      kiln_slice_part() * (int)sizeof *slice;
    KILN_UNROLL
    for (int word = 0; word < KILN_SLICE_WORDS; word += 4) {
        kiln_load_shared(&slice->words[word], own + 4 * word, 16);
    }
}

/* One run of slices. 16-bit elements come from two depths at a time, and are transposed in
 * registers. */
KILN_DEVICE void kiln_read_slow(kiln_slice *slices, kiln_slice_layout layout, const void *first) {
    const int word_pitch = 4 * layout.pitch; /* bytes from one word's depths to the next's */
    const int run = kiln_slice_run(layout);
    const char *own = (const char *)first + kiln_slice_part() * KILN_SLICE_WORDS * word_pitch +
                      kiln_lane() % 16 * run * layout.bytes;
    KILN_UNROLL
    for (int word = 0; word < KILN_SLICE_WORDS; word++) {
        uint32_t low[4] = {0};
        uint32_t high[4] = {0};
        kiln_load_shared(low, own + word * word_pitch, run * layout.bytes);
        if (layout.bytes == 2) {
            kiln_load_shared(high, own + word * word_pitch + word_pitch / 2, run * layout.bytes);
        }
        KILN_UNROLL
        for (int index = 0; index < run; index++) {
            slices[index].words[word] =
                layout.bytes == 4 ? low[index]
                                  : kiln_pair_halves(low[index / 2], high[index / 2], index % 2);
        }
    }
}

KILN_DEVICE void kiln_load_slices(kiln_slice *slices, kiln_slice_layout layout, const void *first) {
    KILN_UNROLL
    for (int slice = 0; slice < layout.count; slice += kiln_slice_run(layout)) {
        const uint16_t *own = kiln_slice_start(layout, first, slice);
        if (layout.is_depth_fast) {
            kiln_read_fast(&slices[slice], layout, own);
        } else if (kiln_reads_transposed(layout)) {
            slices[slice] = kiln_read_transposed_slice(own, layout.pitch);
        } else {
            kiln_read_slow(&slices[slice], layout, own);
        }
    }
}

#endif
#endif
