/* The device vocabulary that only sm_90 has. The platform's hopper_primitives.h supplies what is
 * declared in this comment. Shared memory is named by its 32-bit address. Ranks and flags that
 * choose an instruction must be known after inlining.
 *
 * min(a, b), max(a, b)       of two ints
 * kiln_shared_address(pointer), kiln_shared_pointer(address)
 * kiln_peer_address(address, rank)   the same place in that block of the cluster
 * kiln_load_peer(values, peer_address)   four floats
 *
 * Roles
 *
 * kiln_is_elected()          true in one lane; the whole wave must call it
 * kiln_group_barrier(number, threads), kiln_group_arrive(number, threads)
 *     Barrier 1 to 15 of the block, at which that many threads, in whole waves, meet. The second
 *     counts without waiting.
 * KILN_LOWER_REGISTERS(count), KILN_RAISE_REGISTERS(count)
 *     A warpgroup gives registers to its block, or waits to take some, and then has a constant 24
 *     to 256 in each thread, a multiple of 8. Each role must be one branch of a single `if`.
 *
 * Transaction barriers. A phase ends when all its arrivals and all the bytes that they announced
 * are in, and the next begins at once.
 *
 * kiln_barrier_create(barrier, arrivals)
 * kiln_barriers_publish()    between that and the block or cluster barrier before their first use
 * kiln_barrier_arrive(barrier), kiln_barrier_arrive_at_peer(peer_barrier)
 * kiln_barrier_arrive_expecting(barrier, bytes)
 * kiln_barrier_await(barrier, parity)
 *     Waits for the latest phase of this parity to end. A new barrier has just ended an odd one.
 *
 * The copy engine. One thread starts a copy. Coordinates are in the map's order, the dense axis
 * first, and along that axis they lie a multiple of 16 bytes from the start.
 *
 * kiln_prefetch_map(map)
 * kiln_prefetch_bytes(address, bytes)   starts to bring whole, aligned 16 bytes into the L2
 * kiln_copy_box(copy, rank, at)      loads the box of rank 2 to 5 whose least corner is `at`
 * kiln_copy_pixels(copy, spatial_rank, channel, at, image, offsets)
 *     Loads the pixels under one tap of consecutive windows. The first window's origin is `at`, and
 *     the tap lies `offsets` (uint16_t) from the origin.
 * kiln_publish_shared()
 *     Lets the copy engine and wgmma see what this thread has written to shared memory. It goes
 *     before the barrier that the reader passes.
 *
 * Matrices of 8 x 8 16-bit elements, four at a time. Lane 8 m + r gives the address of row r of
 * matrix m. words[m] is the pair at row lane / 4 and column lane % 4 * 2 of it, or of its
 * transpose.
 *
 * kiln_load_matrices(words, address, is_transposed)
 * kiln_store_matrices(address, words, is_transposed)
 *
 * The matrix instruction, wgmma. A warpgroup, four waves that start at a multiple of four, makes
 * 64 x `columns` sums in the background, each over a depth of 32 bytes.
 *
 * KILN_WGMMA(type, columns, a_order, b_order, sums, a, b, adds)
 *     `type` is f16, bf16 or tf32, and `columns` 8, 16 or a multiple of 32 up to 256, both written
 *     out. `sums` has columns / 2 floats, which are overwritten unless `adds`. `a` and `b` are
 *     views. tf32 reads floats less their low 13 bits, and only with the depth fast.
 * KILN_WGMMA_FROM_REGISTERS(type, columns, b_order, sums, a, b, adds)
 *     `a` is four words. Word w is in row kiln_wgmma_row(2 * w), and starts at byte
 *     16 * (w / 2) + lane % 4 * 4.
 * kiln_wgmma_begin(), kiln_wgmma_commit()    around each batch of products
 * KILN_WGMMA_AWAIT(pending)  until at most this many of the wave's newest batches are incomplete
 * kiln_wgmma_pin(sums, count)
 *     The compiler does not know that the sums change in the background. This keeps it from moving
 *     their accesses across a begin or an await.
 */
#ifndef KILN_PLATFORM_HOPPER_H
#define KILN_PLATFORM_HOPPER_H

#include "platform/cluster.h"
#include "platform/hopper_host.h"

enum {
    KILN_WARPGROUP_SIZE = 128,
    KILN_WGMMA_ROWS = 64,
    KILN_WGMMA_DEPTH_BYTES = 32,
    KILN_WGMMA_DEPTH = 16, /* in 16-bit elements */
    KILN_BARRIER_BYTES = 8,
    KILN_COPY_ALIGNMENT = 1024 /* the period of the widest swizzle; a copy itself needs only 128 */
};

/* A load, whose bytes count towards a barrier as they land. */
typedef struct kiln_copy {
    const kiln_tensor_map *map;
    uint32_t destination;
    uint32_t barrier;
    bool is_multicast;
    uint16_t blocks; /* of a multicast, as bits by rank: each gets the data and the count */
    kiln_l2_policy policy;
} kiln_copy;

/* Whether the terms of one sum lie along a row of shared memory, or one in each row. */
typedef enum kiln_operand_order { KILN_DEPTH_FAST, KILN_DEPTH_SLOW } kiln_operand_order;

/* The two halves of a matrix descriptor. */
typedef struct kiln_operand_view {
    uint32_t place, format;
} kiln_operand_view;

#include "hopper_primitives.h"

/* The compiler keeps what derives from this in uniform registers. */
KILN_DEVICE int kiln_warpgroup(void) {
    return (int)kiln_shuffle(threadIdx.x / KILN_WARPGROUP_SIZE, 0);
}

/* Where the copy engine and wgmma keep the byte that would be at `address` in plain rows of 16, 32,
 * 64 or 128 bytes. */
KILN_DEVICE uint32_t kiln_swizzle(uint32_t address, int row_bytes) {
    return address ^ (address >> 3 & (uint32_t)(row_bytes - 16));
}

/* An operand in such rows, from `address` before the swizzle. Each group of 8 rows lies
 * `group_bytes` after the last. Where a row is too short for the operand, it goes on in further
 * panels, each `panel_bytes` after the last; with the depth fast, only rows of 16 bytes are. Both
 * are multiples of 16. The swizzle is a function of the address, so an operand may start at any row
 * of what was copied, or with the depth fast at any 32 bytes of one, and its groups and panels may
 * overlap. */
KILN_DEVICE kiln_operand_view kiln_view_operand(kiln_operand_order order, uint32_t address,
                                                int row_bytes, uint32_t group_bytes,
                                                uint32_t panel_bytes) {
    const uint32_t swizzle = row_bytes == 128 ? 1 : row_bytes == 64 ? 2 : row_bytes == 32 ? 3 : 0;
    const bool is_swapped = order == KILN_DEPTH_SLOW && row_bytes == 16;
    return (kiln_operand_view){
        .place = (address & 0x3ffff) >> 4 | (is_swapped ? group_bytes : panel_bytes) >> 4 << 16,
        .format = (is_swapped ? panel_bytes : group_bytes) >> 4 | swizzle << 30,
    };
}

KILN_DEVICE void kiln_advance_view(kiln_operand_view *view, uint32_t bytes) {
    view->place += bytes >> 4;
}

/* Where this thread's sums[index] lies among its warpgroup's. */
KILN_DEVICE int kiln_wgmma_row(int index) {
    return (int)threadIdx.x % KILN_WARPGROUP_SIZE / 32 * 16 + kiln_lane() / 4 + index / 2 % 2 * 8;
}

KILN_DEVICE int kiln_wgmma_column(int index) {
    return index / 4 * 8 + kiln_lane() % 4 * 2 + index % 2;
}

#endif
