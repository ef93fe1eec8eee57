/* The matrix loads of AMD's chips, for the GPU and for the host's model. Only CDNA 4 has any, and
 * its matrix_primitives.h has supplied kiln_read_transposed(words, address). */
#ifndef KILN_PLATFORM_MATRIX_AMD_LOADS_H
#define KILN_PLATFORM_MATRIX_AMD_LOADS_H

#ifdef KILN_MATRIX_CDNA4
enum { KILN_HAS_TRANSPOSING_READ = true };

KILN_DEVICE kiln_fragment kiln_gather_fragment(const void *const *chunks) {
    kiln_fragment fragment;
    kiln_read_transposed(fragment.words, (const uint16_t *)chunks[0] + kiln_lane() % 2 * 4);
    return fragment;
}
#else
enum { KILN_HAS_TRANSPOSING_READ = false };
#endif

/* Each read gives a lane four of its depths. */
KILN_DEVICE kiln_slice kiln_read_transposed_slice(const uint16_t *first, int pitch) {
    kiln_slice slice = {{0}};
#ifdef KILN_MATRIX_CDNA4
    first += (8 * kiln_slice_part() + kiln_lane() % 16 / 4) * pitch + kiln_lane() % 4 * 4;
    kiln_read_transposed(&slice.words[0], first);
    kiln_read_transposed(&slice.words[2], first + 4 * pitch);
#else
    (void)first, (void)pitch;
#endif
    return slice;
}

#endif
