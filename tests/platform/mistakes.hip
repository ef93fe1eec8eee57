/* A kernel that loads a tile, multiplies it by itself and visits its neighbour, with at most one
 * mistake. */
#include "tile.h"

enum { ROW_BYTES = 128, PIECE_BYTES = 64 * ROW_BYTES, TWO = 0x4000 };

static const int32_t origin[] = {0, 0};

KILN_DEVICE uint16_t *first_element(void) {
    return (uint16_t *)kiln_shared_pointer(find_tile());
}

KILN_DEVICE void load(const mistake_args *args) {
    const int surplus = (args->made == EXPECTS_TOO_MUCH) - (args->made == EXPECTS_TOO_LITTLE);
    const uint32_t barrier = expect_bytes(PIECE_BYTES + surplus * ROW_BYTES);
    const kiln_copy copy = {
        .map = &args->map,
        .destination = find_tile() + (args->made == MISALIGNS_THE_LOAD ? 64 : 0),
        .barrier = barrier + (args->made == FORGETS_TO_CREATE ? KILN_BARRIER_BYTES : 0),
    };
    if (threadIdx.x == 0) {
        kiln_copy_box(copy, 2, origin);
    }
    kiln_block_barrier();
    const uint16_t early = *first_element();
    kiln_barrier_await(barrier, 0);
    args->results[0] =
        kiln_f16_value(args->made == READS_BEFORE_THE_LOAD_LANDS ? early : *first_element());
    kiln_block_barrier();
}

KILN_DEVICE void change_tile(bool publishes) {
    if (threadIdx.x == 0) {
        *first_element() = TWO;
        if (publishes) {
            kiln_publish_shared();
        }
    }
}

KILN_DEVICE void multiply(const mistake_args *args) {
    if (args->made == HIDES_AN_OPERAND) {
        change_tile(false);
    }
    kiln_block_barrier();
    const kiln_operand_view view =
        kiln_view_operand(KILN_DEPTH_FAST, find_tile(), ROW_BYTES, 8 * ROW_BYTES, 0);
    float sums[4] = {0};
    kiln_wgmma_begin();
    KILN_WGMMA(f16, 8, KILN_DEPTH_FAST, KILN_DEPTH_FAST, sums, view, view, true);
    kiln_wgmma_commit();
    if (args->made == CHANGES_AN_OPERAND) {
        change_tile(true);
    }
    KILN_WGMMA_AWAIT(args->made == READS_SUMS_IN_FLIGHT);
    if (threadIdx.x == 0) {
        args->results[1] = sums[0];
    }
    KILN_WGMMA_AWAIT(0);
    kiln_group_barrier(1, THREADS + (args->made == MISCOUNTS_A_GROUP ? KILN_WAVE_SIZE : 0));
}

KILN_DEVICE void visit(void) {
    float values[4];
    kiln_load_peer(values, kiln_peer_address(find_tile(), kiln_cluster_rank() ^ 1));
}

KILN_KERNEL(err, mistake_args, THREADS, 4) {
    if (args.made == VISITS_TOO_SOON) {
        visit();
    }
    KILN_LOWER_REGISTERS(64);
    KILN_RAISE_REGISTERS(args.made == TAKES_TOO_MANY_REGISTERS ? 136 : 128);
    load(&args);
    multiply(&args);
    kiln_cluster_barrier();
    visit();
    if (args.made != VISITS_TOO_LATE) {
        kiln_cluster_rendezvous();
    }
}

KILN_RECORD kiln_kernel erring_kernel = {KILN_ENTRY(err), THREADS, 4, SHARED_BYTES};
