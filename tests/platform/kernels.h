/* What the platform's tests and their kernels both see. */
#ifndef TESTS_PLATFORM_KERNELS_H
#define TESTS_PLATFORM_KERNELS_H

#include "platform/hopper_host.h"

enum { THREADS = 128, TILE_BYTES = 64 << 10, SHARED_BYTES = TILE_BYTES + 2048 };

/* Each thread of each block writes one of these. */
typedef struct cluster_report {
    uint32_t rank;
    uint32_t received; /* the number in the grid of the block one rank before */
} cluster_report;

typedef struct cluster_args {
    uint32_t blocks; /* in a cluster */
    cluster_report *reports;
} cluster_args;

enum { STAGE_WORDS = 4 * THREADS, MOST_STAGES = 5 };

typedef struct stage_args {
    uint32_t *words;
    int stages;
} stage_args;

typedef struct copy_args {
    kiln_tensor_map map;
    int32_t at[KILN_MAP_MAX_RANK];
    uint16_t offsets[KILN_MAP_MAX_RANK - 2];
    int32_t rank, rows, row_bytes, policy;
    bool takes_pixels;
    uint16_t *loaded; /* the rows, for each block */
} copy_args;

/* Each wave moves four matrices of 8 x 8. */
enum { MATRIX_ELEMENTS = 8 * THREADS };

typedef struct matrix_args {
    bool is_transposed;
    uint16_t *stored; /* what shared memory then holds */
    uint32_t *loaded; /* four words for each thread */
} matrix_args;

/* Where an operand lies in a matrix of MATRIX_ROWS rows. */
typedef struct operand_place {
    int32_t row, byte, group_rows, panel_rows;
} operand_place;

enum { MATRIX_ROWS = 512, FIRST_SUM = 7 };

typedef struct product_args {
    kiln_tensor_map matrix;
    operand_place a, b;
    int32_t row_bytes;
    bool adds;
    float *sums;
} product_args;

/* Type, columns, whether the depth of A and of B is slow, and where wgmma takes A from. */
#define EACH_PRODUCT(apply)                                                                        \
    apply(f16, 8, 0, 0, shared) apply(bf16, 16, 0, 1, shared) apply(f16, 32, 1, 0, shared)         \
        apply(bf16, 64, 1, 1, shared) apply(tf32, 96, 0, 0, shared)                                \
            apply(f16, 128, 0, 0, registers) apply(tf32, 160, 0, 0, registers)                     \
                apply(bf16, 192, 1, 1, registers) apply(bf16, 224, 0, 0, shared)                   \
                    apply(f16, 256, 0, 1, shared)

typedef enum mistake {
    NO_MISTAKE,
    READS_BEFORE_THE_LOAD_LANDS,
    EXPECTS_TOO_MUCH,
    EXPECTS_TOO_LITTLE,
    FORGETS_TO_CREATE,
    MISALIGNS_THE_LOAD,
    READS_SUMS_IN_FLIGHT,
    CHANGES_AN_OPERAND,
    HIDES_AN_OPERAND,
    TAKES_TOO_MANY_REGISTERS,
    MISCOUNTS_A_GROUP,
    VISITS_TOO_SOON,
    VISITS_TOO_LATE
} mistake;

typedef struct mistake_args {
    kiln_tensor_map map; /* of 64 x 64 halves */
    mistake made;
    float *results; /* an element as it was loaded, and a sum */
} mistake_args;

#endif
