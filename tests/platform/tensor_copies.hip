#include "tile.h"

/* The piece starts this far into the tile, since the swizzle follows the address. */
enum { SHIFT_BYTES = 3 * 128 };

/* Rank 0 loads the piece for the whole cluster, and each block writes out what it got. */
KILN_KERNEL(load, copy_args, THREADS, 1) {
    const int bytes = args.rows * args.row_bytes;
    const kiln_copy copy = {
        .map = &args.map,
        .destination = find_tile() + SHIFT_BYTES,
        .barrier = expect_bytes(bytes),
        .is_multicast = gridDim.x > 1,
        .blocks = (uint16_t)((1 << gridDim.x) - 1),
        .policy = (kiln_l2_policy)args.policy,
    };
    kiln_await_previous_kernel();
    if (blockIdx.x == 0 && threadIdx.x < KILN_WAVE_SIZE && kiln_is_elected()) {
        if (args.takes_pixels) {
            kiln_copy_pixels(copy, args.rank - 2, args.at[0], args.at + 1, args.at[args.rank - 1],
                             args.offsets);
        } else {
            kiln_copy_box(copy, args.rank, args.at);
        }
    }
    kiln_barrier_await(copy.barrier, 0);
    for (int byte = 2 * (int)threadIdx.x; byte < bytes; byte += 2 * THREADS) {
        const uint32_t address = kiln_swizzle(copy.destination + byte, args.row_bytes);
        args.loaded[(blockIdx.x * bytes + byte) / 2] =
            *(const uint16_t *)kiln_shared_pointer(address);
    }
    kiln_cluster_rendezvous();
}

/* Stores matrices so that each 16 bits of shared memory hold their own number, and loads them. */
KILN_KERNEL(turn, matrix_args, THREADS, 1) {
    const uint32_t own_row = find_tile() + 16 * threadIdx.x;
    const int row = kiln_lane() / 4;
    const int column = kiln_lane() % 4 * 2;
    uint32_t words[4];
    KILN_UNROLL
    for (int matrix = 0; matrix < 4; matrix++) {
        const uint32_t low = 64 * (threadIdx.x / KILN_WAVE_SIZE * 4 + matrix) +
                             (args.is_transposed ? 8 * column + row : 8 * row + column);
        words[matrix] = low | (low + (args.is_transposed ? 8 : 1)) << 16;
    }
    kiln_store_matrices(own_row, words, args.is_transposed);
    kiln_block_barrier();
    kiln_load_matrices(words, own_row, args.is_transposed);
    kiln_await_previous_kernel();
    memcpy(args.stored + 8 * threadIdx.x, kiln_shared_pointer(own_row), 16);
    memcpy(args.loaded + 4 * threadIdx.x, words, sizeof words);
}

KILN_RECORD kiln_kernel load_kernel = {KILN_ENTRY(load), THREADS, 1, SHARED_BYTES};
KILN_RECORD kiln_kernel turn_kernel = {KILN_ENTRY(turn), THREADS, 1, SHARED_BYTES};
