#include "tile.h"

KILN_DEVICE void load_matrix(const product_args *args) {
    const uint32_t barrier = expect_bytes(MATRIX_ROWS * args->row_bytes);
    kiln_await_previous_kernel();
    for (int row = 0; row < MATRIX_ROWS && threadIdx.x == 0; row += KILN_MAP_MAX_BOX) {
        const int32_t at[] = {0, row};
        const kiln_copy copy = {.map = &args->matrix,
                                .destination = find_tile() + row * args->row_bytes,
                                .barrier = barrier};
        kiln_copy_box(copy, 2, at);
    }
    kiln_barrier_await(barrier, 0);
    kiln_wave_barrier();
}

KILN_DEVICE kiln_operand_view view(kiln_operand_order order, operand_place at, int row_bytes) {
    kiln_operand_view found = kiln_view_operand(
        order, find_tile(), row_bytes, at.group_rows * row_bytes, at.panel_rows * row_bytes);
    kiln_advance_view(&found, at.row * row_bytes + at.byte);
    return found;
}

KILN_DEVICE void load_words(uint32_t *words, bool is_slow, operand_place at, int row_bytes) {
    const int line = (int)threadIdx.x / 32 * 16 + kiln_lane() / 8 % 2 * 8;
    const int half = kiln_lane() / 16;
    const int byte = at.byte + (is_slow ? 2 * line : 16 * half);
    const int row = at.row + (is_slow ? half : line / 8) * at.group_rows + kiln_lane() % 8 +
                    byte / row_bytes * at.panel_rows;
    kiln_load_matrices(
        words, kiln_swizzle(find_tile() + row * row_bytes + byte % row_bytes, row_bytes), is_slow);
}

#define MULTIPLY_shared(type, columns, a_order, b_order)                                           \
    const kiln_operand_view a = view(a_order, args.a, args.row_bytes);                             \
    kiln_wgmma_begin();                                                                            \
    KILN_WGMMA(type, columns, a_order, b_order, sums, a, b, args.adds)
#define MULTIPLY_registers(type, columns, a_order, b_order)                                        \
    uint32_t a[4];                                                                                 \
    load_words(a, a_order == KILN_DEPTH_SLOW, args.a, args.row_bytes);                             \
    kiln_wgmma_begin();                                                                            \
    KILN_WGMMA_FROM_REGISTERS(type, columns, b_order, sums, a, b, args.adds)

#define DEFINE_KERNEL(type, columns, a_order, b_order, source)                                     \
    KILN_KERNEL(multiply_##columns, product_args, THREADS, 1) {                                    \
        load_matrix(&args);                                                                        \
        float sums[columns / 2];                                                                   \
        KILN_UNROLL                                                                                \
        for (int index = 0; index < columns / 2; index++) {                                        \
            sums[index] = FIRST_SUM;                                                               \
        }                                                                                          \
        kiln_wgmma_pin(sums, columns / 2);                                                         \
        const kiln_operand_view b = view((kiln_operand_order)b_order, args.b, args.row_bytes);     \
        MULTIPLY_##source(type, columns, (kiln_operand_order)a_order,                              \
                          (kiln_operand_order)b_order);                                            \
        kiln_wgmma_commit();                                                                       \
        KILN_WGMMA_AWAIT(0);                                                                       \
        kiln_wgmma_pin(sums, columns / 2);                                                         \
        KILN_UNROLL                                                                                \
        for (int index = 0; index < columns / 2; index++) {                                        \
            args.sums[kiln_wgmma_row(index) * columns + kiln_wgmma_column(index)] = sums[index];   \
        }                                                                                          \
    }                                                                                              \
    KILN_RECORD kiln_kernel product_kernel_##columns = {KILN_ENTRY(multiply_##columns), THREADS,   \
                                                        1, SHARED_BYTES};

EACH_PRODUCT(DEFINE_KERNEL)
