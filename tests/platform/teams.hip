#include "device/team.h"
#include "platform/kernel.h"
#include "teams.h"

enum { THREADS = 64 };

KILN_KERNEL(clear, team_args, THREADS, 1) {
    kiln_await_previous_kernel();
    kiln_clear_teams(&args.teams, THREADS);
}

/* Each share's value is replaced with its slab's total. */
KILN_KERNEL(meet, team_args, THREADS, 1) {
    const kiln_teams *teams = &args.teams;
    int *mailbox = (int *)kiln_shared_memory();
    kiln_await_previous_kernel();
    int share = kiln_first_share(teams, mailbox);
    while (kiln_slab_of(teams, share) < teams->slabs) {
        const int first = share - kiln_member_of(teams, share);
        kiln_seat seat = kiln_seat_at(share);
        do {
            if (threadIdx.x == 0) {
                args.published[seat.share] = args.values[seat.share];
            }
            kiln_arrive(teams, &seat);
        } while (!kiln_meet_team(teams, &seat, 1, mailbox));
        int total = 0;
        for (int member = 0; member < (int)teams->size.value; member++) {
            total += args.published[first + member];
        }
        for (int left = seat.held - 1; left >= 0; left--) {
            if (threadIdx.x == 0) {
                args.values[seat.share] = total;
            }
            if (left > 0) {
                kiln_turn_share(teams, &seat);
            }
        }
        kiln_block_barrier();
        share = kiln_next_share(teams, &seat, mailbox);
    }
}

/* The mistake: it takes the whole grid to be running. */
KILN_KERNEL(await_grid, team_args, THREADS, 1) {
    kiln_await_previous_kernel();
    if (threadIdx.x == 0) {
        kiln_counter_add(args.teams.counters);
        kiln_counter_await(args.teams.counters, gridDim.x);
    }
}

KILN_RECORD kiln_kernel clearing_kernel = {KILN_ENTRY(clear), THREADS, 1, 0};
KILN_RECORD kiln_kernel meeting_kernel = {KILN_ENTRY(meet), THREADS, 1, sizeof(int)};
KILN_RECORD kiln_kernel grid_awaiting_kernel = {KILN_ENTRY(await_grid), THREADS, 1, 0};
