/* wgmma against plain arithmetic on the matrix that the copy engine loaded: every width, type,
 * order and swizzle, with operands that start and go on at odd places. */
#include "run.h"

enum { ROWS = 64, MOST_COLUMNS = 256, DEPTH_BYTES = 32, MOST_ROW_BYTES = 128 };

typedef struct product {
    const kiln_kernel *kernel;
    const char *type;
    int columns;
    bool is_a_slow, is_b_slow;
} product;

#define DECLARE(type, columns, ...) extern const kiln_kernel product_kernel_##columns;
#define DESCRIBE(type, columns, a_order, b_order, source)                                          \
    {&product_kernel_##columns, #type, columns, a_order, b_order},
EACH_PRODUCT(DECLARE)

static const product products[] = {EACH_PRODUCT(DESCRIBE)};

/* The matrix holds integers from -4 to 4. */
static int values[MATRIX_ROWS * MOST_ROW_BYTES / 2];

static int element_bytes(const product *form) {
    return strcmp(form->type, "tf32") == 0 ? 4 : 2;
}

static void *upload_matrix(const product *form, test_random *random) {
    static const uint16_t f16_sizes[] = {0, 0x3c00, 0x4000, 0x4200, 0x4400};
    static unsigned char matrix[MATRIX_ROWS * MOST_ROW_BYTES];
    const size_t bytes = (size_t)element_bytes(form);
    for (size_t index = 0; index < sizeof matrix / bytes; index++) {
        const int value = values[index] = (int)random_between(random, -4, 4);
        const float real = (float)value;
        uint32_t bits = 0;
        memcpy(&bits, &real, sizeof bits);
        if (bytes == 4) {
            bits |= 0x1fff; /* which tf32 drops */
        } else if (strcmp(form->type, "bf16") == 0) {
            bits >>= 16;
        } else {
            bits = value < 0 ? 0x8000 | f16_sizes[-value] : f16_sizes[value];
        }
        memcpy(matrix + index * bytes, &bits, bytes);
    }
    return upload(matrix, sizeof matrix);
}

static int operand_value(const product *form, int row_bytes, operand_place at, bool is_slow,
                         int line, int depth) {
    const int down = is_slow ? depth : line;
    const int byte = at.byte + (is_slow ? line : depth) * element_bytes(form);
    const int row = at.row + down / 8 * at.group_rows + down % 8 + byte / row_bytes * at.panel_rows;
    return values[(row * row_bytes + byte % row_bytes) / element_bytes(form)];
}

static void check_product(const product *form, product_args *args) {
    static float sums[ROWS * MOST_COLUMNS];
    memset(sums, 0xff, sizeof sums);
    args->sums = upload(sums, sizeof sums);
    CHECK_OK(run(form->kernel, KILN_NO_CLUSTER, KILN_NO_CLUSTER, args));
    download(sums, args->sums, sizeof sums);
    int wrong = 0;
    for (int index = 0; index < ROWS * form->columns; index++) {
        int sum = args->adds ? FIRST_SUM : 0;
        for (int depth = 0; depth < DEPTH_BYTES / element_bytes(form); depth++) {
            sum += operand_value(form, args->row_bytes, args->a, form->is_a_slow,
                                 index / form->columns, depth) *
                   operand_value(form, args->row_bytes, args->b, form->is_b_slow,
                                 index % form->columns, depth);
        }
        wrong += sums[index] != (float)sum;
    }
    CHECK_THAT(wrong == 0,
               "%d wrong sums: %s, %d columns, rows of %d bytes, B from row %d byte %d in groups "
               "%d rows apart",
               wrong, form->type, form->columns, args->row_bytes, args->b.row, args->b.byte,
               args->b.group_rows);
}

static void check_places(const product *form, int row_bytes, const void *matrix) {
    /* `byte` counts slices of the depth here. */
    static const operand_place places[][2] = {
        {{0, 0, 8, 16}, {0, 0, 8, 16}},    {{8, 1, 8, 16}, {16, 3, 8, 8}},
        {{3, 2, 8, 16}, {5, 1, 8, 1}},     {{0, 0, 10, 16}, {0, 0, 10, 8}},
        {{11, 3, 10, 7}, {21, 2, 10, 11}}, {{1, 1, 18, 3}, {2, 1, 3, 0}},
    };
    const kiln_map_layout layout =
        lay_matrix_out(MATRIX_ROWS, row_bytes, KILN_MAP_MAX_BOX, element_bytes(form) == 4);
    product_args args = {.row_bytes = row_bytes};
    CHECK_OK(kiln_platform_encode_map(&layout, matrix, &args.matrix));
    for (size_t index = 0; index < sizeof places / sizeof *places; index++) {
        args.a = places[index][0];
        args.b = places[index][1];
        args.a.byte = form->is_a_slow ? 0 : args.a.byte * DEPTH_BYTES % row_bytes;
        args.b.byte = form->is_b_slow ? 0 : args.b.byte * DEPTH_BYTES % row_bytes;
        args.adds = index % 2 == 0;
        check_product(form, &args);
    }
}

int main(void) {
    if (most_cluster_blocks() <= 1) {
        return TEST_SKIPPED;
    }
    test_random random = {.seed = 1};
    for (size_t index = 0; index < sizeof products / sizeof *products; index++) {
        void *matrix = upload_matrix(&products[index], &random);
        for (int row_bytes = MOST_ROW_BYTES; row_bytes >= 16; row_bytes /= 2) {
            check_places(&products[index], row_bytes, matrix);
        }
        CHECK_OK(kiln_device_free(matrix));
    }
    return test_status();
}
