/* How a team starts, and takes its sums through the reductions of runtime/device/. */
#ifndef KILN_BATCHNORM_IN_REGISTERS_TEAM_H
#define KILN_BATCHNORM_IN_REGISTERS_TEAM_H

#include "batchnorm/in_registers/parameters.h"
#include "device/parts.h"
#include "device/prefetch.h"

enum { WIDTH = 2 * OWN_CHANNELS }; /* a column's sums: [channel][sum] */

KILN_DEVICE kiln_meeting meeting_of(const held_args *args) {
    const kiln_meeting meeting = {args->members > 1 ? KILN_IN_CLUSTER : KILN_IN_BLOCK,
                                  args->members, (kiln_inbox *)kiln_shared_memory()};
    return meeting;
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
    kiln_open_meeting(meeting_of(args));
    kiln_await_previous_kernel();
    kiln_admit_next_kernel();
}

/* Gives every thread of a team the same totals. The parts of its waves and then of its blocks form
 * a table, [part][column][sum], which each wave folds for itself. */
KILN_DEVICE void total_team(const held_args *args, real sums[WIDTH], int turn) {
    const int bits = args->column_bits;
    kiln_fold_lanes(sums, WIDTH, bits, kiln_least(1 << args->group_bits, KILN_WAVE_SIZE));
    if (args->waves == 1) {
        return;
    }
    const int pitch = WIDTH << bits;
    real *top = (real *)((char *)kiln_shared_memory() + KILN_BN_INBOXES_BYTES) +
                (turn & 1) * (args->waves + args->members) * pitch + column_beside(args) * WIDTH;
    if (kiln_lane() >> bits == 0) {
        kiln_store_reals(&top[threadIdx.x / KILN_WAVE_SIZE * pitch], sums, WIDTH);
    }
    kiln_block_barrier();
    const kiln_column of_waves = {top, args->waves, pitch};
    kiln_fold_column(sums, WIDTH, bits, of_waves, 1);
    if (args->members > 1) {
        top += args->waves * pitch;
        kiln_send_part(meeting_of(args), turn, &top[blockIdx.y * pitch], sums, sizeof(real[WIDTH]),
                       (int)threadIdx.x >> bits, (int)args->block_places);
        kiln_await_parts(meeting_of(args), turn, pitch * (int)sizeof(real));
        const kiln_column of_blocks = {top, args->members, pitch};
        kiln_fold_column(sums, WIDTH, bits, of_blocks, 1);
    }
}

#endif
