/* The layouts here go from a matrix's indices to a lane and a register, as the vendors' manuals
 * give them. They are written apart from matrix_layouts.h, which goes the other way, so that a slip
 * in either gives wrong sums. */
#include "platform/host/matrix_model.h"

#include "platform/host/scheduler.h"
#include "platform/host/vectors.h"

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

enum { A, B, HALVES = SIZE / VECTOR_LANES, LANE_SUMS = SIZE * SIZE / KILN_WAVE_SIZE };
enum { LANE_WORDS = sizeof(kiln_host_lane) / sizeof(uint32_t) };

/* Sums lie in four tiles of eight rows by eight columns. */
typedef union result {
    floats tiles[HALVES][HALVES][VECTOR_LANES];
    float values[SIZE * SIZE];
} result;

/* An instruction's seats, worked out once. A lane passes its words of A and of B by turns. */
typedef struct seating {
    kiln_dtype dtype;
    instruction kind;
    uint16_t words[2][HALVES][MOST_DEPTH][VECTOR_LANES]; /* among all the lanes' */
    uints shifts[2][HALVES][MOST_DEPTH];                 /* which bring an element to the top */
    uint8_t sums[KILN_WAVE_SIZE][LANE_SUMS];             /* in a result's values */
} seating;

static void seat_operand(seating *seats, int operand) {
    const int in_a_word = seats->dtype == KILN_F32 ? 1 : 2;
    for (int line = 0; line < SIZE; line++) {
        for (int k = 0; k < seats->kind.depth; k++) {
            const seat place = (operand == A ? seat_in_a : seat_in_b)(seats->kind, line, k);
            seats->words[operand][line / VECTOR_LANES][k][line % VECTOR_LANES] =
                (uint16_t)(place.lane * LANE_WORDS + place.element / in_a_word * 2 + operand);
            seats->shifts[operand][line / VECTOR_LANES][k][line % VECTOR_LANES] =
                (uint32_t)(in_a_word - 1 - place.element % in_a_word) * 16;
        }
    }
}

static void arrange_seats(seating *seats, kiln_dtype dtype, instruction kind) {
    if (seats->dtype != dtype || seats->kind.words != kind.words) {
        seats->dtype = dtype;
        seats->kind = kind;
        seat_operand(seats, A);
        seat_operand(seats, B);
        for (int index = 0; index < SIZE * SIZE; index++) {
            const int tile = index / (VECTOR_LANES * VECTOR_LANES);
            const int row = tile / HALVES * VECTOR_LANES + index / VECTOR_LANES % VECTOR_LANES;
            const seat place = seat_in_d(row, tile % HALVES * VECTOR_LANES + index % VECTOR_LANES);
            seats->sums[place.lane][place.element] = (uint8_t)index;
        }
    }
}

/* Eight lines of an operand at each depth. */
INLINED void read_lines(floats *lines, const seating *seats, int operand, int half,
                        const uint32_t *from) {
    const kiln_dtype dtype = seats->dtype;
    for (int k = 0; k < seats->kind.depth; k++) {
        const uint16_t *at = seats->words[operand][half][k];
        uints bits = {from[at[0]], from[at[1]], from[at[2]], from[at[3]],
                      from[at[4]], from[at[5]], from[at[6]], from[at[7]]};
        if (dtype != KILN_F32) {
            bits = bits << seats->shifts[operand][half][k] & 0xffff0000;
#ifdef KILN_HOST_CDNA2 /* it takes 16-bit subnormals as zero */
            bits &= (uints)((bits & (dtype == KILN_F16 ? 0x7c000000 : 0x7f800000)) != 0);
#endif
        }
#ifdef KILN_MATRIX_MMA
        bits &= ~UINT32_C(0x1fff); /* TF32 has no more */
#endif
        widen(&lines[k], &bits, dtype);
    }
}

WITH_WIDE_VECTORS static void multiply(result *d, const seating *seats, const kiln_host_lane *lanes,
                                       int words) {
#ifdef KILN_MATRIX_WMMA_GFX11
    if (memcmp(lanes, lanes + SIZE, SIZE * sizeof *lanes) != 0) {
        kiln_host_fault("a WMMA whose operands differ between the halves of the wave");
    }
#endif
    memset(d, 0, sizeof *d);
    for (int word = 0; word < words; word += seats->kind.words) {
        floats lines[2][HALVES][MOST_DEPTH];
        for (int half = 0; half < HALVES; half++) {
            read_lines(lines[A][half], seats, A, half, (const uint32_t *)lanes + 2 * word);
            read_lines(lines[B][half], seats, B, half, (const uint32_t *)lanes + 2 * word);
        }
        for (int tile = 0; tile < HALVES * HALVES; tile++) {
            add_products(d->tiles[tile / HALVES][tile % HALVES], lines[A][tile / HALVES],
                         lines[B][tile % HALVES], seats->kind.depth);
        }
    }
}

static int own_lane(void) {
    return (int)(kiln_host_position->thread.x % KILN_WAVE_SIZE);
}

/* All lanes of a wave need the same product, so the last one is kept. */
void kiln_host_multiply(kiln_dtype dtype, float *d, const uint32_t *a, const uint32_t *b,
                        int words) {
    static uint64_t last_serial;
    static seating seats;
    static result last;
    kiln_host_lane own;
    for (int word = 0; word < words; word++) {
        own.words[2 * word + A] = a[word];
        own.words[2 * word + B] = b[word];
    }
    const kiln_host_lane *lanes = kiln_host_wave_gather(own.words, 2 * words);
    if (last_serial != kiln_host_gather_serial()) {
        last_serial = kiln_host_gather_serial();
        arrange_seats(&seats, dtype, choose(dtype, words));
        multiply(&last, &seats, lanes, words);
    }
    const uint8_t *sums = seats.sums[own_lane()];
    for (int index = 0; index < LANE_SUMS; index++) {
        d[index] += last.values[sums[index]];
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
