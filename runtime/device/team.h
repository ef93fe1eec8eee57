/* Teams of blocks that wait for each other's sums, however few blocks the device lets run.
 *
 * A block has no place of its own. It draws a ticket for the next share of work, so shares go, in
 * order, only to blocks that are running. Having summed its share, it waits for the rest of its
 * slab's team, which is safe once all their tickets are drawn: each holder is at work on that slab
 * or on an earlier one. If some are still left after a moment, other work has the device, and the
 * block adopts the next as well. One block alone would do everything.
 *
 * A share is only ever touched by the block that drew it, so results may replace inputs. Sums are
 * kept by share, so their bits do not depend on which block that was.
 *
 * The whole block calls each function. `mailbox` is a word of shared memory, and the block must
 * pass a barrier between two calls that take it. */
#ifndef KILN_DEVICE_TEAM_H
#define KILN_DEVICE_TEAM_H

#include "device/team_layout.h"
#include "platform/kernel.h"

/* Looks at the tickets before a block gives up on its partners: a few microseconds, which outlasts
 * the launch of a grid that has room. */
enum { KILN_PATIENCE = 8 };

enum { KILN_NO_SHARE = -1 };

/* A block's shares of one slab. If they are several, the links join them in a circle. */
typedef struct kiln_seat {
    int share; /* the one in hand */
    int held;
    int next;    /* in thread 0: a later slab's share, or KILN_NO_SHARE */
    int tickets; /* in thread 0: how many were drawn when it last looked */
} kiln_seat;

KILN_DEVICE int kiln_slab_of(const kiln_teams *teams, int share) {
    return (int)kiln_divide((uint32_t)share, teams->size);
}

KILN_DEVICE int kiln_member_of(const kiln_teams *teams, int share) {
    return share - kiln_slab_of(teams, share) * (int)teams->size.value;
}

KILN_DEVICE uint32_t *kiln_arrivals_of(const kiln_teams *teams, int slab) {
    return &teams->counters[(int64_t)(slab + 1) * KILN_COUNTER_PITCH];
}

/* A workspace starts as garbage, so one block of an earlier kernel must do this. */
KILN_DEVICE void kiln_clear_teams(const kiln_teams *teams, int threads) {
    for (int64_t counter = threadIdx.x; counter <= teams->slabs; counter += threads) {
        teams->counters[counter * KILN_COUNTER_PITCH] = 0;
    }
}

KILN_DEVICE kiln_seat kiln_seat_at(int share) {
    const kiln_seat seat = {share, 1, KILN_NO_SHARE, 0};
    return seat;
}

/* Gives all threads thread 0's `word`, through a barrier. */
KILN_DEVICE int kiln_tell_block(int *mailbox, int word) {
    if (threadIdx.x == 0) {
        *mailbox = word;
    }
    kiln_block_barrier();
    return *mailbox;
}

/* Teams of one wait for nobody, and take their shares by their place in the grid. */
KILN_DEVICE int kiln_first_share(const kiln_teams *teams, int *mailbox) {
    if (teams->size.value == 1) {
        return (int)blockIdx.x;
    }
    return kiln_tell_block(mailbox, threadIdx.x == 0 ? (int)kiln_counter_take(teams->counters) : 0);
}

/* Once the team has met. It includes a barrier. The share may lie past the last slab. */
KILN_DEVICE int kiln_next_share(const kiln_teams *teams, const kiln_seat *seat, int *mailbox) {
    return kiln_tell_block(mailbox,
                           teams->size.value == 1 ? seat->share + (int)gridDim.x : seat->next);
}

/* Takes in hand another of the block's shares, when it holds several. */
KILN_DEVICE void kiln_turn_share(const kiln_teams *teams, kiln_seat *seat) {
    seat->share = teams->links[seat->share];
}

/* Announces what the block has written for the share in hand. */
KILN_DEVICE void kiln_arrive(const kiln_teams *teams, kiln_seat *seat) {
    kiln_block_barrier();
    if (threadIdx.x == 0) {
        seat->tickets = (int)kiln_counter_poll(teams->counters);
        kiln_counter_add(kiln_arrivals_of(teams, kiln_slab_of(teams, seat->share)));
    }
}

/* For thread 0. Draws a share below `end` if nobody else does. */
KILN_DEVICE int kiln_adopt_share(const kiln_teams *teams, kiln_seat *seat, int end) {
    for (int look = 0; look < KILN_PATIENCE && seat->tickets < end; look++) {
        seat->tickets = (int)kiln_counter_poll(teams->counters);
    }
    if (seat->tickets >= end) {
        return KILN_NO_SHARE;
    }
    const int drawn = (int)kiln_counter_take(teams->counters);
    if (drawn >= end) {
        seat->next = drawn;
        return KILN_NO_SHARE;
    }
    teams->links[drawn] = seat->held > 1 ? teams->links[seat->share] : seat->share;
    teams->links[seat->share] = drawn;
    return drawn;
}

/* Waits until each of the slab's shares has arrived `meetings` times. Is false if the block has
 * adopted a share instead, which is now in hand and must arrive before the block waits again.
 *
 * The next ticket is drawn only after the wait, so that a team draws together and stays in step. */
KILN_DEVICE bool kiln_meet_team(const kiln_teams *teams, kiln_seat *seat, int meetings,
                                int *mailbox) {
    const int slab = kiln_slab_of(teams, seat->share);
    int adopted = KILN_NO_SHARE;
    if (threadIdx.x == 0) {
        adopted = kiln_adopt_share(teams, seat, (slab + 1) * (int)teams->size.value);
        if (adopted == KILN_NO_SHARE) {
            kiln_counter_await(kiln_arrivals_of(teams, slab), meetings * teams->size.value);
        }
    }
    adopted = kiln_tell_block(mailbox, adopted);
    if (adopted != KILN_NO_SHARE) {
        seat->share = adopted;
        seat->held++;
        return false;
    }
    if (threadIdx.x == 0 && seat->next == KILN_NO_SHARE) {
        seat->next = (int)kiln_counter_take(teams->counters);
    }
    return true;
}

#endif
