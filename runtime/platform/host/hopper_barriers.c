/* Transaction barriers. Their state is kept aside. Their bytes in shared memory hold only a tag, so
 * that one that was never created, or was overwritten, shows. */
#include "platform/host/hopper_model.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_COUNT = (1 << 20) - 1 };

static const uint64_t FIRST_TAG = UINT64_C(0xfffbfffbfffb0000);

static void *place_of(const hopper_block *owner, uint32_t address) {
    return kiln_hopper_locate(owner, address, KILN_BARRIER_BYTES, KILN_BARRIER_BYTES);
}

/* Not under barrier_count, unless a barrier is there. */
static uint64_t index_at(const hopper_block *owner, uint32_t address) {
    uint64_t tag = 0;
    memcpy(&tag, place_of(owner, address), sizeof tag);
    return tag - FIRST_TAG;
}

transaction_barrier *kiln_hopper_find_barrier(hopper_block *owner, uint32_t address) {
    const uint64_t index = index_at(owner, address);
    if (index >= (uint64_t)owner->barrier_count) {
        KILN_HOST_FAULT("barrier %#x has not been created, or has been overwritten", address);
    }
    return &owner->barriers[index];
}

void kiln_barrier_create(uint32_t barrier, uint32_t arrivals) {
    hopper_block *owner = kiln_hopper_own_block();
    if (arrivals < 1 || arrivals > MOST_COUNT) {
        KILN_HOST_FAULT("a barrier cannot count %u arrivals", arrivals);
    }
    if (index_at(owner, barrier) < (uint64_t)owner->barrier_count) {
        KILN_HOST_FAULT("barrier %#x is created twice", barrier);
    }
    if (owner->barrier_count == MOST_BARRIERS) {
        KILN_HOST_FAULT("the model holds only %d barriers in a block", MOST_BARRIERS);
    }
    const uint64_t tag = FIRST_TAG + (uint64_t)owner->barrier_count;
    memcpy(place_of(owner, barrier), &tag, sizeof tag);
    owner->barriers[owner->barrier_count++] = (transaction_barrier){
        .address = barrier, .arrivals = arrivals, .missing_arrivals = arrivals};
}

/* This also runs outside the threads, so it only records its fault. */
static void end_phase_if_complete(transaction_barrier *meeting) {
    if (meeting->missing_arrivals > 0 || meeting->missing_bytes > 0) {
        return;
    }
    if (meeting->loads != NULL || meeting->missing_bytes < 0) {
        kiln_host_record_fault("the loads on barrier %#x bring more bytes than its phase expects",
                               meeting->address);
    }
    meeting->phase++;
    meeting->missing_arrivals = meeting->arrivals;
    kiln_host_wake(&meeting->waiting);
}

static void arrive(hopper_block *owner, uint32_t address, uint32_t bytes) {
    transaction_barrier *meeting = kiln_hopper_find_barrier(owner, address);
    if (meeting->missing_arrivals == 0) {
        KILN_HOST_FAULT("an arrival too many at barrier %#x, whose loads are in flight", address);
    }
    meeting->missing_arrivals--;
    meeting->missing_bytes += bytes;
    if (meeting->missing_bytes > MOST_COUNT) {
        KILN_HOST_FAULT("barrier %#x cannot expect %" PRId64 " bytes", address,
                        meeting->missing_bytes);
    }
    end_phase_if_complete(meeting);
}

void kiln_barrier_arrive(uint32_t barrier) {
    arrive(kiln_hopper_own_block(), barrier, 0);
}

void kiln_barrier_arrive_at_peer(uint32_t peer_barrier) {
    arrive(kiln_hopper_block_at(peer_barrier), peer_barrier, 0);
}

void kiln_barrier_arrive_expecting(uint32_t barrier, uint32_t bytes) {
    arrive(kiln_hopper_own_block(), barrier, bytes);
}

void kiln_barrier_await(uint32_t barrier, uint32_t parity) {
    transaction_barrier *meeting = kiln_hopper_find_barrier(kiln_hopper_own_block(), barrier);
    if (parity > 1) {
        KILN_HOST_FAULT("a parity of %u", parity);
    }
    while (meeting->phase % 2 == parity) {
        kiln_host_enqueue(&meeting->waiting, meeting->description);
        kiln_host_yield();
    }
}

static bool land_if_awaited(hopper_block *owner, transaction_barrier *meeting) {
    transfer *load = meeting->loads;
    if (load == NULL || meeting->waiting.first == NULL || meeting->missing_arrivals > 0) {
        return false;
    }
    meeting->loads = load->next;
    meeting->missing_bytes -= load->piece.rows * load->piece.row_bytes;
    kiln_hopper_land_load(owner, load);
    free(load);
    end_phase_if_complete(meeting);
    return true;
}

bool kiln_hopper_land_awaited_loads(hopper_block *owner) {
    transaction_barrier *const end = owner->barriers + owner->barrier_count;
    for (transaction_barrier *meeting = owner->barriers; meeting < end; meeting++) {
        if (land_if_awaited(owner, meeting)) {
            return true;
        }
    }
    /* This may be a deadlock, whose report reads the descriptions. */
    for (transaction_barrier *meeting = owner->barriers; meeting < end; meeting++) {
        if (meeting->waiting.first != NULL) {
            snprintf(meeting->description, sizeof meeting->description,
                     "barrier %#x (phase %u lacks %u arrivals, %" PRId64 " bytes)",
                     meeting->address, meeting->phase, meeting->missing_arrivals,
                     meeting->missing_bytes);
        }
    }
    return false;
}
