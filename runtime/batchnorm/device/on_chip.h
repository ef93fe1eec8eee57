/* The kernels of on_chip. As a rule a block holds one share of a slab. Where other work keeps its
 * partners off the device it holds several (device/team.h), and its ring takes them in turn. */
#ifndef KILN_BATCHNORM_DEVICE_ON_CHIP_H
#define KILN_BATCHNORM_DEVICE_ON_CHIP_H

#include "batchnorm/device/ring.h"
#include "device/team.h"

/* Behind an activation, the sums of dy mean nothing until an attempt has found the statistics. */
KILN_DEVICE walk open_share(const kiln_batchnorm_args *args, int share, bool is_first_attempt) {
    walk at =
        open_walk(args, kiln_slab_of(&args->teams, share), kiln_member_of(&args->teams, share));
    at.reads_only_x = LOADS_DY && SUMS > 2 && args->has_activation && is_first_attempt;
    return at;
}

/* Attempts alternate between two sets of rows, so that a fast block cannot overwrite what a slow
 * one has yet to read. */
KILN_DEVICE real *partials_at(const kiln_batchnorm_args *args, int slab, int attempt) {
    return partials_of(args, slab + attempt % 2 * args->geometry.slabs);
}

/* One attempt at the slab's totals. The first lap of the share in hand must have been started. */
KILN_DEVICE void sum_slab(const kiln_batchnorm_args *args, shared_memory *shared, ring laps,
                          kiln_seat *seat, int attempt) {
    const kiln_teams *teams = &args->teams;
    const bool is_alone = teams->size.value == 1;
    real *partials = partials_at(args, kiln_slab_of(teams, seat->share), attempt);
    for (int left = seat->held - 1;; left--) {
        sweep_sums(args, shared, laps, open_share(args, seat->share, attempt == 0));
        if (!is_alone) {
            publish_totals(args, &shared->slab, partials, kiln_member_of(teams, seat->share));
            kiln_arrive(teams, seat);
        }
        /* The ring is full while the team meets, and this keeps memory busy meanwhile. It comes
         * after the block has announced its sums, which would otherwise queue behind it. */
        if (args->prefetch_steps > 0) {
            prefetch(args, open_share(args, seat->share + (int)gridDim.x, true),
                     args->prefetch_steps);
        }
        if (left > 0) {
            kiln_turn_share(teams, seat);
        } else if (is_alone || kiln_meet_team(teams, seat, attempt + 1, &shared->mailbox)) {
            break;
        }
        start_first_lap(args, shared, laps, open_share(args, seat->share, attempt == 0));
    }
    if (!is_alone) {
        total_team(args, &shared->slab, partials);
    }
}

/* Sums the slab until its terms are settled, and returns the block's next share. */
KILN_DEVICE int find_terms(const kiln_batchnorm_args *args, shared_memory *shared, ring laps,
                           kiln_seat *seat, channel_inputs inputs) {
    const bool reports = kiln_member_of(&args->teams, seat->share) == 0;
    begin_channel(args, &shared->slab, inputs);
    kiln_block_barrier();
    for (int attempt = 0;; attempt++) {
        sum_slab(args, shared, laps, seat, attempt);
        finish_channel(afresh(args), &shared->slab, inputs, reports);
        const int next = kiln_next_share(&args->teams, seat, &shared->mailbox);
        if (is_settled(args, &shared->slab)) {
            return next;
        }
        start_first_lap(args, shared, laps, open_share(args, seat->share, false));
    }
}

/* Writes the results of all the block's shares, and starts the first lap of share `next`. */
KILN_DEVICE void write_slab(const kiln_batchnorm_args *args, shared_memory *shared, ring laps,
                            kiln_seat seat, int next) {
    for (int left = seat.held - 1; left >= 0; left--) {
        const walk at = open_share(args, seat.share, false);
        if (left > 0) {
            kiln_turn_share(&args->teams, &seat);
        }
        KILN_AWAIT_COPIES(0);
        sweep_results(args, shared, laps, at,
                      open_share(args, left > 0 ? seat.share : next, left == 0),
                      left > 0 ? laps.last_lap : laps.first_lap);
    }
    kiln_block_barrier();
}

KILN_KERNEL(clear_teams, kiln_batchnorm_args, KILN_BN_CLEARING_THREADS, 1) {
    kiln_admit_next_kernel();
    kiln_await_previous_kernel();
    kiln_clear_teams(&args.teams, KILN_BN_CLEARING_THREADS);
}

KILN_KERNEL(on_chip, kiln_batchnorm_args, BLOCK_SIZE, BLOCKS_PER_UNIT) {
    shared_memory *shared = (shared_memory *)kiln_shared_memory();
    const ring laps = make_ring(args.geometry.steps);

    prefetch_share(&args, kiln_slab_of(&args.teams, (int)blockIdx.x),
                   open_share(&args, (int)blockIdx.x, true),
                   kiln_member_of(&args.teams, (int)blockIdx.x) == 0);
    kiln_await_previous_kernel();
    kiln_admit_next_kernel();

    int share = kiln_first_share(&args.teams, &shared->mailbox);
    channel_inputs inputs = read_inputs(afresh(&args), kiln_slab_of(&args.teams, share));
    start_first_lap(&args, shared, laps, open_share(&args, share, true));
    while (kiln_slab_of(&args.teams, share) < args.teams.slabs) {
        kiln_seat seat = kiln_seat_at(share);
        share = find_terms(&args, shared, laps, &seat, inputs);
        inputs = read_inputs(afresh(&args), kiln_slab_of(&args.teams, share));
        write_slab(&args, shared, laps, seat, share);
    }
}

#endif
