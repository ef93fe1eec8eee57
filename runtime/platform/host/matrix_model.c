/* The layouts here go from a matrix's indices to a lane and a register, as the vendors' manuals
 * give them. They are written apart from matrix_layouts.h, which goes the other way, so that a slip
 * in either gives wrong sums. */
#include "platform/host/matrix_model.h"

#include "platform/host/simulator.h"

#include <string.h>

enum { SIZE = 16 };

/* A lane, and an element of its operand: two to a register in A and B, one in D. */
typedef struct seat {
    int lane, element;
} seat;

#if defined(KILN_MATRIX_MMA) /* PTX ISA, "Matrix Fragments for mma.m16n8k16", for two of them */
enum { WORDS = 4 };
#define SEAT_IN_A(i, k) ((seat){(i) % 8 * 4 + (k) % 8 / 2, (k) / 8 * 4 + (i) / 8 * 2 + (k) % 2})
#define SEAT_IN_B(j, k) ((seat){(j) % 8 * 4 + (k) % 8 / 2, (j) / 8 * 4 + (k) / 8 * 2 + (k) % 2})
#define SEAT_IN_D(i, j) ((seat){(i) % 8 * 4 + (j) % 8 / 2, (j) / 8 * 4 + (i) / 8 * 2 + (j) % 2})
#elif defined(KILN_MATRIX_WMMA_GFX11) /* RDNA 3, wave32: lanes 16 to 31 repeat A and B */
enum { WORDS = 8 };
#define SEAT_IN_A(i, k) ((seat){(i), (k)})
#define SEAT_IN_D(i, j) ((seat){(i) % 2 * 16 + (j), (i) / 2})
#elif defined(KILN_MATRIX_WMMA_GFX12) /* RDNA 4, wave32 */
enum { WORDS = 4 };
#define SEAT_IN_A(i, k) ((seat){(k) / 4 % 2 * 16 + (i), (k) / 8 * 4 + (k) % 4})
#define SEAT_IN_D(i, j) ((seat){(i) / 8 * 16 + (j), (i) % 8})
#else /* CDNA 2 and 3, v_mfma_f32_16x16x16 */
enum { WORDS = 2 };
#define SEAT_IN_A(i, k) ((seat){(k) / 4 * 16 + (i), (k) % 4})
#define SEAT_IN_D(i, j) ((seat){(i) / 4 * 16 + (j), (i) % 4})
#endif
#ifndef SEAT_IN_B
#define SEAT_IN_B SEAT_IN_A
#endif

/* All lanes of a wave need the same product, so the last one is kept with its operands. */
typedef struct product {
    kiln_dtype dtype;
    kiln_host_lane operands[KILN_WAVE_SIZE];
    float sums[KILN_WAVE_SIZE][SIZE * SIZE / KILN_WAVE_SIZE];
} product;

static float read_seat(const product *own, seat place, int first_word) {
    const uint32_t word = own->operands[place.lane].words[first_word + place.element / 2];
    const uint32_t high_bits = word >> (place.element % 2 * 16) << 16;
    float value;
    memcpy(&value, &high_bits, sizeof value);
    return own->dtype == KILN_BF16 ? value : kiln_host_f16_value((uint16_t)(high_bits >> 16));
}

static void multiply(product *own) {
#ifdef KILN_MATRIX_WMMA_GFX11
    if (memcmp(own->operands, own->operands + SIZE, SIZE * sizeof(kiln_host_lane)) != 0) {
        own->dtype = KILN_NO_DTYPE;
        kiln_host_fault("a WMMA whose operands differ between the halves of the wave");
    }
#endif
    float b[SIZE][SIZE];
    for (int index = 0; index < SIZE * SIZE; index++) {
        b[index / SIZE][index % SIZE] =
            read_seat(own, SEAT_IN_B(index % SIZE, index / SIZE), WORDS);
    }
    for (int i = 0; i < SIZE; i++) {
        float row[SIZE] = {0};
        for (int k = 0; k < SIZE; k++) {
            const float a = read_seat(own, SEAT_IN_A(i, k), 0);
            for (int j = 0; j < SIZE; j++) {
                row[j] += a * b[k][j];
            }
        }
        for (int j = 0; j < SIZE; j++) {
            own->sums[SEAT_IN_D(i, j).lane][SEAT_IN_D(i, j).element] = row[j];
        }
    }
}

static int own_lane(void) {
    return (int)(kiln_host_position->thread.x % KILN_WAVE_SIZE);
}

void kiln_host_multiply(kiln_dtype dtype, float *d, const uint32_t *a, const uint32_t *b) {
    static _Thread_local product last;
    uint32_t words[2 * WORDS];
    memcpy(words, a, WORDS * sizeof *a);
    memcpy(words + WORDS, b, WORDS * sizeof *b);
    const kiln_host_lane *lanes = kiln_host_wave_gather(words, 2 * WORDS);
    if (last.dtype != dtype || memcmp(last.operands, lanes, sizeof last.operands) != 0) {
        last.dtype = dtype;
        memcpy(last.operands, lanes, sizeof last.operands);
        multiply(&last);
    }
    for (int index = 0; index < SIZE * SIZE / KILN_WAVE_SIZE; index++) {
        d[index] += last.sums[own_lane()][index];
    }
}

#ifdef KILN_MATRIX_MFMA
/* A[i][k] is in lane 16 k + i and B[k][j] in lane 16 k + j. D lies as for the 16-bit types. */
void kiln_host_multiply_f32(float *d, float a, float b) {
    const float factors[2] = {a, b};
    uint32_t words[2];
    memcpy(words, factors, sizeof words);
    const kiln_host_lane *lanes = kiln_host_wave_gather(words, 2);
    const int j = own_lane() % SIZE;
    for (int i = 0; i < SIZE; i++) {
        const seat place = SEAT_IN_D(i, j);
        for (int k = 0; k < 4 && place.lane == own_lane(); k++) {
            memcpy(&a, &lanes[SIZE * k + i].words[0], sizeof a);
            memcpy(&b, &lanes[SIZE * k + j].words[1], sizeof b);
            d[place.element] += a * b;
        }
    }
}
#endif

/* Lanes 8q to 8q + 7 address the rows of quarter q. Transposed, a lane receives column lane / 4 of
 * rows 2 (lane % 4) and the next. */
void kiln_host_load_transposed(uint32_t *words, const void *address) {
    uint32_t row[4];
    if ((uintptr_t)address % sizeof row != 0) {
        kiln_host_fault("a misaligned row of a fragment");
    }
    memcpy(row, address, sizeof row);
    const kiln_host_lane *lanes = kiln_host_wave_gather(row, 4);
    const int column = own_lane() / 4 % 8;
    for (int quarter = 0; quarter < 4; quarter++) {
        const kiln_host_lane *rows = &lanes[8 * quarter + own_lane() % 4 * 2];
        const uint32_t low = rows[0].words[column / 2] >> (column % 2 * 16);
        const uint32_t high = rows[1].words[column / 2] >> (column % 2 * 16);
        words[quarter] = (low & 0xffffU) | high << 16;
    }
}
