/* The layouts here go from a matrix's indices to a lane and a register, as the vendors' manuals
 * give them. They are written apart from matrix_layouts.h, which goes the other way, so that a slip
 * in either gives wrong sums. */
#include "platform/host/matrix_model.h"

#include "platform/host/scheduler.h"

#include <string.h>

enum { SIZE = 16, MOST_DEPTH = 32 };

/* A lane, and an element of its operand: two to a register if they have 16 bits. */
typedef struct seat {
    int lane, element;
} seat;

typedef struct instruction {
    int depth;
    int words; /* of A, and of B, in each lane */
} instruction;

#if defined(KILN_MATRIX_MMA)
/* PTX ISA, "Matrix Fragments for mma.m16n8k16" and "mma.m16n8k8", for two of them side by side. */
static instruction choose(kiln_dtype dtype, int words) {
    return (instruction){dtype == KILN_F32 ? 8 : 16, words};
}

static seat seat_in_a(instruction kind, int i, int k) {
    return kind.depth == 8 ? (seat){i % 8 * 4 + k % 4, k / 4 * 2 + i / 8}
                           : (seat){i % 8 * 4 + k % 8 / 2, k / 8 * 4 + i / 8 * 2 + k % 2};
}

static seat seat_in_b(instruction kind, int j, int k) {
    return kind.depth == 8 ? (seat){j % 8 * 4 + k % 4, j / 8 * 2 + k / 4}
                           : (seat){j % 8 * 4 + k % 8 / 2, j / 8 * 4 + k / 8 * 2 + k % 2};
}

static seat seat_in_d(int i, int j) {
    return (seat){i % 8 * 4 + j % 8 / 2, j / 8 * 4 + i / 8 * 2 + j % 2};
}
#elif defined(KILN_MATRIX_WMMA_GFX11) || defined(KILN_MATRIX_WMMA_GFX12)
/* In waves of 32. On RDNA 3, lanes 16 to 31 repeat A and B. */
static instruction choose(kiln_dtype dtype, int words) {
    (void)dtype;
    return (instruction){16, words};
}

static seat seat_in_a(instruction kind, int i, int k) {
    return kind.words == 8 ? (seat){i, k} : (seat){k / 4 % 2 * 16 + i, k / 8 * 4 + k % 4};
}

static seat seat_in_d(int i, int j) {
#ifdef KILN_MATRIX_WMMA_GFX11
    return (seat){i % 2 * 16 + j, i / 2};
#else
    return (seat){i / 8 * 16 + j, i % 8};
#endif
}
#else
/* v_mfma_f32_16x16x4 for f32, and otherwise 16x16x16 or CDNA 4's 16x16x32. Each quarter of the wave
 * has a quarter of the depth. */
static instruction choose(kiln_dtype dtype, int words) {
#ifndef KILN_MATRIX_CDNA4
    words = 2;
#endif
    return dtype == KILN_F32 ? (instruction){4, 1} : (instruction){8 * words, words};
}

static seat seat_in_a(instruction kind, int i, int k) {
    return (seat){k / (kind.depth / 4) * 16 + i, k % (kind.depth / 4)};
}

static seat seat_in_d(int i, int j) {
    return (seat){i / 4 * 16 + j, i % 4};
}
#endif

#ifndef KILN_MATRIX_MMA
static seat seat_in_b(instruction kind, int j, int k) {
    return seat_in_a(kind, j, k);
}
#endif

/* All lanes of a wave need the same product, so the last one is kept. */
typedef struct product {
    uint64_t gather_serial;
    kiln_dtype dtype;
    int words;
    const kiln_host_lane *operands; /* A's words, then B's */
    float sums[KILN_WAVE_SIZE][SIZE * SIZE / KILN_WAVE_SIZE];
} product;

static inline float read_seat(const product *own, seat place, int first_word) {
    const uint32_t *words = own->operands[place.lane].words + first_word;
    uint32_t bits = own->dtype == KILN_F32
                        ? words[place.element]
                        : words[place.element / 2] >> (place.element % 2 * 16) << 16;
#ifdef KILN_HOST_CDNA2 /* it takes 16-bit subnormals as zero */
    if (own->dtype != KILN_F32 &&
        (bits & (own->dtype == KILN_F16 ? 0x7c000000 : 0x7f800000)) == 0) {
        return 0;
    }
#endif
#ifdef KILN_MATRIX_MMA
    bits &= ~UINT32_C(0x1fff); /* TF32 has no more */
#endif
    float value;
    memcpy(&value, &bits, sizeof value);
    return own->dtype == KILN_F16 ? kiln_host_f16_value((uint16_t)(bits >> 16)) : value;
}

/* Sums on the compiler's vectors, which stay in registers: this is much of a test's time. */
typedef float floats __attribute__((vector_size(4 * sizeof(float))));
typedef union matrix_row {
    float values[SIZE];
    floats quarters[4];
} matrix_row;

static void add_instruction(const product *own, instruction kind, int word, matrix_row *d) {
    matrix_row a[MOST_DEPTH];
    matrix_row b[MOST_DEPTH];
    for (int k = 0; k < kind.depth; k++) {
        for (int line = 0; line < SIZE; line++) {
            a[k].values[line] = read_seat(own, seat_in_a(kind, line, k), word);
            b[k].values[line] = read_seat(own, seat_in_b(kind, line, k), own->words + word);
        }
    }
    for (int i = 0; i < SIZE; i++) {
        matrix_row sums = d[i];
        for (int k = 0; k < kind.depth; k++) {
#pragma GCC unroll 4
            for (int quarter = 0; quarter < 4; quarter++) {
                sums.quarters[quarter] += a[k].values[i] * b[k].quarters[quarter];
            }
        }
        d[i] = sums;
    }
}

static void multiply(product *own) {
#ifdef KILN_MATRIX_WMMA_GFX11
    if (memcmp(own->operands, own->operands + SIZE, SIZE * sizeof(kiln_host_lane)) != 0) {
        kiln_host_fault("a WMMA whose operands differ between the halves of the wave");
    }
#endif
    const instruction kind = choose(own->dtype, own->words);
    matrix_row d[SIZE] = {0};
    for (int word = 0; word < own->words; word += kind.words) {
        add_instruction(own, kind, word, d);
    }
    for (int index = 0; index < SIZE * SIZE; index++) {
        const seat place = seat_in_d(index / SIZE, index % SIZE);
        own->sums[place.lane][place.element] = d[index / SIZE].values[index % SIZE];
    }
}

static int own_lane(void) {
    return (int)(kiln_host_position->thread.x % KILN_WAVE_SIZE);
}

void kiln_host_multiply(kiln_dtype dtype, float *d, const uint32_t *a, const uint32_t *b,
                        int words) {
    static product last;
    kiln_host_lane own;
    memcpy(own.words, a, (size_t)words * sizeof *a);
    memcpy(own.words + words, b, (size_t)words * sizeof *b);
    const kiln_host_lane *lanes = kiln_host_wave_gather(own.words, 2 * words);
    if (last.gather_serial != kiln_host_gather_serial()) {
        last.gather_serial = kiln_host_gather_serial();
        last.dtype = dtype;
        last.words = words;
        last.operands = lanes;
        multiply(&last);
    }
    const float *sums = last.sums[own_lane()];
    for (int index = 0; index < SIZE * SIZE / KILN_WAVE_SIZE; index++) {
        d[index] += sums[index];
    }
}

static const kiln_host_lane *gather_rows(const void *address, int words) {
    uint32_t row[4];
    if ((uintptr_t)address % ((size_t)words * sizeof *row) != 0) {
        kiln_host_fault("a misaligned row of a fragment");
    }
    memcpy(row, address, (size_t)words * sizeof *row);
    return kiln_host_wave_gather(row, words);
}

static uint32_t pair_column(const kiln_host_lane *low, const kiln_host_lane *high, int column) {
    const int shift = column % 2 * 16;
    return (low->words[column / 2] >> shift & 0xffffU) | high->words[column / 2] >> shift << 16;
}

/* Lanes 8q to 8q + 7 address the rows of quarter q. A lane receives elements 2 (lane % 4) and the
 * next of row lane / 4, or of that column. */
void kiln_host_load_matrices(uint32_t *words, const void *address, bool is_transposed) {
    const kiln_host_lane *lanes = gather_rows(address, 4);
    const int line = own_lane() / 4 % 8;
    const int pair = own_lane() % 4;
    for (int quarter = 0; quarter < 4; quarter++) {
        const kiln_host_lane *rows = &lanes[8 * quarter];
        words[quarter] = is_transposed ? pair_column(&rows[2 * pair], &rows[2 * pair + 1], line)
                                       : rows[line].words[pair];
    }
}

/* Each 16 lanes address four rows of 16 elements, four lanes to a row. Each receives one column. */
void kiln_host_read_transposed(uint32_t *words, const void *address) {
    const kiln_host_lane *lanes = gather_rows(address, 2);
    const kiln_host_lane *first = &lanes[own_lane() / 16 * 16 + own_lane() % 16 / 4];
    words[0] = pair_column(&first[0], &first[4], own_lane() % 4);
    words[1] = pair_column(&first[8], &first[12], own_lane() % 4);
}
