/* The kernel of per_wave. A channel has `team_threads`: part of a wave, or the whole block, which
 * is then only that large. Each of them works out the channel's terms for itself, so a wave needs
 * no barrier and no shared memory, and a block one barrier. */
#ifndef KILN_BATCHNORM_DEVICE_PER_WAVE_H
#define KILN_BATCHNORM_DEVICE_PER_WAVE_H

#include "batchnorm/device/sweeps.h"

/* Attempts take the two sides in turn. */
typedef struct wave_sums {
    real sides[2][BLOCK_SIZE / 32][SUMS];
} wave_sums;

KILN_DEVICE void total_channel(const kiln_batchnorm_args *args, slab_memory *terms,
                               thread_sums sums, int attempt) {
    const int threads = args->geometry.team_threads;
    kiln_set_totals(terms->totals, sums.at[0], SUMS, false);
    if (threads > KILN_WAVE_SIZE) {
        kiln_block_sums(terms->totals, SUMS, threads / KILN_WAVE_SIZE,
                        ((wave_sums *)kiln_shared_memory())->sides[attempt & 1][0]);
    } else {
        kiln_wave_sums(terms->totals, SUMS, threads);
    }
}

KILN_KERNEL(per_wave, kiln_batchnorm_args, BLOCK_SIZE, BLOCKS_PER_UNIT) {
    uint32_t in_block = threadIdx.x;
    const int lane = kiln_take_digit(&in_block, args.teams.size);
    const int64_t channel = blockIdx.x * args.block_channels + in_block;
    const walk at = open_walk_from(&args, channel, lane);
    prefetch_share(&args, channel, at, lane == 0);
    kiln_await_previous_kernel();
    kiln_admit_next_kernel();

    batch held = start_sweep(&args, at, 0, KILN_KEEP);
    const channel_inputs inputs = read_inputs(&args, channel);
    slab_memory terms = {{0}, {0}, {{0}}};
    begin_channel(&args, &terms, inputs);
    for (int attempt = 0;; attempt++) {
        total_channel(&args, &terms, sum_steps(&args, &terms, at, &held, 0, STRETCH), attempt);
        take_totals(&args, &terms, inputs, lane == 0);
        if (!kiln_any_in_wave(!is_settled(&args, &terms))) {
            break;
        }
        held = start_sweep(&args, at, 0, KILN_KEEP);
    }
    if (KILN_BN_WRITES_RESULTS(args.part)) {
        sweep_results(&args, &terms, at, held);
    }
}

#endif
