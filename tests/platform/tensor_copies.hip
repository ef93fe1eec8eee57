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
        .is_multicast = kiln_cluster_blocks() > 1,
        .blocks = (uint16_t)((1 << kiln_cluster_blocks()) - 1),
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

/* Makes each 16 bits of the piece hold their own number. A wave writes 32 rows of 8 at once. */
KILN_DEVICE void number_piece(const copy_args *args, uint32_t piece) {
    for (int first = (int)threadIdx.x / 32 * 32; first * 16 < args->rows * args->row_bytes;
         first += THREADS) {
        uint32_t words[4];
        KILN_UNROLL
        for (int matrix = 0; matrix < 4; matrix++) {
            const int row = kiln_lane() / 4;
            const int column = kiln_lane() % 4 * 2;
            const uint32_t low = 8 * (first + 8 * matrix) +
                                 (args->is_transposed ? 8 * column + row : 8 * row + column);
            words[matrix] = low | (low + (args->is_transposed ? 8 : 1)) << 16;
        }
        kiln_store_matrices(kiln_swizzle(piece + 16 * (first + kiln_lane()), args->row_bytes),
                            words, args->is_transposed);
    }
}

/* One warpgroup makes the piece, with the registers of the one that stores it. */
KILN_KERNEL(store, copy_args, 2 * THREADS, 2) {
    enum { PIECE_IS_READY = 5 };
    const uint32_t piece = find_tile() + SHIFT_BYTES;
    if (kiln_warpgroup() == 0) {
        KILN_RAISE_REGISTERS(216);
        number_piece(&args, piece);
        kiln_publish_shared();
        kiln_group_arrive(PIECE_IS_READY, 2 * THREADS);
    } else {
        KILN_LOWER_REGISTERS(40);
        kiln_await_previous_kernel();
        kiln_group_barrier(PIECE_IS_READY, 2 * THREADS);
        if (threadIdx.x == THREADS) {
            kiln_store_box(&args.map, piece, (kiln_l2_policy)args.policy, args.rank, args.at);
            kiln_commit_stores();
            if (args.is_transposed) {
                KILN_AWAIT_STORES(0);
            } else {
                KILN_AWAIT_STORES_READ(0);
            }
        }
    }
}

KILN_RECORD kiln_kernel load_kernel = {KILN_ENTRY(load), THREADS, 1, SHARED_BYTES};
KILN_RECORD kiln_kernel store_kernel = {KILN_ENTRY(store), 2 * THREADS, 2, SHARED_BYTES};
