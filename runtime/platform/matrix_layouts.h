/* From a lane's registers to a matrix's indices, for each family of instructions. A platform names
 * the family and includes this file, so the host runs the very maps that a GPU does. matrix.h
 * describes the functions. */
#ifndef KILN_PLATFORM_MATRIX_LAYOUTS_H
#define KILN_PLATFORM_MATRIX_LAYOUTS_H

typedef enum kiln_side { KILN_LEFT, KILN_RIGHT } kiln_side;

#if defined(KILN_MATRIX_MMA)

/* Two of mma.m16n8k16, side by side. A fragment is four 8x8 quarters, one in each word, in the
 * order in which the instruction takes that side's registers. */
enum { KILN_FRAGMENT_ELEMENTS = 8, KILN_LANE_SUMS = 8, KILN_SUM_RUN = 2, KILN_LANE_CHUNKS = 1 };
enum { KILN_NARROW_SUMS = 4 };

KILN_DEVICE int kiln_quarter_depth(kiln_side side, int quarter) {
    return 8 * (side == KILN_LEFT ? quarter / 2 : quarter % 2);
}

KILN_DEVICE int kiln_quarter_place(kiln_side side, int quarter) {
    return 8 * (side == KILN_LEFT ? quarter % 2 : quarter / 2);
}

KILN_DEVICE int kiln_element_depth(kiln_side side, int index) {
    return kiln_quarter_depth(side, index / 2) + kiln_lane() % 4 * 2 + index % 2;
}

KILN_DEVICE int kiln_element_place(kiln_side side, int index) {
    return kiln_quarter_place(side, index / 2) + kiln_lane() / 4;
}

KILN_DEVICE int kiln_sum_row(int index) {
    return index / 2 % 2 * 8 + kiln_lane() / 4;
}

KILN_DEVICE int kiln_sum_column(int index) {
    return index / 4 * 8 + kiln_lane() % 4 * 2 + index % 2;
}

/* ldmatrix takes each quarter's eight addresses from eight lanes. */
KILN_DEVICE int kiln_chunk_depth(kiln_side side, int index) {
    (void)index;
    return kiln_quarter_depth(side, kiln_lane() / 8) + kiln_lane() % 8;
}

KILN_DEVICE int kiln_chunk_place(kiln_side side, int index) {
    (void)index;
    return kiln_quarter_place(side, kiln_lane() / 8);
}

#else

/* On AMD's chips a lane has one place of a fragment and one column of the sums. Its group of 16
 * lanes decides the depths and the rows. */
#if defined(KILN_MATRIX_MFMA)
enum { KILN_FRAGMENT_ELEMENTS = 4, KILN_LANE_SUMS = 4 };
#define KILN_DEPTH_OF(group, index) (4 * (group) + (index))
#define KILN_ROW_OF(group, index) (4 * (group) + (index))
#elif defined(KILN_MATRIX_WMMA_GFX11) /* both groups hold the whole fragment */
enum { KILN_FRAGMENT_ELEMENTS = 16, KILN_LANE_SUMS = 8 };
#define KILN_DEPTH_OF(group, index) (index)
#define KILN_ROW_OF(group, index) ((group) + 2 * (index))
#elif defined(KILN_MATRIX_WMMA_GFX12)
enum { KILN_FRAGMENT_ELEMENTS = 8, KILN_LANE_SUMS = 8 };
#define KILN_DEPTH_OF(group, index) (4 * (group) + (index) / 4 * 8 + (index) % 4)
#define KILN_ROW_OF(group, index) (8 * (group) + (index))
#else
#error "this chip has no matrix cores; leave it out of the entry's targets in the catalog"
#endif

enum { KILN_SUM_RUN = 1, KILN_LANE_CHUNKS = KILN_FRAGMENT_ELEMENTS };
enum { KILN_NARROW_SUMS = KILN_LANE_SUMS };

KILN_DEVICE int kiln_element_depth(kiln_side side, int index) {
    (void)side;
    return KILN_DEPTH_OF(kiln_lane() / 16, index);
}

KILN_DEVICE int kiln_element_place(kiln_side side, int index) {
    (void)side;
    (void)index;
    return kiln_lane() % 16;
}

KILN_DEVICE int kiln_sum_row(int index) {
    return KILN_ROW_OF(kiln_lane() / 16, index);
}

KILN_DEVICE int kiln_sum_column(int index) {
    (void)index;
    return kiln_lane() % 16;
}

#undef KILN_DEPTH_OF
#undef KILN_ROW_OF

KILN_DEVICE int kiln_chunk_depth(kiln_side side, int index) {
    return kiln_element_depth(side, index);
}

KILN_DEVICE int kiln_chunk_place(kiln_side side, int index) {
    return kiln_element_place(side, index) / 8 * 8;
}

#endif

typedef struct kiln_fragment {
    uint32_t words[KILN_FRAGMENT_ELEMENTS / 2];
} kiln_fragment;

typedef struct kiln_sums {
    float values[KILN_LANE_SUMS];
} kiln_sums;

#if !defined(KILN_MATRIX_MMA)
/* These chips have no transposing load, so a lane picks its element out of each chunk. */
KILN_DEVICE kiln_fragment kiln_gather_fragment(const void *const *chunks) {
    kiln_fragment fragment;
    KILN_UNROLL
    for (int word = 0; word < KILN_FRAGMENT_ELEMENTS / 2; word++) {
        const uint32_t low = ((const uint16_t *)chunks[2 * word])[kiln_lane() % 8];
        const uint32_t high = ((const uint16_t *)chunks[2 * word + 1])[kiln_lane() % 8];
        fragment.words[word] = low | high << 16;
    }
    return fragment;
}
#endif

#endif
