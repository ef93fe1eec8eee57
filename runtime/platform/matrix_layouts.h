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

/* A lane holds a slice as it holds a fragment. With TF32, of mma.m16n8k8, a word is one element. */
enum { KILN_SLICE_WORDS = 4, KILN_SLICE_DEPTH_BYTES = 32 };

/* The row of a slice that a lane addresses for ldmatrix, in elements from the first. */
KILN_DEVICE int kiln_slice_row(kiln_side side, bool is_depth_fast, int pitch) {
    const int depth = kiln_quarter_depth(side, kiln_lane() / 8);
    const int place = kiln_quarter_place(side, kiln_lane() / 8);
    return kiln_lane() % 8 * pitch +
           (is_depth_fast ? place * pitch + depth : depth * pitch + place);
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

enum { KILN_SUM_RUN = 1, KILN_NARROW_SUMS = KILN_LANE_SUMS };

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

#ifdef KILN_MATRIX_CDNA4
/* Its transposing read takes each half of a chunk from one lane. */
enum { KILN_LANE_CHUNKS = 1 };

KILN_DEVICE int kiln_chunk_depth(kiln_side side, int index) {
    (void)side, (void)index;
    return kiln_lane() / 4;
}

KILN_DEVICE int kiln_chunk_place(kiln_side side, int index) {
    (void)side, (void)index;
    return kiln_lane() % 4 / 2 * 8;
}
#else
enum { KILN_LANE_CHUNKS = KILN_FRAGMENT_ELEMENTS };

KILN_DEVICE int kiln_chunk_depth(kiln_side side, int index) {
    return kiln_element_depth(side, index);
}

KILN_DEVICE int kiln_chunk_place(kiln_side side, int index) {
    return kiln_element_place(side, index) / 8 * 8;
}
#endif

/* A lane holds neighbouring depths of a slice: 16 bytes of them, or on RDNA 3 all 32. */
#if defined(KILN_MATRIX_WMMA_GFX11)
enum { KILN_SLICE_WORDS = 8, KILN_SLICE_DEPTH_BYTES = 32 };
#else
enum { KILN_SLICE_WORDS = 4, KILN_SLICE_DEPTH_BYTES = KILN_WAVE_SIZE };
#endif

/* Which part of the depth the lane holds. */
KILN_DEVICE int kiln_slice_part(void) {
    return kiln_lane() / 16 % (KILN_SLICE_DEPTH_BYTES / 4 / KILN_SLICE_WORDS);
}

#endif

typedef struct kiln_slice {
    uint32_t words[KILN_SLICE_WORDS];
} kiln_slice;

typedef struct kiln_fragment {
    uint32_t words[KILN_FRAGMENT_ELEMENTS / 2];
} kiln_fragment;

typedef struct kiln_sums {
    float values[KILN_LANE_SUMS];
} kiln_sums;

#if !defined(KILN_MATRIX_MMA) && !defined(KILN_MATRIX_CDNA4)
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
