/* How a team starts, and adds up its sums. */
#ifndef KILN_BATCHNORM_IN_REGISTERS_TEAM_H
#define KILN_BATCHNORM_IN_REGISTERS_TEAM_H

#include "batchnorm/in_registers/parameters.h"
#include "device/moments.h"
#include "device/prefetch.h"
#include "platform/cluster.h"

enum { WIDTH = 2 * OWN_CHANNELS }; /* a column's sums: [channel][sum] */

KILN_DEVICE kiln_inbox *inbox_for(int turn) {
    return (kiln_inbox *)kiln_shared_memory() + (turn & 1);
}

/* Does what needs no data, and then waits for the previous kernel. */
KILN_DEVICE void get_ready(const held_args *args, const seat *at, uint32_t may_read) {
    if (threadIdx.x == 0) {
        kiln_prefetch_share(&args->prefetches[KILN_BN_X]);
        if (LOADS_DY) {
            kiln_prefetch_share(&args->prefetches[KILN_BN_DY]);
        }
    }
    prefetch_parameters(args, at, may_read);
    if (args->members > 1) {
        if (threadIdx.x < 2) {
            kiln_create_inbox(inbox_for((int)threadIdx.x));
        }
        kiln_cluster_rendezvous();
    }
    kiln_await_previous_kernel();
    kiln_admit_next_kernel();
}

/* Over the lanes of a wave that have the same column. */
KILN_DEVICE void total_lanes(const held_args *args, real sums[WIDTH]) {
    const int lanes = kiln_least(1 << args->group_bits, KILN_WAVE_SIZE);
    KILN_UNROLL_BY(1)
    for (int distance = 1 << args->column_bits; distance < lanes; distance *= 2) {
        KILN_UNROLL
        for (int sum = 0; sum < WIDTH; sum++) {
            sums[sum] += kiln_shuffle_xor_f32(sums[sum], distance);
        }
    }
}

/* Each wave adds up a table, [part][column][sum], for itself. */
KILN_DEVICE void total_parts(const held_args *args, real sums[WIDTH], const real *table,
                             int parts) {
    memset(sums, 0, sizeof(real[WIDTH]));
    KILN_UNROLL_BY(1)
    for (int entry = kiln_lane(); entry < parts << args->column_bits; entry += KILN_WAVE_SIZE) {
        real part[WIDTH];
        kiln_load_reals(part, &table[entry * WIDTH], WIDTH);
        KILN_UNROLL
        for (int sum = 0; sum < WIDTH; sum++) {
            sums[sum] += part[sum];
        }
    }
    total_lanes(args, sums);
}

/* All of a block's threads have its sums, so each place sends them to another member. */
KILN_DEVICE void total_cluster(const held_args *args, real sums[WIDTH], real *table, int turn) {
    const int row = WIDTH << args->column_bits;
    real *own = &table[blockIdx.y * row + column_beside(args) * WIDTH];
    KILN_UNROLL_BY(1)
    for (int rank = (int)threadIdx.x >> args->column_bits; rank < args->members;
         rank += (int)args->block_places) {
        KILN_UNROLL
        for (int sum = 0; sum < WIDTH; sum += 2) {
            const uint32_t words[2] = {kiln_f32_bits(sums[sum]), kiln_f32_bits(sums[sum + 1])};
            kiln_send_to_peer(own + sum, rank, words, sizeof words, inbox_for(turn));
        }
    }
    kiln_await_inbox(inbox_for(turn), args->members * row * (int)sizeof(real), turn / 2);
    total_parts(args, sums, table, args->members);
}

/* Gives every thread of a team the same totals. */
KILN_DEVICE void total_team(const held_args *args, real sums[WIDTH], int turn) {
    total_lanes(args, sums);
    if (args->waves == 1) {
        return;
    }
    const int wave = (int)(threadIdx.x / KILN_WAVE_SIZE);
    const int row = WIDTH << args->column_bits;
    const bool speaks = kiln_lane() >> args->column_bits == 0;
    real *table = (real *)((char *)kiln_shared_memory() + KILN_BN_INBOXES_BYTES) +
                  (turn & 1) * (args->waves + args->members) * row;
    if (speaks) {
        kiln_store_reals(&table[wave * row + kiln_lane() * WIDTH], sums, WIDTH);
    }
    kiln_block_barrier();
    total_parts(args, sums, table, args->waves);
    if (args->members > 1) {
        total_cluster(args, sums, table + args->waves * row, turn);
    }
}

#endif
